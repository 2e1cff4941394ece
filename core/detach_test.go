package core_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/execkit-go/execkit/core"
	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
)

const untilGo = `echo once >>count; echo "begun $WHO"; until [ -e go ]; do sleep 0.02; done; echo ended; exit 3`

// detach returns once the job has printed "begun".
func detach(t *testing.T, s *core.Session, c core.Command) (job *core.Job, d core.Detached) {
	t.Helper()
	c.Detach = func(stored core.Detached) error { d = stored; return nil }
	job = check.Must(s.Start(t.Context(), c))
	await(t, job, "^begun", core.Selection{})
	return job, d
}

func TestADetachedJobOutlivesItsSession(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, m testbed.Machine) {
		s := openOn(t, m, core.Options{})
		sh(t, s, "export WHO=Ada")
		job, ending := detach(t, s, core.Command{Text: untilGo})
		_, stopped := detach(t, s, core.Command{Text: "echo $$ >pid; echo begun; sleep 100"})
		_, late := detach(t, s, core.Command{Text: "echo begun; sleep 100", Timeout: 3 * time.Second})
		cursor, dir := job.Cursor(), s.Workspace()
		check.OK(t, s.Close())
		if left := check.Must(job.Wait(t.Context())); left.Status != core.Unknown {
			t.Errorf("at the close: %+v", left)
		}

		s = open(t, m.Transport(t), core.Options{Workspace: dir, Commands: 4})
		job = check.Must(s.Follow(t.Context(), ending))
		if r := await(t, job, "^begun Ada$", core.Selection{}); r.Status != core.Running || r.CommandID != "c2" || len(r.Notes) > 0 {
			t.Errorf("followed: %+v", r)
		}
		if r := run(t, s, core.Command{Text: "cat count; touch go"}); r.Stdout != "once" || r.CommandID != "c5" {
			t.Errorf("%+v", r)
		}
		<-job.Done()
		if r := check.Must(job.Read(core.Selection{After: cursor})); r.Stdout != "ended" || r.ExitCode != 3 {
			t.Errorf("after the cursor: %+v", r)
		}
		others := []*core.Job{check.Must(s.Follow(t.Context(), stopped)), check.Must(s.Follow(t.Context(), late))}
		if r := check.Must(others[0].Interrupt(t.Context())); r.Status != core.Cancelled || r.Stdout != "begun" {
			t.Errorf("interrupted: %+v", r)
		}
		sh(t, s, `! grep -qs '[(]\(ba\)*sh[)] [^Z]' /proc/$(cat pid)/stat`)
		if r := check.Must(others[1].Wait(t.Context())); r.Status != core.TimedOut {
			t.Errorf("past its time: %+v", r)
		}
		for _, job := range append(others, job) {
			check.OK(t, job.Discard(t.Context()))
		}
		sh(t, s, "test ! -e "+strings.Fields(string(ending.Receipt))[1])

		s = open(t, m.Transport(t), core.Options{})
		if r := check.Must(check.Must(s.Follow(t.Context(), ending)).Wait(t.Context())); r.Status != core.Unknown || !strings.Contains(r.Notes[0], "lost its record") {
			t.Errorf("discarded: %+v", r)
		}
	})
}

func TestAJobThatCannotBeStoredDoesNotStart(t *testing.T) {
	t.Parallel()
	s, full := openLocal(t, core.Options{}), errors.New("the disk is full")
	if _, err := s.Run(t.Context(), core.Command{Text: "touch ran", Detach: func(core.Detached) error { return full }}); !errors.Is(err, full) {
		t.Error(err)
	}
	sh(t, s, "test ! -e ran")
}

func TestAJobIsTheLatestBeforeItRuns(t *testing.T) {
	t.Parallel()
	s := openLocal(t, core.Options{})
	check.Equal(t, s.LatestID(), "")
	var latest string
	job := check.Must(s.Start(t.Context(), core.Command{Text: "true", Detach: func(core.Detached) error {
		latest = s.LatestID()
		return nil
	}}))
	check.Must(job.Wait(t.Context()))
	check.Equal(t, latest, job.ID())
	check.OK(t, job.Discard(t.Context()))
}

func TestADetachedJobIsFollowedOverANewLink(t *testing.T) {
	t.Parallel()
	server := testbed.SSH(t)
	relay, m := testbed.Relay(t, server.Addr), server.Machine()
	s := open(t, server.Via(t, relay.Addr), core.Options{Workspace: m.TempDir(t)})
	job, _ := detach(t, s, core.Command{Text: untilGo})
	relay.Cut()
	m.Sh(t, "touch "+s.Workspace()+"/go")
	if r := check.Must(job.Wait(t.Context())); r.Stdout != "begun \nended" || r.ExitCode != 3 || len(r.Notes) > 0 {
		t.Errorf("%+v", r)
	}
	check.OK(t, job.Discard(t.Context()))
}
