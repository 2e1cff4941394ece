package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/execkit-go/execkit/core/internal/sudo"
	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
)

// openDurable opens a durable shell, whose receipts are removed after the test.
func (p place) openDurable(t *testing.T) session {
	t.Helper()
	name := newToken()
	t.Cleanup(func() { Discard(context.Background(), p, name) })
	s := p.openWith(t, Options{Dir: p.tempDir(t), Durable: name})
	if !s.KeepsReceipts() {
		t.Fatal("the shell keeps no receipts")
	}
	return s
}

// leave runs a step, and closes the shell under it once it has printed "ready".
func (s session) leave(c Command) (receipt Receipt) {
	s.t.Helper()
	ctx, detach := context.WithCancelCause(bounded(s.t))
	defer detach(nil)
	c.Timeout = cmp.Or(c.Timeout, testTimeout)
	c.Begin = func(r Receipt) error { receipt = r; return nil }
	result, err := s.Run(ctx, c, &buffer{onReady: func() { detach(ErrDetach) }}, nil)
	if err != nil || result.End != Lost {
		s.t.Fatalf("got %+v, %v", result, err)
	}
	check.OK(s.t, s.Close())
	return receipt
}

// step runs a step to its end.
func (s session) step(text string) (_ outcome, receipt Receipt) {
	s.t.Helper()
	o := s.run(Command{Text: text, Timeout: testTimeout, Begin: func(r Receipt) error { receipt = r; return nil }})
	return o, receipt
}

type collected struct {
	Collected
	stdout, stderr string
}

func (p place) collect(ctx context.Context, t *testing.T, r Receipt) collected {
	t.Helper()
	var out, errs buffer
	c, err := Collect(ctx, p, r, &out, &errs)
	check.OK(t, err)
	return collected{c, out.String(), errs.String()}
}

// awaitGo is shell text that prints "ready" and waits for the file "go".
const awaitGo = "echo ready; until [ -e go ]; do sleep 0.02; done; "

func TestAStepOutlivesItsShell(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		Command
		code int
	}{
		"plain":      {Command{Text: "mkdir d; cd d; export K=new; (exit 3)"}, 3},
		"exit":       {Command{Text: "mkdir d; cd d; export K=new; exit 4"}, 4},
		"with input": {Command{Text: `mkdir d; cd d; export K="$(cat)"`, Stdin: []byte("new")}, 0},
	}
	everywhere(t, func(t *testing.T, p place) {
		together(t, slices.Collect(maps.Keys(cases)), strings.Clone, func(t *testing.T, name string) {
			s, c := p.openDurable(t), cases[name]
			s.step("echo earlier; export OLD=kept")
			c.Text = awaitGo + "seq 100000; echo warning >&2; " + c.Text
			receipt := s.leave(c.Command)
			p.openWith(t, Options{Dir: s.dir}).sh("touch go")

			got := p.collect(bounded(t), t, receipt)
			if got.End != Exited || got.ExitCode != c.code || got.stderr != "warning\n" || len(got.Notes) > 0 {
				t.Errorf("got %+v and stderr %q", got.Collected, got.stderr)
			}
			if !strings.HasPrefix(got.stdout, "ready\n1\n") || strings.Count(got.stdout, "\n") != 100001 {
				t.Errorf("stdout has %d lines: %.50q", strings.Count(got.stdout, "\n"), got.stdout)
			}
			want := map[string]string{"K": "new", "OLD": "kept"}
			if got.Changes == nil || got.Changes.Dir != s.dir+"/d" || !maps.Equal(got.Changes.Exports, want) {
				t.Errorf("the changes are %+v", got.Changes)
			}
		})
	})
}

func TestACollectedStepSaysThatAJobMayHavePrinted(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		for text, want := range map[string][]string{"echo out": {noteMixed}, "echo err >&2": {noteMixed}, "true": nil} {
			s := p.openDurable(t)
			s.step("sleep 100 &")
			live, receipt := s.step(text)
			check.Equal(t, live.Notes, want, text)
			check.Equal(t, p.collect(bounded(t), t, receipt).Notes, want, "collected "+text)
		}
	})
}

