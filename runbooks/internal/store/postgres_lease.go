package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/execkit-go/execkit/internal/state"
)

const (
	// leaseTime is how long a run stays its owner's with no word from it, by the database's clock.
	leaseTime = 15 * time.Second
	// renewals is how many a lease's time has, so that a cancel is seen within a second.
	renewals = 15
	// takeInterval is the pause between two looks at another's lease.
	takeInterval = 50 * time.Millisecond
	// doubtTimeout bounds [Writer.Taken].
	doubtTimeout = 3 * time.Second

	notRenewed = "EK001" // the code of renew_lease's error
)

// A lease is the ownership of a run in a database. Every transaction of the run begins by
// renewing it, and fails whole if it is another's. So an owner that was only stopped, or
// cut off, can store no intent once the run has been taken, and takes no further step.
type lease struct {
	*postgres
	run, holder string
	stream      *stream
	writes      *committer
	stopKeeper  context.CancelFunc

	transactions int64                     // that are stored; under the committer's lock
	renewed      atomic.Pointer[time.Time] // when the last of them was sent
	cancelled    atomic.Bool
}

func newHolder() string { return rand.Text() }

// taking gives holder the leases of those runs that nobody else holds, and returns their ids.
func (p *postgres) taking(holder string, ids []string) statement {
	return statement{`INSERT INTO leases (run, holder, transactions, expires)
		SELECT id, ?1, 0, clock_timestamp() + ?2::interval FROM runs WHERE id = ANY (?3)
		AND NOT EXISTS (SELECT FROM leases WHERE run = id AND holder <> ?1 AND expires > now())
		ON CONFLICT (run) DO UPDATE SET holder = ?1, transactions = 0, expires = excluded.expires
		WHERE leases.holder = ?1 OR leases.expires <= now() RETURNING run`, []any{holder, p.lease, ids}}
}

func (p *postgres) take(ctx context.Context, holder string, ids ...string) ([]string, error) {
	// An owner that fell silent in the middle of a transaction has the lease's row locked.
	if _, err := query(ctx, p, column[bool], `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE backend_xid IN (SELECT xmax FROM leases WHERE run = ANY (?) AND expires <= now())
		AND usename = current_user AND xact_start < now() - ?::interval`, ids, p.lease/3); err != nil {
		return nil, err
	}
	s := p.taking(holder, ids)
	return query(ctx, p, column[string], s.text, s.args...)
}

func (p *postgres) create(ctx context.Context, id string, statements []statement, writes *stream) (ownership, error) {
	if err := p.open(ctx); err != nil {
		return nil, err
	}
	// A caller that gave up half way could leave a run behind, and be told that there is none.
	ctx, holder, began := context.WithoutCancel(ctx), newHolder(), time.Now()
	if err := p.exec(ctx, append(statements, p.taking(holder, []string{id}))...); err != nil {
		// A second attempt fails if the first was stored.
		if stored, _ := scalar[bool](ctx, p, "SELECT true FROM leases WHERE run = ? AND holder = ?", id, holder); !stored {
			return nil, err
		}
	}
	return p.hold(id, holder, began, writes), nil
}

// own watches another's lease until that is released, runs out, or shows that its holder lives.
func (p *postgres) own(ctx context.Context, id string, writes *stream) (ownership, error) {
	holder, began := newHolder(), time.Now()
	for first := (time.Time{}); ; time.Sleep(takeInterval) {
		asked := time.Now()
		if taken, err := p.take(ctx, holder, id); err != nil {
			return nil, err
		} else if len(taken) > 0 {
			return p.hold(id, holder, asked, writes), nil
		}
		expires, err := query(ctx, p, column[time.Time], "SELECT coalesce((SELECT expires FROM leases WHERE run = id), now()) FROM runs WHERE id = ?", id)
		switch {
		case err != nil:
			return nil, err
		case len(expires) == 0:
			return nil, fmt.Errorf("run %s %w: it was pruned", id, ErrNotFound)
		case first.IsZero():
			first = expires[0]
		case expires[0].After(first) && time.Since(began) > lockTimeout:
			return nil, owned(id)
		}
	}
}

