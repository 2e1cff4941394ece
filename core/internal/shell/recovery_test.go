package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/execkit-go/execkit/internal/testing/check"
)

func TestABlankCommandSucceedsAfterAFailure(t *testing.T) {
	t.Parallel()
	together(t, []string{"bash", oldBash}, strings.Clone, func(t *testing.T, shell string) {
		s := here(t, shell).open(t)
		for _, text := range []string{"", " \n", "# é\n\t# false"} {
			s.run(Command{Text: "false"})
			s.want(text, "")
		}
	})
}

func TestNoCommandBreaksASession(t *testing.T) {
	t.Parallel()
	harmful := []string{
		"set -u", "set -e", "set -n", "set -v", "set -a", "set -f", "set -C", "set -aeuvx", "set -t", "set -r", "set -m", "set -k",
		"set -o posix", "set -- a b", "shopt -u expand_aliases", "shopt -s failglob nullglob extglob nocasematch",
		"trap '' TERM HUP INT PIPE", "trap 'exit 3' EXIT", "trap - EXIT", "trap : DEBUG ERR RETURN; set -TE", "trap 'exit 1' ERR",
		"readonly PATH K LC_ALL IFS", "readonly REPLY", "readonly __ek_undo", "readonly __ek_report __ek_now", "readonly __ek_text", "IFS=0123456789e", "TMOUT=1",
		"unset -f __ek_end", "unset -f __ek_begin", "unset -f __ek_mark", "unset __ek_undo __ek_step __ek_folder __ek_own",
		"command() { :; }", "command() { :; }; unset() { :; }", "cd() { :; }; umask() { :; }; read() { :; }; kill() { :; }; alias() { :; }",
		"exit() { :; }", "return() { :; }", "enable -n printf", "enable -n alias",
		"alias command=false eval=false printf=false __ek_end=false __ek_describe=false unset=false", "alias '{'=false", "unalias -a",
		"exec true", "exec /missing", "exec <&-", "exec >&- 2>&-", "exec </dev/zero", "exec 3>a 4>b 5>c 6>d 7>e 8>f 9>g", "exec 10>a 11>b 12>c",
		"kill 0", "kill -HUP 0", "kill -INT 0", "kill -9 0", "kill $$", "kill -9 $PPID", "ulimit -n 4", "ulimit -n 12", "ulimit -f 0", "ulimit -x 5 || ulimit -w 5",
		"return", "return 3", "break", "continue 2", "wait", "shift 1 2", "suspend -f 1", "logout 1 2", "echo $((1/0))", ": ${missing?}", ". ./missing",
		"}", ")", "echo `", "echo $(", "cat <<END", `echo \`, "", "#", "\n\n", "-x", "--",
		`printf '\036AAAAAAAAAAAAAAAAe0 \000'; printf '\036' >&2`, "set; set >&2; typeset -f",
	}
	eachShell(t, func(t *testing.T, p place) {
		together(t, harmful, func(text string) string { return text }, func(t *testing.T, text string) {
			s := p.open(t)
			s.sh("mkdir d; cd d; export K=kept")
			s.run(Command{Text: text})
			// A dying supervisor can take the next command with it.
			if strings.Contains(text, "PPID") {
				check.Eventually(t, "the channel's end", s.channel.broken.Load)
			}
			// These skip the steps that settle the shell, and bash may give the second up.
			s.want(`echo "$K"`, "kept\n")
			if o := s.run(Command{Text: "echo *.none"}); o.End != Exited {
				t.Fatalf("afterwards: %+v", o)
			}
			for range 2 {
				if o := s.run(Command{Text: `echo "$K"; export N=1`}); o.stdout != "kept\n" || o.Dir != s.dir+"/d" {
					t.Fatalf("afterwards: %+v", o)
				}
			}
			if o := s.run(Command{Text: "cat", Stdin: []byte("in")}); o.stdout != "in" || o.ExitCode != 0 {
				t.Errorf("with input: %+v", o)
			}
			s.want(`echo "$K"`, "kept\n")
			for name := range s.State().Exports {
				if strings.HasPrefix(name, "__") {
					t.Errorf("%s is exported", name)
				}
			}
		})
	})
}

func TestMixedOutputIsNotedWhileAJobLives(t *testing.T) {
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("sleep 100 & first=$!")
		s.sh("true & wait $!")
		if o := s.run(Command{Text: "echo out"}); !o.noted("may be mixed in") {
			t.Errorf("beside a job: %+v", o)
		}
		s.run(Command{Text: "kill $first; wait"})
		if o := s.run(Command{Text: "echo out"}); len(o.Notes) > 0 {
			t.Errorf("after it: %+v", o)
		}
	})
}

func TestRefusedInput(t *testing.T) {
	s := here(t, "bash").open(t)
	for _, c := range []Command{
		{Text: "touch ran\x00"},
		{Text: "touch ran", Dir: "a\x00"},
		{Text: "touch ran", Env: map[string]string{"A": "secret\x00"}},
		{Text: "touch ran", Env: map[string]string{"A;touch ran": "secret"}},
		{Text: "touch ran", Env: map[string]string{"1A": "secret"}},
	} {
		if _, err := s.Run(t.Context(), c, nil, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := s.Run(ended(), Command{Text: "touch ran"}, nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("with an ended context: %v", err)
	}
	s.want("ls", "")
	check.OK(t, s.Close())
	if _, err := s.Run(t.Context(), Command{Text: "true"}, nil, nil); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestFloodingJobSpoilsNothing(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh(`yes 'export K=forged' & a=$!; yes 'export K=forged' >&2 & b=$!`)
		check.Eventually(t, "a flood", func() bool { return locked(s.channel.inbox, &s.channel.overflow) })
		value := strings.Repeat("line\n", 3000)
		result, err := s.Run(bounded(t), Command{Text: "export K='" + value + "'"}, nil, nil)
		check.OK(t, err)
		if s.State().Exports["K"] != value || !(outcome{Result: result}).noted("may be mixed in") {
			t.Errorf("got %+v and %.100q", result, s.State().Exports["K"])
		}
		_, err = s.Run(bounded(t), Command{Text: "kill $a $b; wait"}, nil, nil)
		check.OK(t, err)
		if o := s.run(Command{Text: "echo calm"}); o.stdout != "calm\n" || len(o.Notes) > 0 {
			t.Errorf("afterwards: %+v", o)
		}
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestBadWriters(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").open(t)
	s.sh("export K=kept")
	failing := writerFunc(func([]byte) (int, error) { return 0, errors.New("disk full") })
	result, err := s.Run(bounded(t), Command{Text: "seq 200000"}, failing, nil)
	if err != nil || result.ExitCode != 0 || !(outcome{Result: result}).noted("disk full") {
		t.Errorf("with a failing writer: %+v, %v", result, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	blocked := writerFunc(func(p []byte) (int, error) {
		cancel()
		<-t.Context().Done()
		return len(p), nil
	})
	if result, err = s.Run(ctx, Command{Text: "yes"}, blocked, nil); err != nil || result.End != Stopped {
		t.Errorf("with a blocked writer: %+v, %v", result, err)
	}
	s.want("echo $K", "kept\n")
}

func TestASignalBetweenWorkersEndsNothing(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("sleep 100 & echo $! >pids")
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			s.run(Command{Text: "exit 3"})
			supervisor := s.leader
			awaitAsleep(t, supervisor)
			check.OK(t, syscall.Kill(supervisor, signal))
			awaitAsleep(t, supervisor)
			s.want(isAlive("pids"), "alive\n")
			if s.leader != supervisor {
				t.Fatalf("%v ended the supervisor", signal)
			}
		}
	})
}

// awaitAsleep waits until a local process is blocked or gone.
func awaitAsleep(t *testing.T, pid int) {
	check.Eventually(t, "the process to sleep", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") S ")
	})
}
