// Package backlog holds output for a reader that is behind, so that whoever produces it
// need not wait. The first few MiB stay in memory, and the rest goes to a file.
package backlog

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
)

const (
	maxMemoryBytes = 4 << 20
	maxFileBytes   = 1 << 30
	// entryBytes is what a record costs in memory beside its content.
	entryBytes = 64
	// lengthBytes is the size of the length that precedes a record in the file.
	lengthBytes = 4
)

// A Queue passes records in order from any number of writers to one reader. It keeps
// the slices that it is given.
type Queue struct {
	dir                string
	maxMemory, maxFile int64

	mu              sync.Mutex
	changed         *sync.Cond
	entries         []entry
	memory          int64
	file            *os.File // made at first need, and without a name
	readAt, writeAt int64
	closed          bool
}

// An entry is one record in memory, or a count of consecutive records in the file.
type entry struct {
	record []byte
	inFile int
}

// New returns a Queue that makes its file, if it needs one, in dir.
func New(dir string) *Queue {
	q := &Queue{dir: dir, maxMemory: maxMemoryBytes, maxFile: maxFileBytes}
	q.changed = sync.NewCond(&q.mu)
	return q
}

// TryPut adds a record, unless the queue is full or its file cannot be written.
func (q *Queue) TryPut(record []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.put(record)
}

// Put is like TryPut, but waits for room until ctx ends.
func (q *Queue) Put(ctx context.Context, record []byte) error {
	defer context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.changed.Broadcast()
	})()
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.put(record) {
		if err := ctx.Err(); err != nil {
			return err
		}
		q.changed.Wait()
	}
	return nil
}

// Force adds a record even to a full queue. It is for the few that must not be lost.
func (q *Queue) Force(record []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.keepInMemory(record)
}

func (q *Queue) put(record []byte) bool {
	if len(q.entries) == 0 || q.memory+int64(len(record))+entryBytes <= q.maxMemory {
		q.keepInMemory(record)
		return true
	}
	if q.writeAt+int64(len(record)) > q.maxFile || q.write(record) != nil {
		return false
	}
	if q.entries[len(q.entries)-1].inFile == 0 {
		q.entries = append(q.entries, entry{})
	}
	q.entries[len(q.entries)-1].inFile++
	return true
}

func (q *Queue) keepInMemory(record []byte) {
	q.entries = append(q.entries, entry{record: record})
	q.memory += int64(len(record)) + entryBytes
	q.changed.Broadcast()
}

func (q *Queue) write(record []byte) (err error) {
	if q.file == nil {
		if err := os.MkdirAll(q.dir, 0o700); err != nil {
			return err
		}
		if q.file, err = os.CreateTemp(q.dir, "backlog"); err != nil {
			return err
		}
		_ = os.Remove(q.file.Name()) // at worst a private file stays behind
	}
	n, err := q.file.WriteAt(append(binary.BigEndian.AppendUint32(nil, uint32(len(record))), record...), q.writeAt)
	if err == nil {
		q.writeAt += int64(n)
	}
	return err
}

// Empty reports whether the reader has had every record.
func (q *Queue) Empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries) == 0
}

// Close says that no record follows. The reader still gets those that are queued.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}

// Drain passes each record to deliver, until the queue is closed and empty or there is
// an error. Call it once.
func (q *Queue) Drain(deliver func(record []byte) error) error {
	defer q.discard()
	for {
		record, more, err := q.next()
		if !more {
			return nil
		}
		if err == nil {
			err = deliver(record)
		}
		if err != nil {
			return err
		}
	}
}

func (q *Queue) next() (record []byte, more bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.entries) == 0 {
		if q.closed {
			return nil, false, nil
		}
		q.changed.Wait()
	}
	defer q.changed.Broadcast()
	first := &q.entries[0]
	if first.inFile == 0 {
		record, first.record = first.record, nil
		q.memory -= int64(len(record)) + entryBytes
	} else {
		record, err = q.read()
		first.inFile--
	}
	if first.inFile == 0 {
		q.entries = q.entries[1:]
	}
	return record, true, err
}

func (q *Queue) read() ([]byte, error) {
	var length [lengthBytes]byte
	_, lengthErr := q.file.ReadAt(length[:], q.readAt)
	record := make([]byte, binary.BigEndian.Uint32(length[:]))
	_, err := q.file.ReadAt(record, q.readAt+lengthBytes)
	if q.readAt += lengthBytes + int64(len(record)); q.readAt == q.writeAt {
		q.readAt, q.writeAt = 0, 0
	}
	return record, errors.Join(lengthErr, err)
}

// discard frees the file, and keeps later records from making another.
func (q *Queue) discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.maxFile = 0
	if q.file != nil {
		_ = q.file.Close() // nothing more is read from it
	}
}
