package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// redoBytes is the size that a redo log's file starts with, since one that grows syncs
	// slower. It takes half as many bytes of steps and events, which are longer as lines.
	redoBytes = 256 << 10
	// minQuickWrites keeps a run of a few commands from making that file for nothing.
	minQuickWrites = 3
)

// A redoLog is a file with what a run has written since SQLite last synced for it. A line
// there costs far less than a transaction, so a Logged write waits only for that, and
// reaches SQLite with many others. If its owner dies first, [sqlite.recover] stores it.
//
// The log is for quick steps, and takes only steps and events. After a pause or any other
// change, or once it is full, the next Logged write is a Synced one, and the log starts over.
// So a run also learns that SQLite cannot be written before it begins a step that comes late.
type redoLog struct {
	journal *sqlite
	stream  *stream
	path    string

	mu      sync.Mutex   // also gives the log and SQLite the same order
	base    func() error // waits for the Synced write that the log continues
	room    int          // none once the log lacks a write since then
	pending []redoWrite
	offset  int64
	last    time.Time     // of the latest Logged write
	quick   int           // how many have closely followed another
	made    chan struct{} // nil until file is wanted, and closed once that is set

	flushing sync.Mutex
	file     redoFile // nil if it could not be made, which leaves every write to SQLite
	failure  error
}

type redoFile interface {
	io.WriterAt
	log
}

// enqueue is like [committer.enqueue], for the changes that statements store.
func (l *redoLog) enqueue(d Durability, changes []Change, statements []statement) (wait func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(changes)
	switch {
	case d < Logged:
		return l.journal.writes.enqueue(l.stream, d, statements)
	case d == Logged && l.isQuick() && l.room > 0 && l.hasFile():
		queued := l.journal.writes.enqueue(l.stream, Queued, statements)
		return func() error {
			if err := queued(); err != nil {
				return err
			}
			return l.flush()
		}
	}
	l.base = l.journal.writes.enqueue(l.stream, Synced, statements)
	l.room, l.pending, l.offset = redoBytes/2, nil, 0
	return l.base
}

func (l *redoLog) isQuick() bool {
	pause := time.Since(l.last)
	if l.last = time.Now(); pause > l.journal.quickPause {
		return false
	}
	l.quick++
	return l.quick >= minQuickWrites
}

// hasFile starts to make the file at its first call. No step waits for that, which takes
// as long as several.
func (l *redoLog) hasFile() bool {
	if l.made == nil {
		l.made = make(chan struct{})
		go func() {
			defer close(l.made)
			if file, err := createRedoFile(l.path); err == nil {
				l.file = logFile{file}
			}
		}()
		return false
	}
	select {
	case <-l.made:
		return l.file != nil
	default:
		return false
	}
}

func (l *redoLog) awaitFile() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.made != nil {
		<-l.made
	}
}

func (l *redoLog) add(changes []Change) {
	var w redoWrite
	for _, change := range changes {
		switch c := change.(type) {
		case Step:
			w.Steps = append(w.Steps, redoStep(c))
			l.room -= len(c.Op) + len(c.Digest) + len(c.Outcome) + len(c.State) + len(c.Body)
		case Event:
			w.Events = append(w.Events, redoEvent(c))
			l.room -= len(c.Data)
		default:
			l.room = 0
		}
	}
	if l.room > 0 && len(w.Events) > 0 {
		l.pending = append(l.pending, w)
	} else if len(changes) > 0 {
		l.room = 0
	}
}

// flush syncs the pending writes. Those who arrive meanwhile share the next sync.
func (l *redoLog) flush() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	base, line, offset := l.take()
	if l.failure == nil {
		l.failure = base() // until then, the lines that this one replaces are needed
	}
	if l.failure == nil && line != nil {
		l.failure = l.journal.unwritable(l.write(line, offset))
	}
	return l.failure
}

func (l *redoLog) take() (base func() error, line []byte, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset = l.offset; len(l.pending) > 0 {
		line = encodeRedo(l.pending)
	}
	l.pending, l.offset = nil, offset+int64(len(line))
	return l.base, line, offset
}

func (l *redoLog) write(line []byte, offset int64) error {
	if _, err := l.file.WriteAt(line, offset); err != nil {
		return err
	}
	return l.file.Sync()
}

func createRedoFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(make([]byte, redoBytes))
	if err = errors.Join(err, file.Sync(), syncFolder(filepath.Dir(path))); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// close removes the file, unless SQLite may lack some of it.
func (l *redoLog) close() {
	l.awaitFile()
	l.flushing.Lock()
	defer l.flushing.Unlock()
	if l.file == nil {
		return
	}
	l.file.Close()
	if base, _, offset := l.take(); offset == 0 && base() == nil {
		os.Remove(l.path)
	}
}