func TestCasesOnADurableShell(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) { exercise(t, p.openDurable(t)) })
}

func TestAStepThatWasNotSeenNeverStarts(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		s := p.openDurable(t)
		s.step("true")
		// The collector comes between the receipt and the command, as after a slow link.
		var receipts []Receipt
		result, err := s.Run(bounded(t), Command{Text: "touch ran", Timeout: testTimeout, Begin: func(r Receipt) error {
			if receipts = append(receipts, r); len(receipts) > 1 {
				return errors.ErrUnsupported
			}
			if _, err := Collect(bounded(t), p, r, io.Discard, io.Discard); !errors.Is(err, ErrNotStarted) {
				t.Errorf("got %v", err)
			}
			return nil
		}}, nil, nil)
		if result.End != Lost && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %+v, %v", result, err)
		}
		s.want("ls", "")
	})
}

func TestAStepWhoseFolderIsGoneIsUnknown(t *testing.T) {
	t.Parallel()
	p := here(t, "bash")
	s := p.openDurable(t)
	_, receipt := s.step("true")
	s.End(bounded(t), true)
	if _, err := Collect(bounded(t), p, receipt, io.Discard, io.Discard); !errors.Is(err, ErrForgotten) {
		t.Errorf("got %v", err)
	}
}

func TestReadingARecord(t *testing.T) {
	for _, c := range []struct{ step, done, want string }{
		{"7 60\ne 3\nx 0\n", "7 0\n", "exited 3"},
		{"7 60\nx 1\ns 7 cancel\n", "7 0\n", "exited 1"},
		{"7 60\ns 7 cancel\ne 0\n", "7 0\n", "exited 0"},
		{"7 60\ns 7 timeout\ns 7 cancel\nx 143\n", "7 60\n", "stopped -1 timed out"},
		{"7 60\ns 6 cancel\nx 2\n", "7 0\n", "exited 2"},
		{"7 60\ne 0\n", "", "exited 0"},
		{"7 60\nn\nx 0\n", "7 0\n", "not started"},
		{"6 60\ne 0\n", "6 0\n", "not started"},
		{"7 60\nx 137\n", "6 0\n", "not started"}, // the watchdog killed the worker on its way to "n"
		// After a power cut.
		{"6 60\ne 0\n", "", "forgotten"},
		{"", "", "forgotten"},
		{"7 60\n", "", "forgotten"},
		{"7 60\ns 7 cancel\n", "", "forgotten"},
		{"8 60\ne 0\n", "8 0\n", "forgotten"},
	} {
		outcome, err := record{step: c.step, done: c.done}.outcome(Receipt{Tag: 7})
		got := fmt.Sprint(outcome.End, " ", outcome.ExitCode)
		if outcome.TimedOut {
			got += " timed out"
		}
		if err != nil {
			got = map[error]string{ErrNotStarted: "not started", ErrForgotten: "forgotten"}[err]
		}
		if got != c.want {
			t.Errorf("%q and %q: got %s, want %s", c.step, c.done, got, c.want)
		}
	}
}

// stubbornStep starts processes that a stop must find, and would then go on to do harm.
const stubbornStep = `(setsid env -i sleep 100 & echo $! >pids) >/dev/null 2>&1
	echo "$(sh -c 'trap "" HUP TERM; echo $$ >>pids; echo ready >&3; sleep 100' 3>&4)"; touch harm`

func TestAStepIsStoppedWithNoController(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		together(t, []string{"time-out", "cancel"}, strings.Clone, func(t *testing.T, why string) {
			s := p.openDurable(t)
			s.step("exec 4>&1; sleep 100 >/dev/null 2>&1 4>&- & echo $! >service")
			outside := p.openWith(t, Options{Dir: s.dir})
			c, ctx := Command{Text: stubbornStep}, ended()
			if why == "time-out" {
				c.Timeout, ctx = 2*time.Second, bounded(t)
			}
			receipt := s.leave(c)
			if why == "time-out" {
				check.Eventually(t, "the time-out", func() bool { return outside.sh(isAlive("pids")) == "" })
			}
			if got := p.collect(ctx, t, receipt); got.End != Stopped || got.TimedOut != (why == "time-out") || got.stdout != "ready\n" {
				t.Errorf("got %+v", got)
			}
			outside.want(isAlive("pids")+"; ls", "pids\nservice\n")
			outside.want(isAlive("service")+"; kill $(cat service)", "alive\n")
		})
	})
}

