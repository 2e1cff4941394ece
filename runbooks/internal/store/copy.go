package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// maxCopyBatch is about how many bytes a copy sends at once.
const maxCopyBatch = 4 << 20

// Copy brings the runs and proposals of the store's folder into its database, each run whole
// or not at all. adapt may change a run's SealedKey and Selection. A run that is there already
// is skipped. So is one that is running, with an error. An unfinished run cannot be owned in the
// folder any more, or its steps could run twice.
func (s *Store) Copy(ctx context.Context, adapt func(*Run) error) (copied, skipped int, err error) {
	to, ok := s.backend.(*postgres)
	if !ok {
		return 0, 0, errors.New("there is no state database to copy to")
	}
	c := copier{to: to, from: newSQLite(to.place.Dir)}
	defer c.from.close()
	if err := to.open(ctx); err != nil {
		return 0, 0, err
	}
	if _, err := os.Stat(c.from.path()); errors.Is(err, fs.ErrNotExist) {
		return 0, 0, nil
	}
	if c.tables, err = c.from.runTables(ctx); err != nil {
		return 0, 0, err
	}
	ids, err := query(ctx, c.from, column[string], "SELECT id FROM runs ORDER BY seq")
	if err != nil {
		return 0, 0, err
	}
	var running []string
	for _, id := range ids {
		switch done, err := c.copyRun(ctx, id, adapt); {
		case errors.Is(err, ErrOwned):
			running = append(running, id)
		case err != nil:
			return copied, skipped, fmt.Errorf("copying run %s: %w", id, err)
		case done:
			copied++
		default:
			skipped++
		}
	}
	err = c.copyProposals(ctx)
	if err == nil && len(running) > 0 {
		err = fmt.Errorf("a run that %w is not copied: copy again after the end of %s", ErrOwned, strings.Join(running, ", "))
	}
	return copied, skipped, err
}

type copier struct {
	from   *sqlite
	to     *postgres
	tables []string // that belong to a run
}

func (c copier) copyProposals(ctx context.Context) error {
	from, to := &Store{c.from}, &Store{c.to}
	proposals, err := from.Proposals(ctx, "")
	for _, p := range proposals {
		source, test, err := from.ProposalTexts(ctx, p.ID)
		if err != nil {
			return err
		}
		sealedSource, sealedTest := to.sealProposal(p.ID, source, test)
		err = c.rows(ctx, "proposals", map[string]any{"source": sealedSource, "test": sealedTest}, func(insert statement) error {
			return to.exec(ctx, statement{insert.text + " ON CONFLICT DO NOTHING", insert.args})
		}, "id = ?", p.ID)
		if err != nil {
			return err
		}
	}
	return err
}

func (c copier) copyRun(ctx context.Context, id string, adapt func(*Run) error) (done bool, err error) {
	release, unowned := c.from.holdIfUnowned(id)
	defer release()
	if !unowned {
		return false, ErrOwned
	}
	if err := c.from.recover(ctx, id, c.from.patience); err != nil {
		return false, err
	}
	from := &Store{c.from}
	run, err := from.Find(ctx, "", id)
	if err != nil {
		return false, err
	}
	if copied, err := c.hasCopy(ctx, run); copied || err != nil {
		return false, err
	}
	if err := adapt(&run); err != nil {
		return false, err
	}
	own := map[string]any{"seq": omitted{}, "sealed_key": nullable(run.SealedKey), "selection": nullable(run.Selection)}
	if _, used, err := (&Store{c.to}).FindByKey(ctx, run.Owner, run.IdempotencyKey); err != nil {
		return false, err
	} else if used {
		own["idempotency_key"] = nil // it goes on leading to the database's own run
	}
	err = pgx.BeginFunc(ctx, c.to.pool, func(tx pgx.Tx) error {
		var seq int64
		err := c.rows(ctx, "runs", own, func(insert statement) error {
			text, args := insert.forPostgres()
			return tx.QueryRow(ctx, text+" RETURNING seq", args...).Scan(&seq)
		}, "seq = ?", run.seq)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "INSERT INTO copies (id) VALUES ($1) ON CONFLICT DO NOTHING", run.ID); err != nil {
			return err
		}
		if err := c.copyParts(ctx, tx, run, seq); err != nil || !run.Ended.IsZero() {
			return err
		}
		// Just before the commit. Should that fail, the next copy brings the run over.
		return c.from.exec(ctx, statement{"INSERT INTO moved (id) VALUES (?) ON CONFLICT DO NOTHING", []any{run.ID}})
	})
	return err == nil, err
}

// hasCopy reports whether the database has a run. An unfinished one whose copy was pruned
// counts too: it has gone on there, and a resume of a new copy would repeat those steps.
func (c copier) hasCopy(ctx context.Context, run Run) (bool, error) {
	table := "runs"
	if run.Ended.IsZero() {
		table = "copies"
	}
	return scalar[bool](ctx, c.to, "SELECT true FROM "+table+" WHERE id = ?", run.ID)
}

// copyParts copies all that belongs to a run, which has the number seq in the database.
func (c copier) copyParts(ctx context.Context, tx pgx.Tx, run Run, seq int64) error {
	var batch []statement
	var size int64
	add := func(insert statement) (err error) {
		if batch, size = append(batch, insert), size+insert.size()+int64(len(insert.text)); size > maxCopyBatch {
			err = c.to.send(ctx, tx, new(pgx.Batch), batch)
			batch, size = nil, 0
		}
		return err
	}
	for _, table := range c.tables {
		if err := c.rows(ctx, table, map[string]any{"seq": omitted{}, "run": seq}, add, "run = ?", run.seq); err != nil {
			return err
		}
	}
	artifacts, err := (&Store{c.from}).Artifacts(ctx, "", run.ID, 0, 0)
	if err != nil {
		return err
	}
	for _, artifact := range artifacts {
		err := c.to.pieces(artifact, func(to io.Writer) error {
			content, err := c.from.openContent(ctx, artifact)
			if errors.Is(err, fs.ErrNotExist) {
				return nil // it is listed and cannot be read, here as there
			} else if err != nil {
				return err
			}
			defer content.Close()
			_, err = io.Copy(to, content)
			return err
		}, add)
		if err != nil {
			return err
		}
	}
	return c.to.send(ctx, tx, new(pgx.Batch), batch)
}

// omitted stands for the value of a column that the database fills in.
type omitted struct{}

// rows gives add an insert for each of a table's rows in the folder, with own in place of some columns.
func (c copier) rows(ctx context.Context, table string, own map[string]any, add func(statement) error, where string, args ...any) error {
	rows, err := c.from.db.QueryContext(ctx, fmt.Sprintf("SELECT * FROM %s WHERE %s ORDER BY rowid", table, where), args...)
	if err != nil {
		return err
	}
	columns, _ := rows.Columns() // fails only once they are closed
	kept := slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return own[column] == omitted{} })
	text := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, strings.Join(kept, ", "), strings.Repeat(", ?", len(kept)-1))
	return eachRow(rows, func() error {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = new(any)
		}
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		insert := statement{text: text}
		for _, column := range kept {
			value, replaced := own[column]
			if !replaced {
				value = *cells[slices.Index(columns, column)].(*any)
			}
			if blob, ok := value.([]byte); ok && blob == nil {
				value = []byte{} // the driver gives an empty one as nil
			}
			insert.args = append(insert.args, value)
		}
		return add(insert)
	})
}
