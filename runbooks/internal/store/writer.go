package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/execkit-go/execkit/internal/ops"
)

// A Writer is the ownership of one run: only one exists at a time, across all
// processes. It is safe for concurrent use.
type Writer struct {
	// Run is the row as it was when ownership began.
	Run Run
	// LastEvent is the id of the last event of earlier owners.
	LastEvent int64

	store  *Store
	owner  ownership
	stream *stream
	size   atomic.Int64
}

// A Source is a file of a runbook.
type Source struct {
	Name string
	Text []byte
}

// Create records a new run and owns it. It fails if the owner has used the
// idempotency key before. committed, which may be nil, is called after each of
// the run's writes, and must not block.
func (s *Store) Create(ctx context.Context, run Run, sources []Source, sealed [][]byte, committed func()) (*Writer, error) {
	statements := []statement{{
		`INSERT INTO runs (id, owner, idempotency_key, slug, name, file, folder, dir, params, selection, dry, untrusted, time_limit, status, started, format,
			started_by, person, revision, dirty, other_person, unattended)
		VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		[]any{run.ID, run.Owner, run.IdempotencyKey, run.Slug, run.Name, run.File, run.Folder, run.Dir, run.Params, run.Selection,
			run.Dry, run.Untrusted, run.TimeLimit.Milliseconds(), ops.StatusRunning, time.Now().UnixMilli(), len(migrations()),
			run.StartedBy, Person(run.StartedBy), run.Revision, run.Dirty, run.OtherPerson, run.Unattended},
	}}
	for _, source := range sources {
		statements = append(statements, statement{
			"INSERT INTO sources (run, name, text) SELECT seq, ?, ? FROM runs WHERE id = ?", []any{source.Name, append([]byte{}, source.Text...), run.ID}})
	}
	for _, secret := range sealed {
		statements = append(statements, statement{"INSERT INTO secrets (run, sealed) SELECT seq, ? FROM runs WHERE id = ?", []any{secret, run.ID}})
	}
	writes := newStream(committed)
	owner, err := s.create(ctx, run.ID, statements, writes)
	if err != nil {
		return nil, err
	}
	return s.writer(ctx, run.ID, owner, writes)
}

// Own takes over a stored run, or returns ErrOwned. The run may have ended. If its
// owner has only just died, that can take [Store.Lease].
func (s *Store) Own(ctx context.Context, run Run, committed func()) (*Writer, error) {
	writes := newStream(committed)
	owner, err := s.own(ctx, run.ID, writes)
	if err != nil {
		return nil, err
	}
	return s.writer(ctx, run.ID, owner, writes)
}

func owned(id string) error { return fmt.Errorf("run %s %w: follow it, or cancel it", id, ErrOwned) }

func (s *Store) writer(ctx context.Context, id string, owner ownership, writes *stream) (*Writer, error) {
	ctx = context.WithoutCancel(ctx) // two quick reads must not orphan a new run
	run, err := s.Find(ctx, "", id)
	var last, size int64
	if err == nil {
		last, err = s.LastEvent(ctx, run)
	}
	if err == nil && last > 0 {
		size, err = s.size(ctx, run)
	}
	if err != nil {
		owner.release()
		return nil, err
	}
	w := &Writer{Run: run, LastEvent: last, store: s, owner: owner, stream: writes}
	w.size.Store(size)
	return w, nil
}

// Size returns about how many bytes the run has stored, artifacts included.
func (w *Writer) Size() int64 { return w.size.Load() }

// Write queues changes, which are stored together or not at all, after those of
// earlier calls. The function that it returns waits for their durability. Once a
// write has failed, so does every later one. A Logged or Synced write ends with [Writer.Confirm].
func (w *Writer) Write(d Durability, changes ...Change) (wait func() error) {
	statements := make([]statement, len(changes))
	for i, change := range changes {
		statements[i] = change.statement(w.Run.seq)
		w.size.Add(statements[i].size())
	}
	stored := w.owner.write(d, changes, statements)
	return func() error {
		if err := stored(); err != nil || d < Logged {
			return err
		}
		return w.Confirm()
	}
}

// Confirm returns nil only if no other process can own the run for some seconds yet. It costs
// nothing unless this one has been out of touch, as when it was stopped.
func (w *Writer) Confirm() error { return w.owner.confirm() }

// Taken is Confirm for what cannot wait out an outage, such as stopping a command. It returns
// within seconds, with an error only if another process is known to have taken the run.
func (w *Writer) Taken() error { return w.owner.taken() }

// Lost gives the reason, once, if another process may own the run from now on.
func (w *Writer) Lost() <-chan error { return w.stream.lost }

// Delays gives the reason each time that a write is held up for seconds.
func (w *Writer) Delays() <-chan error { return w.stream.delays }

// CancelRequested reports whether [Store.RequestCancel] was called, as far as is known.
// That may be a second behind.
func (w *Writer) CancelRequested(ctx context.Context) bool { return w.owner.cancelRequested(ctx) }

// Release gives the run up, once its queued writes are out. A run that was left
// as running shows as interrupted from then on.
func (w *Writer) Release() { w.owner.release() }