func TestAFloodIsBoundedAndSpoilsNoLaterStep(t *testing.T) {
	t.Parallel()
	const flood = "yes 0123456789012345678901234567890123456789 | head -n 600000; "
	together(t, []string{"bash", "ash"}, strings.Clone, func(t *testing.T, shell string) {
		p := here(t, shell)
		s := p.openDurable(t)
		if o, _ := s.step(flood); len(o.stdout) != 41*600000 {
			t.Errorf("got %d bytes", len(o.stdout))
		}
		receipt := s.leave(Command{Text: awaitGo + flood + "echo last"})
		check.OK(t, os.WriteFile(s.dir+"/go", nil, 0o600))
		got := p.collect(bounded(t), t, receipt)
		if got.End != Exited || got.Gaps != [2]bool{true, false} || !strings.HasPrefix(got.stdout, "ready\n0123") ||
			!strings.HasSuffix(got.stdout, "789\nlast\n") || !strings.Contains(got.stdout, "789\n"+Gap+"0123") {
			t.Errorf("got %+v and %d bytes: %.50q", got.Collected, len(got.stdout), got.stdout)
		}
		info, err := os.Stat(receipt.Folder + "/stdout")
		if check.OK(t, err); info.Size() != keptBytes {
			t.Errorf("the target kept %d bytes", info.Size())
		}
		if info = check.Must(os.Stat(receipt.Folder)); info.Mode().Perm() != 0o700 {
			t.Errorf("the folder's mode is %v", info.Mode())
		}
	})
}

func TestAStepEndsOnASilentLink(t *testing.T) {
	t.Parallel()
	server := testbed.SSH(t)
	relay := testbed.Relay(t, server.Addr)
	direct := on(t, server.Machine())
	p := direct
	p.Transport = server.Via(t, relay.Addr)
	s := p.openDurable(t)
	outside := direct.openWith(t, Options{Dir: s.dir})

	// More than the connection buffers, with nobody there to read it or to say so.
	receipts := make(chan Receipt, 1)
	out := buffer{onReady: sync.OnceFunc(func() { relay.Stall(); _ = os.WriteFile(s.dir+"/go", nil, 0o644) })}
	c := Command{Text: awaitGo + "seq 1000000; touch finished", Timeout: testTimeout, Begin: func(r Receipt) error { receipts <- r; return nil }}
	var running sync.WaitGroup
	running.Go(func() { _, _ = s.Run(bounded(t), c, &out, nil) })
	outside.sh("until [ -e finished ]; do sleep 0.1; done")
	if got := direct.collect(bounded(t), t, <-receipts); got.End != Exited || strings.Count(got.stdout, "\n") != 1000001 {
		t.Errorf("got %+v and %d bytes", got.Collected, len(got.stdout))
	}
	relay.Cut()
	running.Wait()
}

func TestStepsUnderSudo(t *testing.T) {
	t.Parallel()
	server := testbed.SSH(t, testbed.NonRoot(), testbed.Sudo(""))
	p := on(t, server.Machine())
	p.Transport, p.tempDir = sudo.Wrap(p.Transport, testbed.OtherUser, nil), func(*testing.T) string { return "/" }
	receipt := p.openDurable(t).leave(Command{Text: "echo ready; sleep 0.5; id -un"})
	if got := p.collect(bounded(t), t, receipt); got.End != Exited || got.stdout != "ready\n"+testbed.OtherUser+"\n" {
		t.Errorf("got %+v", got)
	}
}

