package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/state"
)

const (
	// answerTimeout is how long a silent server is waited for before a new attempt: for each
	// row of a query, and for a transaction beyond the time that its bytes take at slowestLink.
	answerTimeout = 15 * time.Second
	slowestLink   = 128 << 10        // bytes a second
	deleteTimeout = 10 * time.Minute // a run may hold gigabytes
)

// postgres is the journal in a state database. Each run has a committer of its own, and
// the server lets their transactions share its syncs.
type postgres struct {
	place state.Place
	lease time.Duration

	life    context.Context
	end     context.CancelFunc
	keepers sync.WaitGroup // of leases

	mu   sync.Mutex
	pool *pgxpool.Pool
	db   *sql.DB // the pool, for scanning by the same rules as from SQLite
	key  state.Key
}

func newPostgres(place state.Place) *postgres {
	p := &postgres{place: place, lease: leaseTime}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// open does not wait for a server that is away, since its address may just be wrong.
func (p *postgres) open(ctx context.Context) error {
	p.mu.Lock()
	opened := p.pool != nil
	p.mu.Unlock()
	if p.life.Err() != nil {
		return errClosed
	} else if opened {
		return nil
	}
	pool, err := state.Connect(ctx, p.place.Database, postgresSchema())
	if errors.Is(err, state.ErrNewer) {
		return newerError{err}
	} else if err != nil {
		return err
	}
	key, err := p.place.Key(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.pool == nil {
		p.pool, p.db, p.key = pool, stdlib.OpenDBFromPool(pool), key
	}
	return err
}

type newerError struct{ error }

func (newerError) Is(target error) bool { return target == ErrNewer }

func (p *postgres) close() error {
	p.end()
	p.keepers.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.db == nil {
		return nil
	}
	return p.db.Close() // the pool is the Database's
}

func (p *postgres) Lease() time.Duration { return p.lease }

// BetweenWrites need not wait: a transaction holds up only its own run.
func (*postgres) BetweenWrites(do func()) { do() }

func (*postgres) Behind(context.Context, string) bool { return false }

// read waits out an outage, unless that begins between two rows.
func (p *postgres) read(ctx context.Context, q statement, visit func(scanner) error) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	text, args := q.forPostgres()
	var afterRows error
	err := state.Retry(ctx, p.place.Database, func() error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		silence := time.AfterFunc(answerTimeout, func() { cancel(context.DeadlineExceeded) })
		defer silence.Stop()
		visited := false
		rows, err := p.db.QueryContext(ctx, text, args...)
		if err == nil {
			err = eachRow(rows, func() error {
				visited = true
				silence.Reset(answerTimeout)
				return visit(postgresRow{rows})
			})
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if visited {
			afterRows, err = err, nil
		}
		return err
	})
	if err = errors.Join(err, afterRows); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	return nil
}

// send makes one attempt at one transaction, in one round trip. The batch may have a beginning already.
func (p *postgres) send(ctx context.Context, to batchSender, batch *pgx.Batch, statements []statement) error {
	var size int64
	for _, s := range statements {
		text, args := s.forPostgres()
		batch.Queue(text, args...)
		size += s.size() + int64(len(text))
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout+time.Duration(size/slowestLink)*time.Second)
	defer cancel()
	return to.SendBatch(ctx, batch).Close()
}

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// exec may store its statements twice, if the answer to the first attempt is lost.
func (p *postgres) exec(ctx context.Context, statements ...statement) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	return unwritable(state.Retry(ctx, p.place.Database, func() error { return p.send(ctx, p.pool, new(pgx.Batch), statements) }))
}

func unwritable(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, state.ErrAway):
		return fmt.Errorf("%w: %w; try again when it is back", ErrWrite, cause)
	}
	return fmt.Errorf("%w: %w", ErrWrite, cause)
}

const statusByLease = `CASE WHEN status = '` + ops.StatusRunning + `'
	AND NOT EXISTS (SELECT FROM leases WHERE leases.run = runs.id AND expires > now())
	THEN '` + ops.StatusInterrupted + `' ELSE status END`

func (p *postgres) runs(ctx context.Context, clauses string, args ...any) ([]Run, error) {
	for {
		began := time.Now()
		runs, err := query(ctx, p, scanRun, selectRuns(statusByLease)+clauses, args...)
		// Leases ran out during an outage, and owners that live are about to renew them.
		renewed := state.Mended(p.place.Database).Add(2 * state.MaxRetryPause)
		if began.After(renewed) || !slices.ContainsFunc(runs, func(run Run) bool { return run.Status == ops.StatusInterrupted }) {
			return runs, err
		}
		time.Sleep(time.Until(renewed))
	}
}

func (p *postgres) delete(ctx context.Context, runs []Run) ([]string, error) {
	ids, holder := make([]string, len(runs)), newHolder()
	for i, run := range runs {
		ids[i] = run.ID
	}
	if _, err := p.take(ctx, holder, ids...); err != nil {
		return nil, err
	}
	var gone []string
	err := state.Retry(ctx, p.place.Database, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
		defer cancel()
		// The rows hold the error.
		rows, _ := p.pool.Query(ctx, "DELETE FROM runs USING leases WHERE run = id AND run = ANY ($1) AND holder = $2 RETURNING id", ids, holder)
		gone, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(gone, id) }), unwritable(err)
}
