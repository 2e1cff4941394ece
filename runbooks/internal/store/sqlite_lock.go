package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/execkit-go/execkit/internal/ops"
)

// lockTimeout is long enough for those who hold a run's lock briefly: a process that
// checks whether the run is alive, and an owner that has just parked it.
const lockTimeout = time.Second

func (s *sqlite) lockDir() string { return filepath.Join(s.dir, "locks") }

func (s *sqlite) lockPath(id string) string { return filepath.Join(s.lockDir(), id) }

// lock takes a run's file lock, which the system releases when a process dies.
func (s *sqlite) lock(ctx context.Context, id string) (*flock.Flock, error) {
	bounded, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(s.lockPath(id), flock.SetPermissions(0o600))
	_, err := lock.TryLockContext(bounded, 2*time.Millisecond)
	switch {
	case err == nil:
		return lock, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case bounded.Err() != nil:
		return nil, owned(id)
	}
	return nil, s.unwritable(err)
}

// holdIfUnowned reports whether no process owns a run, and if so keeps any from
// taking it until release is called.
func (s *sqlite) holdIfUnowned(id string) (release func(), unowned bool) {
	lock := flock.New(s.lockPath(id), flock.SetFlag(os.O_RDONLY))
	held, err := lock.TryRLock()
	return func() { lock.Close() }, held || errors.Is(err, fs.ErrNotExist)
}

func (s *sqlite) runs(ctx context.Context, clauses string, args ...any) ([]Run, error) {
	runs, err := query(ctx, s, scanRun, selectRuns("status")+clauses, args...)
	for i, run := range runs {
		if run.Status != ops.StatusRunning {
			continue
		}
		release, unowned := s.holdIfUnowned(run.ID)
		if !unowned {
			continue
		}
		_ = s.recover(ctx, run.ID, noticeableDelay) // a full disk must not stop a listing, and Behind tells
		// It may have ended in good order since it was read.
		again, err := query(ctx, s, scanRun, selectRuns("status")+"WHERE seq = ?", run.seq)
		release()
		if err != nil {
			return nil, err
		}
		if len(again) > 0 {
			runs[i] = again[0]
		}
		if runs[i].Status == ops.StatusRunning {
			runs[i].Status = ops.StatusInterrupted
		}
	}
	return runs, err
}

// A fileLock is the ownership of a run in a state folder.
type fileLock struct {
	*sqlite
	id   string
	file *flock.Flock
	redo *redoLog
}

func (s *sqlite) newFileLock(id string, file *flock.Flock, writes *stream) *fileLock {
	return &fileLock{s, id, file, &redoLog{journal: s, stream: writes, path: s.redoPath(id)}}
}

func (s *sqlite) create(ctx context.Context, id string, statements []statement, writes *stream) (ownership, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	file, err := s.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := s.writes.enqueue(newStream(nil), Committed, statements)(); err != nil {
		os.Remove(file.Path())
		file.Close()
		return nil, err
	}
	return s.newFileLock(id, file, writes), nil
}

func (s *sqlite) own(ctx context.Context, id string, writes *stream) (ownership, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	file, err := s.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	moved, err := scalar[bool](ctx, s, "SELECT true FROM moved WHERE id = ?", id)
	if moved {
		err = fmt.Errorf("run %s %w, and may have gone on there: set that database's URL and key, and try again", id, ErrMoved)
	} else if err == nil {
		err = s.recover(ctx, id, s.patience)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return s.newFileLock(id, file, writes), nil
}

func (l *fileLock) write(d Durability, changes []Change, statements []statement) func() error {
	return l.redo.enqueue(d, changes, statements)
}

// confirm and taken have nothing to do: a process keeps its lock while it is stopped.
func (*fileLock) confirm() error { return nil }
func (*fileLock) taken() error   { return nil }

func (l *fileLock) cancelRequested(ctx context.Context) bool {
	requested, _ := scalar[bool](ctx, l, "SELECT cancel_requested FROM runs WHERE id = ?", l.id)
	return requested
}

func (l *fileLock) release() {
	l.writes.flush()
	l.redo.close()
	// A lock file is removed only when no later owner can have work to do: two
	// processes could otherwise each lock a file of their own.
	if ended, _ := scalar[bool](context.Background(), l, "SELECT ended IS NOT NULL FROM runs WHERE id = ?", l.id); ended {
		os.Remove(l.file.Path())
	}
	l.file.Close()
}
