package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/execkit-go/execkit/internal/testing/check"
)

const (
	loggedRun   = "exec_logged"
	fillJournal = "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT raise(FAIL, 'disk is full'); END"
)

// A disk has what a run's owner has synced, which is all that a power cut must leave.
type disk struct {
	t      *testing.T
	store  *Store
	writer *Writer

	mu            sync.Mutex
	journal, redo []byte
	redoSyncs     int
}

type hookedRedo struct {
	redoFile
	onSync func()
}

func (f hookedRedo) Sync() error { f.onSync(); return f.redoFile.Sync() }

// newDisk returns a run that has stored the events 1 and 2, the second in its redo log.
func newDisk(t *testing.T) *disk {
	d := &disk{t: t, store: newStore(t, t.TempDir())}
	d.writer = create(t, d.store, loggedRun, "local")
	t.Cleanup(d.writer.Release)
	journal, redo := embedded(d.store), d.writer.owner.(*fileLock).redo
	journal.quickPause, redo.quick = time.Hour, minQuickWrites
	redo.hasFile()
	redo.awaitFile()
	journal.log = hookedLog{journal.log, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.journal = d.committed()
		return nil
	}}
	check.OK(t, errors.Join(d.writer.Write(Logged, event(1))(), d.writer.Write(Logged, event(2))()))
	keep := func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.redo, d.redoSyncs = check.Must(os.ReadFile(redo.path)), d.redoSyncs+1
	}
	keep()
	redo.file = hookedRedo{redo.file, keep}
	return d
}

func event(id int64) Event { return Event{id, fmt.Append(nil, "event ", id)} }

// committed returns the journal as the death of the process would leave it.
func (d *disk) committed() []byte {
	path := filepath.Join(d.t.TempDir(), "copy")
	check.Must(embedded(d.store).db.Exec("VACUUM INTO ?", path))
	return check.Must(os.ReadFile(path))
}

// cut returns another folder, with what was synced.
func (d *disk) cut() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return folderWith(d.t, d.journal, d.redo)
}

func folderWith(t *testing.T, journal, redo []byte) string {
	s := newSQLite(t.TempDir())
	check.OK(t, errors.Join(os.WriteFile(s.path(), journal, 0o600), os.WriteFile(s.redoPath(loggedRun), redo, 0o600)))
	return s.dir
}

// lastEventIn returns the id of the run's last event, and checks that none before it is missing.
func lastEventIn(t *testing.T, s *Store) int64 {
	t.Helper()
	events := check.Must(s.Events(t.Context(), check.Must(s.Find(t.Context(), "", loggedRun)), 0, 1<<20))
	for i, got := range events {
		check.Equal(t, got, event(int64(i+1)))
	}
	return int64(len(events))
}

func TestALoggedWriteSurvivesWithAllBeforeIt(t *testing.T) {
	t.Parallel()
	d, random := newDisk(t), rand.New(rand.NewPCG(1, 2))
	id, outcomes, secrets := int64(2), map[string][]byte{}, 0
	for step := range 150 {
		row := Step{Step: strconv.Itoa(step + 1), Op: []byte("op"), Digest: []byte{0xff}}
		id++
		check.OK(t, d.writer.Write(Logged, row, event(id))())
		outcomes[row.Step] = nil
		if step%7 == 0 {
			d.mu.Lock()
			afterDeath := folderWith(t, d.committed(), d.redo)
			d.mu.Unlock()
			for _, dir := range []string{d.cut(), afterDeath} {
				s, got := newStore(t, dir), map[string][]byte{}
				check.Equal(t, lastEventIn(t, s), id)
				check.OK(t, s.EachStep(t.Context(), d.writer.Run, func(step Step) error { got[step.Step] = step.Outcome; return nil }))
				check.Equal(t, got, outcomes)
				check.Equal(t, count(t, s, "secrets"), secrets)
				check.OK(t, s.Close())
			}
		}

		row.Outcome = bytes.Repeat([]byte{byte(step)}, 1+random.IntN(8<<10))
		outcomes[row.Step] = row.Outcome
		changes := []Change{row}
		switch random.IntN(25) {
		case 0: // nothing but an event tells a write's place
		case 1:
			secrets++
			changes = append(changes, Sealed("a change that the log does not take"))
			fallthrough
		default:
			id++
			changes = append(changes, event(id))
		}
		check.OK(t, d.writer.Write([]Durability{Queued, Queued, Committed}[random.IntN(3)], changes...)())
	}
	if size := len(d.redo); d.redoSyncs < 100 || size > redoBytes {
		t.Errorf("the log was synced %d times, and has %d bytes", d.redoSyncs, size)
	}
}

func TestBranchesShareTheRedoLog(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	var order sync.Mutex
	var branches sync.WaitGroup
	last := int64(2)
	for range 8 {
		branches.Go(func() {
			for i := range 20 {
				order.Lock()
				last++
				id := last
				wait := d.writer.Write(Logged, Step{Step: strconv.FormatInt(id, 10), Op: make([]byte, 4<<10), Digest: []byte("d")}, event(id))
				order.Unlock()
				check.OK(t, wait())
				if i%5 == 0 {
					if got := lastEventIn(t, newStore(t, d.cut())); got < id {
						t.Errorf("event %d was logged, and a power cut leaves %d", id, got)
					}
				}
			}
		})
	}
	branches.Wait()
}

