package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

func (s *sqlite) redoPath(id string) string { return s.path() + "-redo-" + id }

// recover stores what a run's last owner left in its redo log, and removes that. The caller
// keeps others from owning the run, though they may recover it at the same time. patience
// bounds the wait for a locked journal.
func (s *sqlite) recover(ctx context.Context, id string, patience time.Duration) error {
	statements, err := s.unrecovered(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if len(statements) > 0 {
		err = s.transaction(patience, func(error) {}, func() error { return s.runAll(statements) })
		if err != nil && !s.Behind(ctx, id) {
			err = nil // another process came first, and its events refused ours
		}
	}
	if err == nil {
		err = s.sync()
	}
	if err != nil {
		return err
	}
	return s.unwritable(removeIfThere(s.redoPath(id)))
}

// unrecovered returns what a run's redo log has and SQLite lacks.
func (s *sqlite) unrecovered(ctx context.Context, id string) (statements []statement, err error) {
	log, err := os.ReadFile(s.redoPath(id))
	if err != nil {
		return nil, err
	}
	var seq, lastEvent int64
	err = s.read(ctx, statement{"SELECT seq, (SELECT coalesce(max(id), 0) FROM events WHERE run = seq) FROM runs WHERE id = ?", []any{id}},
		func(row scanner) error { return row.Scan(&seq, &lastEvent) })
	if err != nil {
		return nil, err
	}
	changes, err := decodeRedo(log, lastEvent)
	for _, change := range changes {
		statements = append(statements, change.statement(seq))
	}
	return statements, err
}

func (s *sqlite) Behind(ctx context.Context, id string) bool {
	statements, err := s.unrecovered(ctx, id)
	return len(statements) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