// hold starts to renew a lease, which was asked for at a time.
func (p *postgres) hold(id, holder string, asked time.Time, writes *stream) *lease {
	ctx, stop := context.WithCancel(p.life)
	l := &lease{postgres: p, run: id, holder: holder, stream: writes, stopKeeper: stop}
	l.writes = newCommitter(l)
	l.renewed.Store(&asked)
	p.keepers.Go(func() {
		for interval := p.lease / renewals; writes.err() == nil; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval - l.age()):
			}
			if l.age() >= interval && ctx.Err() == nil {
				_ = l.enqueue(Committed, nil)() // a failure is the stream's
			}
		}
	})
	return l
}

// age returns the most that can have passed of the lease. Of the two clocks, one stands
// still while a laptop sleeps, and the other can be set back.
func (l *lease) age() time.Duration {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0)))
}

func (l *lease) write(d Durability, _ []Change, statements []statement) func() error {
	return l.enqueue(d, statements)
}

func (l *lease) enqueue(d Durability, statements []statement) func() error {
	return l.writes.enqueue(l.stream, d, statements)
}

// inDoubt reports whether another process may have the run, or soon may.
func (l *lease) inDoubt() bool { return l.stream.err() == nil && l.age() > l.lease*2/3 }

func (l *lease) taken() error {
	for began := time.Now(); l.inDoubt() && time.Since(began) < doubtTimeout; {
		time.Sleep(takeInterval) // its keeper is asking
	}
	if err := l.stream.err(); errors.Is(err, ErrTaken) {
		return err
	}
	return nil
}

func (l *lease) confirm() error {
	for l.inDoubt() {
		_ = l.enqueue(Committed, nil)() // a failure is the stream's
	}
	return l.stream.err()
}

func (l *lease) cancelRequested(context.Context) bool { return l.cancelled.Load() }

func (*lease) sync() error { return nil } // a commit has waited for the disk

func (l *lease) transact(statements []statement, delayed func(error)) error {
	began, told := time.Now(), false
	sent := began
	err := state.Retry(l.life, l.place.Database, func() error {
		sent = time.Now()
		batch := new(pgx.Batch)
		batch.Queue("SELECT renew_lease($1, $2, $3, $4)", l.run, l.holder, l.transactions, l.lease).QueryRow(func(row pgx.Row) error {
			var cancelled bool
			err := row.Scan(&cancelled)
			l.cancelled.Store(cancelled)
			return err
		})
		err := l.send(l.life, l.pool, batch, statements)
		if state.IsAway(err) && time.Since(began) > noticeableDelay && !told {
			told = true
			delayed(state.ErrAway)
		}
		return err
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == notRenewed {
		sent, err = began, l.whyNotRenewed()
	}
	if err = unwritable(err); err != nil {
		offer(l.stream.lost, err) // nothing renews the lease from now on
		return err
	}
	l.transactions++
	l.renewed.Store(&sent)
	return nil
}

// whyNotRenewed returns nil if that is because an attempt whose answer was lost had been stored.
func (l *lease) whyNotRenewed() error {
	stored, err := query(l.life, l, column[int64], "SELECT transactions FROM leases WHERE run = ? AND holder = ?", l.run, l.holder)
	switch {
	case err != nil:
		return err
	case len(stored) == 0:
		return fmt.Errorf("run %s %w while this one was out of touch", l.run, ErrTaken)
	case stored[0] != l.transactions+1:
		return errors.New("the state database has lost writes that it had confirmed, as a replica that was behind does; " +
			"a resume would repeat their steps, so compare the run's transcript with the targets first")
	}
	return nil
}

// release makes one attempt, since the lease runs out in any case.
func (l *lease) release() {
	l.stopKeeper()
	l.writes.flush()
	_ = l.send(l.life, l.pool, new(pgx.Batch), []statement{{"DELETE FROM leases WHERE run = ? AND holder = ?", []any{l.run, l.holder}}})
}
