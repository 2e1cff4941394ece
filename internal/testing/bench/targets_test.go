package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/execkit-go/execkit/core"
	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
	"github.com/execkit-go/execkit/transport/local"
)

const ours = "execkit"

// A comparison holds the times of a floor, execkit and any peers, in that order.
type comparison struct {
	work    string
	goal    float64 // the most that execkit should take, as a multiple of the floor
	names   []string
	medians []time.Duration
	remark  string // beside execkit's figure
}

func compare(work string, goal float64, s schedule, candidates ...candidate) comparison {
	c := comparison{work: work, goal: goal, medians: measure(s, candidates...)}
	for _, candidate := range candidates {
		c.names = append(c.names, candidate.name)
	}
	return c
}

func (c comparison) multiple(i int) float64 { return ratio(c.medians[i], c.medians[0]) }

func (c comparison) cells() []string {
	figure := func(i int) string { return fmt.Sprintf("%s, %s", times(c.multiple(i)), duration(c.medians[i])) }
	var peers []string
	for i := 2; i < len(c.names); i++ {
		peers = append(peers, c.names[i]+" "+figure(i))
	}
	goal := fmt.Sprintf("%g×", c.goal)
	if c.multiple(1) > c.goal {
		goal += ", missed"
	}
	floor := c.names[0] + ", " + duration(c.medians[0])
	return []string{c.work, floor, "**" + figure(1) + "**" + c.remark, goal, strings.Join(peers, "; ")}
}

func TestTargets(t *testing.T) {
	table := newTable(t, "Work", "Floor", ours, "Goal", "Peers")
	var all []comparison
	row := func(name string, run func(*testing.T) comparison) {
		table.row(name, func(t *testing.T) []string {
			all = append(all, run(t))
			return all[len(all)-1].cells()
		})
	}
	row("library", throughLibrary)
	row("mcp-local", overMCP)
	row("mcp-ssh", overMCPAndSSH)
	row("output", largeOutput)
	row("runbook", localRunbook)
	row("results", largeResults)
	row("hosts", runbookOnHosts)
	row("same-kex", runbookOnSameKeyExchange)
	files, tree := size(10_000, 20), ""
	for _, first := range []bool{true, false} {
		for _, overSSH := range []bool{false, true} {
			c := checkpointCase{files: files, first: first, overSSH: overSSH}
			row(c.name(), func(sub *testing.T) comparison {
				if tree == "" {
					tree = newTree(t, files, sourceFile)
					ageFiles()
				}
				return c.run(sub, tree)
			})
		}
	}
	if table.publish(userPage) {
		check.WriteFile(t, check.InRepository("docs/images/performance.svg"), chart(all))
	}
}

func throughLibrary(t *testing.T) comparison {
	s, err := core.Open(t.Context(), local.New(local.Options{}), core.Options{})
	check.OK(t, err)
	defer s.Close()
	library := candidate{name: ours, try: func() time.Duration {
		var result core.Result
		took := timed(func() { result, err = s.Exec(t.Context(), noOp) })
		check.OK(t, err)
		check.Equal(t, result.ExitCode, 0)
		return took
	}}
	return compare("`/bin/true` through the Go library", 2, schedule{40, 50}, bareBash(t).shell("bash on pipes", noOp), library)
}

func overMCP(t *testing.T) comparison {
	candidates := []candidate{bareBash(t).shell("bash on pipes", noOp), serve(t).open(object{"target": "local"}).running(noOp)}
	if name := "mcp-server-commands"; installed(t, name) {
		candidates = append(candidates, connect(t, exec.Command(name)).peer(name, "run_command", noOp))
	}
	return compare("`/bin/true` over MCP, local", 2, schedule{40, 50}, candidates...)
}

func overMCPAndSSH(t *testing.T) comparison {
	h := newHost(t)
	candidates := []candidate{h.bash().shell("`ssh host bash`", noOp), serve(t).open(object{"target": h.Target.String()}).running(noOp)}
	if installed(t, "ssh-mcp") {
		candidates = append(candidates, connect(t, h.sshMCP()).peer("ssh-mcp", "run-command", noOp))
	}
	if installed(t, "ssh") {
		candidates = append(candidates, h.controlMaster(noOp))
	}
	return compare("`/bin/true` over MCP and SSH", 2.5, schedule{15, 20}, candidates...)
}

