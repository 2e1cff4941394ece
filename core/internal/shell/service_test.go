package shell

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
)

// services are ways to start a process. Each keeps a file of its name new while it lives.
var services = map[string]string{
	"redirected": `sh -c "$LOOP" redirected >/dev/null 2>&1 &`,
	"subshell":   `(while : >subshell; do sleep 0.05; done) >/dev/null 2>&1 &`,
	"script":     `sh -c 'sh -c "$LOOP" script >/dev/null 2>&1 &'`,
	"holder":     `sh -c "$LOOP" holder &`,
	"nohup":      `command -v nohup >/dev/null || nohup() { trap '' HUP; exec "$@"; }; nohup sh -c "$LOOP" nohup &`, // busybox may have none
	"setsid":     `setsid sh -c "$LOOP" setsid &`,
}

// serviceLoop prints, so that it would die of a closed pipe, and ends with its folder.
const serviceLoop = `while : >"$0"; do echo out; echo err >&2; sleep 0.05; done`

// checkServices checks which services outlive their shell, and then ends them.
func checkServices(t *testing.T, p place, dir string, want ...string) {
	t.Helper()
	s := p.openWith(t, Options{Dir: dir})
	defer s.sh(`until rm -rf "$PWD" 2>/dev/null; do sleep 0.02; done`) // a service may write meanwhile
	// Three rounds show that they also survive their writes.
	for range 3 {
		s.sh("rm -f *")
		s.sh("for name in " + strings.Join(want, " ") + `; do until [ -e $name ]; do sleep 0.02; done; done`)
	}
	s.want("ls", strings.Join(want, "\n")+"\n")
}

func TestWhichServicesOutliveAShell(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		together(t, []string{"plain", "keep", "durable"}, strings.Clone, func(t *testing.T, mode string) {
			o := Options{Dir: p.tempDir(t) + "/services", Create: true, KeepServices: mode == "keep"}
			if mode == "durable" {
				o.Durable = newToken()
			}
			s := p.openWith(t, o)
			// The shell closes at once, before they have detached themselves.
			s.run(Command{Text: strings.Join(slices.Collect(maps.Values(services)), "\n"), Env: map[string]string{"LOOP": serviceLoop}})
			notes := s.End(bounded(t), true)
			if mode == "plain" {
				checkServices(t, p, s.dir, "nohup", "setsid")
				return
			}
			if len(notes) != 1 || !strings.Contains(notes[0], "were ended: sh") {
				t.Errorf("the notes are %q", notes)
			}
			checkServices(t, p, s.dir, "nohup", "redirected", "script", "setsid", "subshell")
		})
	})
}

func TestABusyTargetStillNamesWhatItEnded(t *testing.T) {
	t.Parallel()
	together(t, []Options{{KeepServices: true}, {Durable: newToken()}}, func(o Options) string { return fmt.Sprint(o.KeepServices) }, func(t *testing.T, o Options) {
		// The first search for leftovers takes longer than a silent link gets.
		o.Dir = t.TempDir()
		slow := fmt.Sprintf("#!/bin/sh\n! mkdir %s/once || sleep %.0f\nexec %s \"$@\"\n", o.Dir, answerTimeout.Seconds()+1, testbed.Need(t, "grep", "grep"))
		check.OK(t, os.WriteFile(o.Dir+"/grep", []byte(slow), 0o700))
		s := here(t, "bash", "env", "PATH="+o.Dir+":"+os.Getenv("PATH")).openWith(t, o)
		s.sh("sleep 100 &")
		if notes := s.End(bounded(t), true); !slices.Equal(notes, []string{fmt.Sprintf(noteEnded, "sleep")}) {
			t.Errorf("the notes are %q", notes)
		}
	})
}

func TestWhatAJobDetachedOutlivesIt(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		s := p.openWith(t, Options{Dir: p.tempDir(t) + "/services", Create: true})
		job, _, _ := s.spawn(Command{Text: "(" + services["nohup"] + services["holder"] + ")", Env: map[string]string{"LOOP": serviceLoop}}, false)
		if result := job.Wait(bounded(t)); result.End != Exited {
			t.Errorf("got %+v", result)
		}
		checkServices(t, p, s.dir, "nohup")
	})
}

// node is one such program.
func TestNohupCoversAProgramThatTakesSIGHUPBack(t *testing.T) {
	t.Parallel()
	p := here(t, "bash")
	s := p.openWith(t, Options{Dir: t.TempDir() + "/services", Create: true})
	s.run(Command{Text: `nohup env --default-signal=HUP sh -c "$LOOP" nohup & until [ -e nohup ]; do sleep 0.02; done`, Env: map[string]string{"LOOP": serviceLoop}})
	check.OK(t, s.Close())
	checkServices(t, p, s.dir, "nohup")
}

func TestARunningCommandIsNoService(t *testing.T) {
	t.Parallel()
	together(t, []Options{{KeepServices: true}, {Durable: newToken()}}, func(o Options) string { return fmt.Sprint(o.KeepServices) }, func(t *testing.T, o Options) {
		p := here(t, "bash")
		o.Dir = t.TempDir()
		s := p.openWith(t, o)
		defer s.End(bounded(t), true)
		s.sh("sleep 100 >/dev/null 2>&1 & echo $! >service")
		// The keeper's input ends, as it does when we are killed.
		out := buffer{onReady: sync.OnceFunc(func() { s.keeper.running().send("") })}
		_, err := s.Run(bounded(t), Command{Text: `sh -c 'echo $$ >pid; echo ready; exec sleep 100 >/dev/null 2>&1'`}, &out, nil)
		check.OK(t, err)
		outside := p.openWith(t, Options{Dir: s.dir})
		check.Eventually(t, "the command to end", func() bool { return outside.sh(isAlive("pid")) == "" })
		outside.want(isAlive("service")+"; kill $(cat service)", "alive\n")
	})
}
