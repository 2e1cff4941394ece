// Package store keeps runs where several processes share them: in a SQLite file, or in
// PostgreSQL. It knows their rows and who owns them; what steps and events mean is its
// caller's business, and it holds them as bytes.
//
// Its SQL is written once, in what both databases accept. The files named sqlite and
// postgres hold what differs, behind [backend].
package store

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/execkit-go/execkit/internal/state"
)

// Errors that callers tell apart.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
	ErrOwned     = errors.New("is running")
	ErrNewer     = errors.New("the journal was written by a newer version of execkit")
	ErrWrite     = errors.New("the journal cannot be written")
	// ErrTaken comes with ErrWrite, and means that another process has owned the run since.
	ErrTaken = errors.New("was taken over by another process")
	// ErrMoved means that a folder's run was copied to a database before it ended.
	ErrMoved = errors.New("was copied to a state database")
	// ErrInterrupted means that a run has no process, and needs a resume.
	ErrInterrupted = errors.New("the run was interrupted")

	errClosed = errors.New("the journal is closed")
)

//go:embed migrations/001.sql
var format1 string

//go:embed migrations/002.sql
var format2 string

// migrations lists the scripts that take the schema from version i to i+1.
// A released one never changes: append another.
func migrations() []string { return []string{format1, format2} }

// A Store is a journal. It is safe for concurrent use.
type Store struct{ backend }

// A backend is one kind of database. It opens itself at its first use, and does not
// remember a failure to, so a server recovers when its disk or database does.
type backend interface {
	reader
	open(ctx context.Context) error
	close() error
	// exec stores one synced transaction, for a caller that owns no run.
	exec(ctx context.Context, statements ...statement) error

	// runs reads the rows that clauses select, and shows those whose owner has died as interrupted.
	runs(ctx context.Context, clauses string, args ...any) ([]Run, error)
	// create stores the statements that make a run, which has its owner from the first.
	create(ctx context.Context, id string, statements []statement, writes *stream) (ownership, error)
	own(ctx context.Context, id string, writes *stream) (ownership, error)
	// delete removes those of a few runs that have no owner.
	delete(ctx context.Context, runs []Run) (ids []string, err error)
	openContent(ctx context.Context, a Artifact) (io.ReadSeekCloser, error)
	// seal readies what cannot be masked for a backend that is open. A folder holds its key, so it seals nothing.
	seal(purpose string, plain []byte) []byte
	unseal(purpose string, sealed []byte) ([]byte, error)

	// Behind reports whether an interrupted run has logged writes that reads do not show, since
	// the journal could not be written.
	Behind(ctx context.Context, id string) bool
	// Lease returns how long a run can show as running after its owner has died.
	Lease() time.Duration
	// BetweenWrites calls do while this process holds nothing that others need in order to write.
	BetweenWrites(do func())
}

// An ownership is a backend's half of a [Writer].
type ownership interface {
	// write queues changes, which the statements store.
	write(d Durability, changes []Change, statements []statement) (wait func() error)
	// saveContent stores what fill writes, in place of any earlier content of the artifact.
	saveContent(a Artifact, fill func(io.Writer) error) error
	confirm() error
	taken() error
	cancelRequested(ctx context.Context) bool
	release()
}

type reader interface {
	// read calls visit for each row of a query.
	read(ctx context.Context, s statement, visit func(scanner) error) error
}

type scanner interface{ Scan(into ...any) error }

// New returns the store in a place. It touches nothing until first used.
func New(place state.Place) *Store {
	if place.Database != nil {
		return &Store{newPostgres(place)}
	}
	return &Store{newSQLite(place.Dir)}
}

// Open opens the journal now, and not at its first use.
func (s *Store) Open(ctx context.Context) error { return s.open(ctx) }

// Close ends the use of the journal. Release its Writers first.
func (s *Store) Close() error { return s.close() }

// maxDeleteBatch bounds the runs that a prune owns at once.
const maxDeleteBatch = 50

// Delete removes runs with all that belongs to them, and returns the ids of those
// that went. A run that a process owns stays.
func (s *Store) Delete(ctx context.Context, runs []Run) (deleted []string, err error) {
	batches := slices.Collect(slices.Chunk(runs, maxDeleteBatch))
	if len(batches) == 0 {
		batches = append(batches, nil) // which finishes a prune that was cut short
	}
	for _, batch := range batches {
		ids, err := s.delete(ctx, batch)
		if deleted = append(deleted, ids...); err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// query returns one value for each row.
func query[T any](ctx context.Context, from reader, scan func(scanner, *T) error, text string, args ...any) ([]T, error) {
	var values []T
	err := from.read(ctx, statement{text, args}, func(row scanner) error {
		values = append(values, *new(T))
		return scan(row, &values[len(values)-1])
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// scalar returns the one column of the first row, or the zero value if there is no row.
func scalar[T any](ctx context.Context, from reader, text string, args ...any) (value T, err error) {
	values, err := query(ctx, from, column[T], text, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

func column[T any](row scanner, value *T) error { return row.Scan(value) }