func TestOldFoldersExpire(t *testing.T) {
	t.Parallel()
	p := here(t, "dash")
	var folders []string
	for _, days := range []int{8, 5} {
		s := p.openDurable(t)
		_, receipt := s.step("true")
		check.OK(t, s.Close())
		check.OK(t, os.Chtimes(receipt.Folder, time.Time{}, time.Now().AddDate(0, 0, -days)))
		folders = append(folders, receipt.Folder)
	}
	check.OK(t, p.openDurable(t).Close())
	for i, folder := range folders {
		if _, err := os.Stat(folder); (err == nil) != (i == 1) {
			t.Errorf("folder %d: %v", i, err)
		}
	}
}

func TestAStepCanBeCollectedUntilTheNextBegins(t *testing.T) {
	t.Parallel()
	// The long output makes the next step clear the folder, and the short one does not.
	together(t, []int{1, staleBytes}, strconv.Itoa, func(t *testing.T, lines int) {
		p := here(t, "bash")
		s := p.openDurable(t)
		s.step("echo earlier; echo earlier >&2")
		ran, receipt := s.step(fmt.Sprintf("seq %d; echo own >&2", lines))
		_, err := s.Run(bounded(t), Command{Text: "touch ran", Timeout: testTimeout, Begin: func(Receipt) error {
			return errors.ErrUnsupported
		}}, nil, nil)
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("got %v", err)
		}
		if got := p.collect(bounded(t), t, receipt); got.End != Exited || got.stdout != ran.stdout || got.stderr != "own\n" {
			t.Errorf("got %+v, %d bytes and %q", got.Collected, len(got.stdout), got.stderr)
		}
	})
}

func TestEarlierOutputDoesNotPileUpOnTheTarget(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").openDurable(t)
	for range 20 {
		_, receipt := s.step("seq 2000")
		if size := check.Must(os.Stat(receipt.Folder + "/stdout")).Size(); size > staleBytes+10_000 {
			t.Fatalf("the target keeps %d bytes", size)
		}
	}
}

func TestAShellThatExitsTellsWhetherItsStepBegan(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		text, atBegin string // the second runs in another shell, while the first receipt is stored
		tries, code   int
	}{
		"exits":              {text: "exit 3", tries: 1, code: 3},
		"is killed":          {text: "kill -9 $$", tries: 1, code: 137},
		"is killed before":   {atBegin: "kill -9 WORKER; while kill -0 WORKER; do sleep 0.01; done", tries: 2},
		"cannot make a note": {atBegin: "rm FOLDER/step && mkdir FOLDER/step", tries: 2},
	}
	eachShell(t, func(t *testing.T, p place) {
		together(t, slices.Collect(maps.Keys(cases)), strings.Clone, func(t *testing.T, name string) {
			s, c, tries := p.openDurable(t), cases[name], 0
			other := p.openWith(t, Options{Dir: s.dir})
			s.step("true")
			o := s.run(Command{Text: "echo ran >>count; " + c.text, Timeout: testTimeout, Begin: func(r Receipt) error {
				if tries++; tries == 1 {
					other.sh(strings.NewReplacer("WORKER", strconv.Itoa(s.worker.pid), "FOLDER", r.Folder).Replace(c.atBegin))
				}
				return nil
			}})
			if o.End != Exited || o.ExitCode != c.code || tries != c.tries {
				t.Errorf("got %+v after %d tries", o, tries)
			}
			other.want("cat count", "ran\n")
		})
	})
}

func TestAStepWhoseNoteIsGoneIsUnknown(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		t.Run("when its shell exits", func(t *testing.T) {
			c := Command{Text: `rm "$__ek_folder/step"; exit 0`, Timeout: testTimeout, Begin: func(Receipt) error { return nil }}
			check.Equal(t, check.Must(p.openDurable(t).Run(bounded(t), c, nil, nil)).End, Lost)
		})
		t.Run("to a collector", func(t *testing.T) {
			s := p.openDurable(t)
			_, receipt := s.step("true")
			s.sh(`rm "$__ek_folder/step"`)
			if _, err := Collect(bounded(t), p, receipt, io.Discard, io.Discard); !errors.Is(err, ErrForgotten) {
				t.Errorf("got %v", err)
			}
		})
	})
}
