package e2e_test

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
)

var soakCommands = flag.Int("soak", 1500, "commands in the soak, with a time-out and an open and close for each 100; the long form is 100000")

// A soak is one server with a session on each transport.
type soak struct {
	*agent
	hosts    []*host
	sessions []session
}

func newSoak(t *testing.T) soak {
	u := newUser(t)
	var k soak
	for _, kind := range kinds {
		k.hosts = append(k.hosts, u.host(kind))
	}
	k.agent = u.agent()
	for _, h := range k.hosts {
		k.sessions = append(k.sessions, k.open(h.url))
	}
	return k
}

// work does rounds of 100 commands, a time-out, and an open and close.
func (k soak) work(rounds int) {
	var all sync.WaitGroup
	for i, s := range k.sessions {
		all.Go(func() {
			for round := i; round < rounds && !k.t.Failed(); round += len(k.sessions) {
				s.sh(fmt.Sprint("export ROUND=", round))
				check.Equal(k.t, s.exec("sleep 600 | cat", args{"timeout_secs": 0.05}).Status, "timed_out", "a time-out")
				for n := range 98 {
					check.Equal(k.t, s.sh(fmt.Sprint("echo $ROUND ", n)), fmt.Sprint(round, n), "an answer")
				}
				brief := k.open(k.hosts[i].url)
				brief.sh("sleep 600 &")
				k.call("session_destroy", brief.with())
			}
		})
	}
	all.Wait()
}

type usage struct{ descriptors, processes int }

func (k soak) usage() (u usage) {
	u.descriptors = testbed.Descriptors(k.server.Process.Pid)
	for _, h := range k.hosts {
		u.processes += len(h.processes())
	}
	for _, stat := range procFiles("stat") { // a zombie has no environment, so it is found by its parent
		if strings.Contains(stat, fmt.Sprintf(") Z %d ", k.server.Process.Pid)) {
			u.processes++
		}
	}
	return u
}

// steadyUsage returns the usage once what was ending has ended.
func (k soak) steadyUsage() usage {
	u, since := k.usage(), time.Now()
	check.Eventually(k.t, "a steady count", func() bool {
		if now := k.usage(); now != u {
			u, since = now, time.Now()
		}
		return time.Since(since) > time.Second
	})
	return u
}

// goroutines ends the server, and counts the goroutines in its stack dump, except the runtime's.
func (k soak) goroutines() (count int) {
	check.OK(k.t, k.server.Process.Signal(syscall.SIGQUIT))
	_ = k.client.Wait()
	_ = k.client.Close()
	for stack := range strings.SplitSeq(k.stderr.String(), "\n\n") {
		if strings.Contains(stack, "\ncreated by ") && !strings.Contains(stack, "\ncreated by runtime.") {
			count++
		}
	}
	return count
}

// The long form: go test ./internal/testing/e2e -run Soak -v -soak 100000 -timeout 1h
func TestSoak(t *testing.T) {
	t.Parallel()
	rounds := *soakCommands / 100

	// Goroutines can be counted only once, so a second server shows how many a fresh one has.
	fresh := newSoak(t)
	fresh.work(len(kinds))
	fresh.steadyUsage()
	fewest := fresh.goroutines()

	// A session remembers about a thousand commands, and memory grows until it has had them.
	k := newSoak(t)
	k.work(12 * len(kinds))
	early, earlyKiB, began := k.steadyUsage(), k.memory("RssAnon")/kib, time.Now()
	k.work(rounds)
	late, lateKiB, goroutines := k.steadyUsage(), k.memory("RssAnon")/kib, k.goroutines()
	t.Logf("%d commands, %d time-outs and %[2]d opens and closes in %v", rounds*100, rounds, time.Since(began).Round(time.Second))
	t.Logf("before and after: %d and %d KiB, %+v and %+v; %d goroutines, and %d in a fresh server",
		earlyKiB, lateKiB, early, late, goroutines, fewest)

	if late.descriptors > early.descriptors || late.processes > early.processes || goroutines > fewest || fewest == 0 || early.descriptors == 0 {
		t.Error("descriptors, processes or goroutines grew")
	}
	if lateKiB > earlyKiB+12*kib { // room for the collector's swing; 125 bytes a command in the long form
		t.Error("memory grew")
	}
}