func TestAWriteAfterAPauseFindsThatTheJournalIsFull(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	check.OK(t, d.writer.Write(Committed)())
	check.Must(embedded(d.store).db.Exec(fillJournal))
	embedded(d.store).quickPause = 0
	if err := d.writer.Write(Logged, event(3))(); !errors.Is(err, ErrWrite) {
		t.Fatalf("got %v", err)
	}
}

func TestQuickWritesOutliveAFullJournal(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	check.Must(embedded(d.store).db.Exec(fillJournal))
	last := int64(2)
	for d.writer.Write(Logged, event(last+1))() == nil {
		last++
	}
	d.writer.Release()
	check.Must(embedded(d.store).db.Exec("DROP TRIGGER full"))
	check.Equal(t, lastEventIn(t, d.store), last)
}

func TestSQLiteTakesEveryWriteIfNoRedoLogCanBeMade(t *testing.T) {
	t.Parallel()
	s := newStore(t, t.TempDir())
	embedded(s).quickPause = time.Hour
	check.OK(t, os.Mkdir(embedded(s).redoPath(loggedRun), 0o700))
	w := create(t, s, loggedRun, "local")
	defer w.Release()
	for id := int64(1); id <= minQuickWrites+3; id++ {
		check.OK(t, w.Write(Logged, event(id))())
		w.owner.(*fileLock).redo.awaitFile()
		check.Equal(t, lastEventIn(t, s), id)
	}
}

func TestARedoLogThatWasStillBeingMadeIsRemoved(t *testing.T) {
	t.Parallel()
	s := newStore(t, t.TempDir())
	embedded(s).quickPause = time.Hour
	w := create(t, s, loggedRun, "local")
	for id := range int64(1 + minQuickWrites) {
		check.OK(t, w.Write(Logged, event(id+1))())
	}
	w.Release()
	check.Equal(t, check.Must(filepath.Glob(embedded(s).dir+"/*redo*")), nil)
}

func TestARedoLogEndsAtALineThatIsNotWhole(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	check.OK(t, errors.Join(d.writer.Write(Logged, event(3))(), d.writer.Write(Logged, event(4))()))
	d.redo[bytes.Index(d.redo, []byte(`"id":3`))+20]++
	check.Equal(t, lastEventIn(t, newStore(t, d.cut())), 2)
}

func TestManyRecoverARunAtOnce(t *testing.T) {
	t.Parallel()
	dir := newDisk(t).cut()
	var readers sync.WaitGroup
	for range 8 {
		s := newStore(t, dir)
		readers.Go(func() { check.Equal(t, lastEventIn(t, s), 2) })
	}
	readers.Wait()
	check.Equal(t, check.Must(filepath.Glob(dir+"/*redo*")), nil)
}

func TestARunThatCannotBeRecoveredIsListedAndNotResumed(t *testing.T) {
	t.Parallel()
	s := newStore(t, newDisk(t).cut())
	check.OK(t, s.Open(t.Context()))
	check.Must(embedded(s).db.Exec(fillJournal))
	run := check.Must(s.List(t.Context(), Filter{}))[0]
	check.Equal(t, s.Behind(t.Context(), run.ID), true)
	if _, err := s.Own(t.Context(), run, nil); !errors.Is(err, ErrWrite) {
		t.Fatalf("got %v", err)
	}

	check.Must(embedded(s).db.Exec("DROP TRIGGER full"))
	w := check.Must(s.Own(t.Context(), run, nil))
	defer w.Release()
	check.Equal(t, w.LastEvent, 2)
	check.Equal(t, s.Behind(t.Context(), run.ID), false)
}

func TestARedoLogGoesWithItsRun(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	pruning := newStore(t, d.cut())
	check.Must(pruning.Delete(t.Context(), []Run{d.writer.Run}))
	check.OK(t, d.writer.Write(Synced, Progress{Status: "completed", Final: true})())
	d.writer.Release()
	for _, s := range []*Store{d.store, pruning} {
		check.Equal(t, check.Must(filepath.Glob(embedded(s).dir+"/*redo*")), nil)
	}
}

func TestARedoLogOfVersion1IsRead(t *testing.T) {
	changes := check.Must(decodeRedo(check.Must(os.ReadFile("testdata/redo-1")), 6))
	check.Equal(t, changes, []Change{
		Step{Step: "2.1", Op: []byte("op"), Digest: []byte{0xff}, Outcome: []byte("outcome"), State: []byte("state"), Body: []byte("body")},
		event(7), event(8),
	})
	newer := []byte(`{"version":2}`)
	if _, err := decodeRedo(fmt.Appendf(nil, "%s %s\n", checksum(newer), newer), 6); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}
