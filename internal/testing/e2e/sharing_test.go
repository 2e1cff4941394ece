package e2e_test

import (
	"database/sql"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/execkit-go/execkit/internal/testing/check"
	"github.com/execkit-go/execkit/internal/testing/testbed"
)

func TestCtrlZNeverStopsARunInsideAWrite(t *testing.T) {
	t.Parallel()
	needProc(t)
	u := newUser(t)
	u.prefix = []string{testbed.Need(t, "perl", "perl"), "-e", "setpgrp; exec @ARGV"} // as a shell starts a job
	// Of all steps, these spend the most of their time in the journal.
	p := u.start("run", "--quiet", u.write("busy.star", "def main():\n    connect().write('begun', 'x')\n    for _ in range(900000):\n        now()\n"))
	defer p.kill()
	p.await("the start", func() bool { return u.read("begun") != "" })
	journal := check.Must(sql.Open("sqlite", u.state+"/journal.db"))
	defer journal.Close()
	steps := func() (n int) {
		_ = journal.QueryRow("SELECT max(rowid) FROM steps").Scan(&n)
		return n
	}
	for range 30 {
		p.signal(syscall.SIGTSTP)
		p.await("the stop", p.stopped)
		_, err := journal.Exec("BEGIN IMMEDIATE; ROLLBACK")
		check.OK(t, err)
		before := steps()
		p.signal(syscall.SIGCONT)
		p.await("another step", func() bool { return steps() > before })
	}
}

func TestAnExportHoldsOneStepAtATime(t *testing.T) {
	t.Parallel()
	needProc(t)
	u := newUser(t)
	u.write("log", strings.Repeat("a line of some ordinary build output\n", 14_000))
	book := u.write("big.star", "def main():\n    s = connect()\n    for _ in range(100):\n        s.exec('cat log', readonly = True)\n")
	export := u.command(t.Context(), "runs", "export", u.run(0, "run", book, "--json", "--quiet").report().ID)
	output := check.Must(export.StdoutPipe())
	check.OK(t, export.Start())
	const size = 50 << 20
	check.Must(io.CopyN(io.Discard, output, size))
	if held := testbed.Memory(export.Process.Pid, "RssAnon"); held > size || held == 0 {
		t.Errorf("it holds %d MiB, for an export of about 70", held>>20)
	}
	check.Must(io.Copy(io.Discard, output))
	check.OK(t, export.Wait())
}

func TestQuickStepsThatSQLiteLacksAreShownAndNotRepeated(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p := u.start("run", u.write("quick.star", `
def main():
    s = connect()
    for i in range(100000):
        if not s.exec("echo %d >>count; test ! -e stop" % i, check = False):
            return i + 1
`))
	defer p.kill()
	ran := func() int { return strings.Count(u.read("count"), "\n") }
	p.await("some steps", func() bool { return ran() > 20 })
	journal := check.Must(sql.Open("sqlite", u.state+"/journal.db?_txlock=immediate&_pragma=busy_timeout(30000)"))
	defer journal.Close()
	// The run goes on in its redo log until that is full, unless the machine is too busy for quick steps.
	lock := check.Must(journal.Begin())
	p.await("the run to be held up", func() bool { before := ran(); time.Sleep(200 * time.Millisecond); return ran() == before })
	p.kill()
	u.write("stop", "")

	const note = "the last steps are not shown"
	id, last := u.runs()[0].ID, fmt.Sprintf("$ echo %d ", ran()-1)
	if shown := u.run(0, "runs", "show", id, "--json").stdout; !strings.Contains(shown, last) && !strings.Contains(shown, note) {
		t.Errorf("it neither shows %q nor says so: %s", last, shown)
	}
	check.OK(t, lock.Rollback())
	if shown := u.run(0, "runs", "show", id, "--json").stdout; !strings.Contains(shown, last) || strings.Contains(shown, note) {
		t.Errorf("want %q in %s", last, shown)
	}
	var want strings.Builder
	for i := range check.Decode[int](t, u.run(0, "resume", id).stdout) {
		fmt.Fprintln(&want, i)
	}
	check.Equal(t, u.read("count"), want.String())
}
