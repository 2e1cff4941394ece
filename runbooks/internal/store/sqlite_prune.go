package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/execkit-go/execkit/internal/ops"
)

// A prune writes for a short turn and then leaves the journal to others, for longer than
// their pause between two tries.
const (
	pruneTurn = 25 * time.Millisecond
	pruneRest = 10 * time.Millisecond
)

// delete removes each run's own row, which puts it out of sight, and then sweeps up the rest.
// A cascade would do all in one transaction, so SQLite's foreign keys are left off.
func (s *sqlite) delete(ctx context.Context, runs []Run) (ids []string, err error) {
	var statements []statement
	for _, run := range runs {
		release, unowned := s.holdIfUnowned(run.ID)
		defer release()
		if !unowned {
			continue
		}
		// Files go first: a row can be pruned again, and a stray file cannot.
		if err := errors.Join(os.RemoveAll(s.artifactDir(run.ID)), removeIfThere(s.redoPath(run.ID))); err != nil {
			return nil, err
		}
		ids = append(ids, run.ID)
		statements = append(statements,
			statement{"DELETE FROM runs WHERE seq = ?", []any{run.seq}},
			statement{"INSERT OR IGNORE INTO pruned VALUES (?)", []any{run.seq}})
	}
	if err := s.exec(ctx, statements...); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if err := removeIfThere(s.lockPath(id)); err != nil {
			return ids, err
		}
	}
	return ids, s.sweep(ctx)
}

// runTables returns the names of the tables whose rows belong to a run.
func (s *sqlite) runTables(ctx context.Context) ([]string, error) {
	return query(ctx, s, column[string], `SELECT name FROM sqlite_schema, pragma_foreign_key_list(name) WHERE type = 'table' AND "table" = 'runs'`)
}

// sweep deletes the rows of pruned runs and gives their pages back, in turns.
func (s *sqlite) sweep(ctx context.Context) error {
	runs, err := query(ctx, s, column[int64], "SELECT run FROM pruned")
	if len(runs) == 0 {
		return err
	}
	tables, err := s.runTables(ctx)
	if err != nil {
		return err
	}
	var pending []statement // each is repeated until it deletes nothing
	for _, table := range append(tables, "pruned") {
		pending = append(pending, statement{
			fmt.Sprintf("DELETE FROM %s WHERE rowid IN (SELECT rowid FROM %[1]s WHERE run IN (SELECT value FROM json_each(?)) LIMIT 4)", table),
			[]any{string(ops.JSON(runs))}})
	}
	for len(pending) > 0 && err == nil && ctx.Err() == nil {
		time.Sleep(pruneRest)
		err = s.transaction(s.patience, func(error) {}, func() error {
			for began := time.Now(); len(pending) > 0 && time.Since(began) < pruneTurn; {
				if freed, err := s.vacuum(); err != nil {
					return err
				} else if freed {
					continue
				}
				if deleted, err := s.run(pending[0]); err != nil {
					return err
				} else if deleted == 0 {
					pending = pending[1:]
				}
			}
			return nil
		})
	}
	return errors.Join(err, ctx.Err())
}

// vacuum gives back some free pages, and reports whether there were any. It needs s.writing.
func (s *sqlite) vacuum() (freed bool, err error) {
	rows, err := s.conn.QueryContext(context.Background(), "PRAGMA incremental_vacuum(128)")
	if err != nil {
		return false, err
	}
	err = eachRow(rows, func() error { freed = true; return nil }) // each row that is read frees a page
	return freed, err
}
