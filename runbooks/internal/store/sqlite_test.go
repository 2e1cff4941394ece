package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/execkit-go/execkit/internal/state"
	"github.com/execkit-go/execkit/internal/testing/check"
)

func newStore(t testing.TB, dir string) *Store {
	s := New(state.Place{Dir: dir})
	t.Cleanup(func() { s.Close() })
	return s
}

func embedded(s *Store) *sqlite { return s.backend.(*sqlite) }

func TestNothingIsTouchedUntilFirstUse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	New(state.Place{Dir: dir}).Close()
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the state folder exists: %v", err)
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	w := create(t, newStore(t, dir), NewID(), "local")
	defer w.Release()
	check.Must(w.SaveArtifact("1", func(io.Writer) error { return nil }))
	check.Must(os.Stat(filepath.Join(dir, "journal.db-wal")))
	check.Must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if mode := check.Must(entry.Info()).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return err
	}))
}

func TestANewerJournalIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "journal.db")
	check.Must(connect(t.Context(), path, append(migrations(), "CREATE TABLE later (x)"))).Close()
	before := check.Must(os.ReadFile(path))
	if _, err := newStore(t, dir).List(t.Context(), Filter{}); !errors.Is(err, ErrNewer) {
		t.Fatalf("got %v", err)
	}
	if !bytes.Equal(before, check.Must(os.ReadFile(path))) {
		t.Fatal("the file changed")
	}
}

func TestAMigrationKeepsRunsOrChangesNothing(t *testing.T) {
	s := newStore(t, t.TempDir())
	finish(t, create(t, s, "exec_a", "local"))
	s.Close()
	const add = "ALTER TABLE runs ADD COLUMN later TEXT DEFAULT 'new'"
	if _, err := connect(t.Context(), embedded(s).path(), append(migrations(), add, "nonsense")); err == nil {
		t.Fatal("a broken migration passed")
	}
	db := check.Must(connect(t.Context(), embedded(s).path(), append(migrations(), add)))
	defer db.Close()
	var got string
	if err := db.QueryRow("SELECT id || later FROM runs").Scan(&got); got != "exec_anew" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestARunKeepsTheFormatThatItBeganIn(t *testing.T) {
	s := newStore(t, t.TempDir())
	old := check.Must(connect(t.Context(), embedded(s).path(), migrations()[:1]))
	defer old.Close()
	createAsFormat1 := func(id string) {
		check.Must(old.Exec(`INSERT INTO runs (id, owner, slug, name, file, folder, dir, params, dry, untrusted, time_limit, status, started)
			VALUES (?, 'local', '', '', '', '', '', '{}', 0, 0, 0, 'needs_approval', 0)`, id))
	}
	createAsFormat1("exec_before")
	finish(t, create(t, s, "exec_new", "local"))
	createAsFormat1("exec_after") // by a server of the old version that is still up
	formats := map[string]int{}
	for _, run := range check.Must(s.List(t.Context(), Filter{})) {
		formats[run.ID] = run.Format
	}
	check.Equal(t, formats, map[string]int{"exec_before": 1, "exec_new": 2, "exec_after": 1})
}

func TestABackupOpensAndIsWritten(t *testing.T) {
	s, backup := newStore(t, t.TempDir()), newStore(t, t.TempDir())
	finish(t, create(t, s, "exec_a", "local"))
	check.Must(embedded(s).db.Exec("VACUUM INTO ?", embedded(backup).path()))
	finish(t, create(t, backup, "exec_b", "local"))
	if runs := check.Must(backup.List(t.Context(), Filter{})); len(runs) != 2 {
		t.Fatalf("got %d runs", len(runs))
	}
}

func TestAFullJournalStopsOnlyTheRunThatHitIt(t *testing.T) {
	s := newStore(t, t.TempDir())
	big, small := create(t, s, NewID(), "local"), create(t, s, NewID(), "local")
	defer big.Release()
	defer small.Release()
	check.Must(embedded(s).conn.ExecContext(t.Context(), "PRAGMA max_page_count = 100"))
	tooBig := big.Write(Committed, Event{1, make([]byte, 1<<20)})
	check.OK(t, small.Write(Synced, Event{1, []byte("x")})())
	if err := tooBig(); !errors.Is(err, ErrWrite) || !strings.Contains(err.Error(), "full") {
		t.Fatalf("got %v", err)
	}
	if err := big.Write(Committed, Event{2, []byte("x")})(); !errors.Is(err, ErrWrite) {
		t.Fatalf("a write after a gap: %v", err)
	}
	if events := check.Must(s.Events(t.Context(), big.Run, 0, 10)); len(events) > 0 {
		t.Fatalf("stored after a gap: %v", events)
	}
}

// A hookedLog calls onSync before it syncs.
type hookedLog struct {
	log
	onSync func() error
}

func (l hookedLog) Sync() error { return errors.Join(l.onSync(), l.log.Sync()) }

func TestASyncedWriteIsInTheFileThatIsSynced(t *testing.T) {
	// SQLite keeps its log beside the file that a link leads to.
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "moved.db")
	check.OK(t, errors.Join(os.WriteFile(elsewhere, nil, 0o600), os.Symlink(elsewhere, filepath.Join(dir, "journal.db"))))
	s := newStore(t, dir)
	w := create(t, s, NewID(), "local")
	defer w.Release()
	// The last to close a journal removes its log, and this one is not the last.
	other := New(state.Place{Dir: dir})
	check.OK(t, errors.Join(other.Open(t.Context()), other.Close()))

	file := embedded(s).log.(logFile)
	var synced [][]byte
	embedded(s).log = hookedLog{file, func() error {
		if !os.SameFile(check.Must(file.Stat()), check.Must(os.Stat(elsewhere+"-wal"))) {
			t.Error("the open log is not SQLite's")
		}
		synced = append(synced, check.Must(os.ReadFile(file.Name())))
		return nil
	}}
	check.OK(t, errors.Join(w.Write(Committed, Event{1, []byte("an outcome")})(), w.Write(Synced, Event{2, []byte("an intent")})()))
	if len(synced) != 1 || !bytes.Contains(synced[0], []byte("an outcome")) || !bytes.Contains(synced[0], []byte("an intent")) {
		t.Fatalf("want one sync with both writes in the log; got %d syncs", len(synced))
	}
}

