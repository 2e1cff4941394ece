package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// lockedTimeout is how long a write waits for another process to finish its own.
const lockedTimeout = time.Minute

var errLocked = errors.New("another process holds the journal's write lock")

// sqlite is the journal of a state folder. All of a process's runs share one committer,
// since only one transaction at a time can write.
type sqlite struct {
	dir        string
	writes     *committer
	patience   time.Duration
	quickPause time.Duration // the longest between two writes that a redo log takes

	mu     sync.Mutex
	db     *sql.DB
	log    log
	closed bool

	writing     sync.Mutex // held over a transaction, and while using the fields below
	conn        *sql.Conn
	prepared    map[string]*sql.Stmt
	lockedSince time.Time // zero unless the last try found the journal locked
	lastTry     time.Time
}

// A log is SQLite's write-ahead log. A commit writes to it, and we sync it when a
// write asks for that: switching SQLite's own setting twice a step costs as much
// as the sync, and would hold other processes' writes up while the disk works.
type log interface {
	Sync() error
	Close() error
}

func newSQLite(dir string) *sqlite {
	s := &sqlite{dir: dir, patience: lockedTimeout, quickPause: flushInterval, prepared: map[string]*sql.Stmt{}}
	s.writes = newCommitter(s)
	return s
}

func (s *sqlite) path() string { return filepath.Join(s.dir, "journal.db") }

func (s *sqlite) open(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return errClosed
	case s.db != nil:
		return nil
	case s.dir == "":
		return errors.New("the journal has no state folder: name one as StateDir")
	}
	if err := os.MkdirAll(s.lockDir(), 0o700); err != nil {
		return s.unwritable(err)
	}
	db, err := connect(ctx, s.path(), migrations())
	if errors.Is(err, ErrNewer) {
		return err
	}
	if err != nil {
		return fmt.Errorf("cannot open the journal %s: %w; mend that, or set EXECKIT_STATE_DIR to another folder", s.path(), err)
	}
	conn, log, err := connectWriter(ctx, db)
	if err != nil {
		return errors.Join(s.unwritable(err), db.Close())
	}
	s.db, s.conn, s.log = db, conn, logFile{log}
	return nil
}

// unwritable names the next step for an error, if there is one.
func (s *sqlite) unwritable(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, errLocked):
		return fmt.Errorf("%w: %w, and may be stopped; continue or end it (`fuser -v %s` lists those that have the file open)", ErrWrite, cause, s.path())
	}
	return fmt.Errorf("%w: %w; free some space in %s or mend its permissions", ErrWrite, cause, s.dir)
}

func (s *sqlite) close() (err error) {
	s.writes.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	wasOpen := s.db != nil && !s.closed
	if s.closed = true; !wasOpen {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	for _, prepared := range s.prepared {
		err = errors.Join(err, prepared.Close())
	}
	return errors.Join(err, s.log.Close(), s.conn.Close(), s.db.Close())
}

func (*sqlite) Lease() time.Duration { return 0 }

func (s *sqlite) BetweenWrites(do func()) {
	s.mu.Lock() // an upgrade writes too
	defer s.mu.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	do()
}

func (s *sqlite) read(ctx context.Context, q statement, visit func(scanner) error) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	rows, err := s.db.QueryContext(ctx, q.text, q.args...)
	if err == nil {
		err = eachRow(rows, func() error { return visit(rows) })
	}
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	return nil
}

func eachRow(rows *sql.Rows, visit func() error) error {
	defer rows.Close()
	for rows.Next() {
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *sqlite) exec(ctx context.Context, statements ...statement) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	return s.writes.enqueue(newStream(nil), Synced, statements)()
}

func (s *sqlite) sync() error { return s.unwritable(s.log.Sync()) }

func (s *sqlite) transact(statements []statement, delayed func(error)) error {
	return s.transaction(s.patience, delayed, func() error { return s.runAll(statements) })
}

// transaction commits what write does, once no other process is writing.
func (s *sqlite) transaction(patience time.Duration, delayed func(error), write func() error) error {
	for told := false; ; {
		locked, err := s.tryTransaction(write)
		if !errors.Is(err, errLocked) || locked > patience {
			return s.unwritable(err)
		}
		if locked > noticeableDelay && !told {
			told = true
			delayed(err)
		}
	}
}

// tryTransaction also returns how long the journal has been locked. That is counted
// across calls, so that the writes of a run that gives up do not each wait anew.
func (s *sqlite) tryTransaction(write func() error) (locked time.Duration, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err = s.run(statement{text: "BEGIN IMMEDIATE"})
	if refusal, ok := errors.AsType[*driver.Error](err); ok && refusal.Code()&0xff == codes.SQLITE_BUSY {
		if s.lockedSince.IsZero() || time.Since(s.lastTry) > 5*time.Second { // nobody has looked since an earlier wait
			s.lockedSince = time.Now()
		}
		s.lastTry = time.Now()
		return time.Since(s.lockedSince), errLocked
	}
	if s.lockedSince = (time.Time{}); err != nil {
		return 0, err
	}
	if err = write(); err == nil {
		_, err = s.run(statement{text: "COMMIT"})
	}
	if err != nil {
		_, _ = s.run(statement{text: "ROLLBACK"}) // fails when SQLite has rolled back already
	}
	return 0, err
}

func (s *sqlite) runAll(statements []statement) error {
	for _, statement := range statements {
		if _, err := s.run(statement); err != nil {
			return err
		}
	}
	return nil
}

// run returns the number of rows that a statement changed. It needs s.writing.
func (s *sqlite) run(q statement) (changed int64, err error) {
	prepared := s.prepared[q.text]
	if prepared == nil {
		if prepared, err = s.conn.PrepareContext(context.Background(), q.text); err != nil {
			return 0, err
		}
		s.prepared[q.text] = prepared
	}
	result, err := prepared.Exec(q.args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
