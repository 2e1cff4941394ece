package shell

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
	"github.com/execkit-go/execkit/transport"
	"github.com/execkit-go/execkit/transport/docker"
	"github.com/execkit-go/execkit/transport/local"
	"github.com/execkit-go/execkit/transport/ssh"
)

func TestStopFindsEveryProcess(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh(`(sleep 100 & echo $! >earlier); sleep 100 & echo $! >>earlier`)
		o := s.stopWhenReady(`trap '' TERM
			(setsid env -i sleep 100 & echo $! >pids)
			(trap '' HUP; exec sleep 100) & echo $! >>pids
			timeout 100 sh -c 'echo $$ >>pids; echo ready; while :; do sleep 100 & echo $! >>pids; sleep 0.01; done'`)
		if o.noted("confirmed") {
			t.Errorf("got %+v", o)
		}
		s.want(isAlive("pids"), "")
		s.want(isAlive("earlier"), "alive\nalive\n")
	})
}

func TestStopAtAnyMoment(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("export K=kept")
		for i := range 25 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*20*time.Microsecond)
			c := Command{Text: "export N=1; cat >/dev/null", Dir: "/", Env: map[string]string{"K": "brief"}, Stdin: []byte(strings.Repeat("touch injected\n", i*i))}
			if result, err := s.Run(ctx, c, nil, nil); err == nil && result.End == Lost || err != nil && ctx.Err() == nil {
				t.Fatalf("got %+v, %v", result, err)
			}
			cancel()
			s.want("pwd; echo $K; ls", s.dir+"\nkept\n")
		}
	})
}

// A stop that comes just after a command's variables were put back has that done again.
func TestVariablesCanBePutBackTwice(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("export K=kept E=")
		s.run(Command{Text: `eval "$__ek_undo"`, Env: map[string]string{"K": "brief", "E": "brief", "NEW": "brief"}})
		s.want(`echo "$K,${E-unset},${NEW-unset}"`, "kept,,unset\n")
	})
}

func TestStopRightAfterAForkKeepsFunctions(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").open(t)
	s.sh("f() { echo kept; }")
	for range 10 {
		s.stopWhenReady("echo ready; sleep 100")
		s.want("f", "kept\n")
	}
}

func TestCloseStopsARunningCommand(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").open(t)
	out := buffer{onReady: func() { go s.Close() }}
	if result, err := s.Run(bounded(t), Command{Text: "echo ready; sleep 100"}, &out, nil); err != nil || result.End != Stopped {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestCloseRunsTheExitTrap(t *testing.T) {
	t.Parallel()
	eachShell(t, func(t *testing.T, p place) {
		s := p.open(t)
		s.sh("trap ': >tidied' EXIT")
		check.OK(t, s.Close())
		_, err := os.Stat(s.dir + "/tidied")
		check.OK(t, err)
	})
}

func TestKilledKeeperIsReplaced(t *testing.T) {
	t.Parallel()
	s := here(t, "bash").open(t)
	_, err := s.keeper.ask("")
	check.OK(t, err)
	line := s.keeper.running()
	check.OK(t, line.process.Close())
	<-line.dead
	check.Eventually(t, "the keeper's clean-up", s.channel.broken.Load)
	if o := s.stopWhenReady("echo ready; sleep 100"); o.noted("confirmed") {
		t.Errorf("got %+v", o)
	}
}

// populate starts processes that must end with the session, and some that must not.
func populate(ctx context.Context, s *Shell) error {
	const stubborn = `sh -c 'trap : HUP TERM; echo $$ $PPID >>pids; echo ready; while :; do sleep 1; done'`
	_, err := s.Run(ctx, Command{Text: `echo $$ $PPID >pids
		sleep 100 & echo $! >>pids
		timeout 100 sleep 100 & echo $! >>pids
		setsid sh -c 'echo $$ >>detached; exec sleep 100' >/dev/null 2>&1 &
		(trap '' HUP; exec sh -c 'echo $$ >>detached; exec sleep 100') >/dev/null 2>&1 &
		until [ "$(cat detached | wc -l)" -eq 2 ]; do sleep 0.01; done 2>/dev/null`}, nil, nil)
	for _, start := range []func(*buffer){
		func(out *buffer) { _, err = s.Spawn(ctx, Command{Text: stubborn}, false, out, nil) },
		func(out *buffer) { _, err = s.Spawn(ctx, Command{Text: stubborn}, true, out, nil) },
		func(out *buffer) { go s.Run(ctx, Command{Text: stubborn}, out, nil) }, //nolint:errcheck // the session's end is what is tested
	} {
		if err != nil {
			return err
		}
		started, ready := context.WithCancel(ctx)
		start(&buffer{onReady: ready})
		<-started.Done()
	}
	return ctx.Err()
}

func checkOnlyDetachedSurvive(t *testing.T, m testbed.Machine, dir string) {
	t.Helper()
	if count := len(strings.Fields(m.Sh(t, "cat "+dir+"/pids"))); count != 10 {
		t.Fatalf("%d processes were started", count)
	}
	check.Eventually(t, "the session's processes to end", func() bool { return m.Sh(t, isAlive(dir+"/pids")) == "" })
	if alive := m.Sh(t, isAlive(dir+"/detached")+"; kill $(cat "+dir+"/detached)"); alive != "alive\nalive" {
		t.Errorf("of two detached processes: %q", alive)
	}
}

func TestCloseLeavesOnlyDetachedProcesses(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, m testbed.Machine) {
		s := on(t, m).open(t)
		check.OK(t, populate(bounded(t), s.Shell))
		check.OK(t, s.Close())
		checkOnlyDetachedSurvive(t, m, s.dir)
	})
}

func TestOurDeathLeavesOnlyDetachedProcesses(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, m testbed.Machine) {
		dir := m.TempDir(t)
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), killedSession+"="+m.Target.String()+" "+dir)
		child.Stderr = os.Stderr
		out, err := child.StdoutPipe()
		check.OK(t, err)
		check.OK(t, child.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		_ = child.Process.Kill()
		_ = child.Wait()
		check.OK(t, err)
		checkOnlyDetachedSurvive(t, m, dir)
	})
}

// With this variable set, the test binary opens a session and waits to be killed.
const killedSession = "EXECKIT_TEST_DOOMED_SESSION"

func awaitKill(setting string) error {
	address, dir, _ := strings.Cut(setting, " ")
	target, err := transport.ParseTarget(address)
	if err != nil {
		return err
	}
	t := map[transport.Kind]transport.Transport{
		transport.Local:  local.New(local.Options{}),
		transport.SSH:    ssh.New(target, ssh.Options{}),
		transport.Docker: docker.New(target, docker.Options{}),
	}[target.Kind]
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	defer cancel()
	s, err := Start(ctx, t, Options{Dir: dir})
	if err == nil {
		err = populate(ctx, s)
	}
	if err == nil {
		fmt.Println("ready")
		<-ctx.Done()
	}
	return err
}