func TestAFailedSyncStopsTheRun(t *testing.T) {
	s := newStore(t, t.TempDir())
	w := create(t, s, NewID(), "local")
	defer w.Release()
	broken := errors.New("input/output error")
	embedded(s).log = hookedLog{embedded(s).log, func() error { return broken }}
	for i, d := range []Durability{Synced, Committed} {
		if err := w.Write(d, Event{int64(i + 1), []byte("x")})(); !errors.Is(err, ErrWrite) || !errors.Is(err, broken) {
			t.Fatalf("write %d: got %v", i+1, err)
		}
	}
}

func TestAJournalThatAnotherProcessHasLockedIsNotBlamedOnTheDisk(t *testing.T) {
	dir := t.TempDir()
	s, other := newStore(t, dir), newStore(t, dir)
	w := create(t, s, NewID(), "local")
	defer w.Release()
	check.OK(t, other.Open(t.Context()))
	embedded(s).patience = 200 * time.Millisecond
	check.OK(t, embedded(other).transaction(lockedTimeout, nil, func() error {
		err := w.Write(Synced, Event{1, []byte("x")})()
		check.Equal(t, errors.Is(err, ErrWrite), true)
		check.Contains(t, err.Error(), "another process holds the journal's write lock, and may be stopped")
		return nil
	}))
}

// plant gives a run many rows, and returns once it has ended.
func plant(t *testing.T, s *Store, events int) Run {
	w := create(t, s, NewID(), "local")
	for i := range events {
		w.Write(Queued, Event{int64(i + 1), make([]byte, 64<<10)})
	}
	finish(t, w)
	return w.Run
}

func TestOthersWriteDuringAPrune(t *testing.T) {
	dir := t.TempDir()
	pruner, s := newStore(t, dir), newStore(t, dir)
	old, w := plant(t, pruner, 400), create(t, s, NewID(), "local")
	defer w.Release()
	var pruning sync.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() { check.Must(pruner.Delete(t.Context(), []Run{old})) })
	partly := false
	for id, left := int64(1), 400; left > 0; id++ {
		check.OK(t, w.Write(Committed, Event{id, []byte("x")})())
		left = check.Must(scalar[int](t.Context(), s, "SELECT count(*) FROM events WHERE run = ?", old.seq))
		if left > 0 && left < 400 {
			_, err := s.Find(t.Context(), "", old.ID)
			check.Equal(t, errors.Is(err, ErrNotFound), true, "a run that is partly deleted is out of sight")
			partly = true
		}
		time.Sleep(time.Millisecond) // as a step would
	}
	check.Equal(t, partly, true, "a write came in the middle of the prune")
	pruning.Wait()
	check.Equal(t, check.Must(scalar[int](t.Context(), s, "PRAGMA freelist_count")), 0, "pages that were not given back")
}

func TestTheNextPruneFinishesOneThatWasCutShort(t *testing.T) {
	s := newStore(t, t.TempDir())
	old := plant(t, s, 3)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if ids, err := s.Delete(stopped, []Run{old}); len(ids) != 1 || err == nil {
		t.Fatalf("got %v, %v", ids, err)
	}
	check.Equal(t, count(t, s, "events"), 3)
	check.Must(s.Delete(t.Context(), nil))
	check.Equal(t, count(t, s, "events")+count(t, s, "pruned"), 0)
}