func largeOutput(t *testing.T) comparison {
	lines := size(24_000_000, 1000)
	s := serve(t).open(object{"target": "local"})
	c := compare(fmt.Sprintf("`seq %d` with `tail` 20", lines), 3, schedule{7, 1},
		bareBash(t).shell("piped to `cat`", fmt.Sprintf("seq %d | cat >/dev/null", lines)), counting(s, lines))
	c.remark = ", in " + megabytes(s.peakMemory())
	return c
}

// counting runs seq, and checks what is kept of it.
func counting(s session, lines int) candidate {
	want := fmt.Sprintf("... %d lines elided ...", lines-20)
	for line := lines - 19; line <= lines; line++ {
		want += fmt.Sprint("\n", line)
	}
	return candidate{name: ours, try: func() time.Duration {
		took, stdout := s.tail(fmt.Sprint("seq ", lines))
		check.Equal(s.t, stdout, want)
		return took
	}}
}

func localRunbook(t *testing.T) comparison {
	steps := size(100, 3)
	script := save(t, "steps.sh", stepsScript(steps))
	candidates := []candidate{{name: "a bash script", try: func() time.Duration {
		took, printed := runAll(t, exec.Command("bash", script))
		check.Equal(t, printed, "ok")
		return took
	}}, {name: ours, try: newStepsRun(t, steps, 1, nil).try}}
	if installed(t, "ansible-playbook") {
		candidates = append(candidates, ansible(t, steps, nil))
	}
	return compare(fmt.Sprintf("a %d-step runbook, whole process", steps), 3, schedule{51, 1}, candidates...)
}

// largeResults has each step bring a log into the script, and so into the journal.
func largeResults(t *testing.T) comparison {
	steps, text := size(20, 2), accessLog(size(4_000_000, 10_000))
	log := save(t, "log", text)
	script := save(t, "results.sh", "set -e\n"+strings.Repeat("x=$(cat "+log+")\n", steps)+`[ "${x:0:3}" = 10. ] && echo ok`)
	book := save(t, "results.star", fmt.Sprintf(`
def main():
    s = connect()
    return min([len(s.exec(["cat", %q]).stdout) for _ in range(%d)])
`, log, steps))
	return compare(fmt.Sprintf("%d steps that each return %s", steps, megabytes(int64(len(text)))), 3, schedule{9, 1},
		candidate{name: "`x=$(cat log)` in bash", try: func() time.Duration {
			took, printed := runAll(t, exec.Command("bash", script))
			check.Equal(t, printed, "ok")
			return took
		}},
		candidate{name: ours, try: func() time.Duration {
			took, printed := runAll(t, execkit(t, t.TempDir(), "run", book, "--json"))
			check.Equal(t, check.Decode[struct{ Result int }](t, printed).Result, len(text)-len("\n"))
			return took
		}})
}

func runbookOnHosts(t *testing.T) comparison {
	steps, hosts := size(20, 2), newHosts(t, size(10, 2))
	candidates := onHosts(t, steps, hosts)
	if installed(t, "ansible-playbook") {
		candidates = append(candidates, ansible(t, steps, hosts))
	}
	return compare(fmt.Sprintf("%d steps on %d SSH hosts", steps, len(hosts)), 1.5, schedule{9, 1}, candidates...)
}

// runbookOnSameKeyExchange removes an advantage that execkit has in runbookOnHosts:
// by default, OpenSSH picks a costlier key exchange than Go does.
func runbookOnSameKeyExchange(t *testing.T) comparison {
	hosts := newHosts(t, size(10, 2), testbed.Setting("KexAlgorithms curve25519-sha256"))
	return compare("the same, with `ssh` on execkit's key exchange", 1.5, schedule{9, 1}, onHosts(t, size(20, 2), hosts)...)
}

func onHosts(t *testing.T, steps int, hosts []host) []candidate {
	return []candidate{{name: "`ssh` to each in parallel", try: func() time.Duration {
		var commands []*exec.Cmd
		for _, h := range hosts {
			commands = append(commands, h.ssh(stepsScript(steps)))
		}
		took, printed := runAll(t, commands...)
		check.Equal(t, strings.Count(printed, "ok"), len(hosts))
		return took
	}}, {name: ours, try: newStepsRun(t, steps, len(hosts), hosts).try}}
}
