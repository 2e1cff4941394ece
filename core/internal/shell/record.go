package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/execkit-go/execkit/transport"
)

// A record is what the folder of a durable channel says once that has ended. durable.sh
// lists its files.
type record struct {
	step, done string
	reports    map[string]string // by kind
	tails      [2][]byte
}

// fetchScript prints each small file and a separator, and then the end of each stream.
const fetchScript = `cd "$1" || exit 1
for file in step done reportL reportS reportC reportF; do cat "$file" 2>/dev/null; printf '\036%s' "$2"; done
[ ! -e stdout.tail ] || cat stdout.tail || exit
[ ! -e stderr.tail ] || cat stderr.tail >&2`

func fetch(ctx context.Context, t transport.Transport, r Receipt) (record, error) {
	separator := newToken()
	p, err := t.Start(ctx, transport.Command{Args: []string{"sh", "-c", fetchScript, "execkit-collect", r.Folder, separator}})
	if err != nil {
		return record{}, err
	}
	var out, errs []byte
	code, err := consume(ctx, p,
		func(r io.Reader) { out, _ = io.ReadAll(io.LimitReader(r, 4*maxReportBytes)) },
		func(r io.Reader) { errs, _ = io.ReadAll(io.LimitReader(r, tailBytes)) })
	if err != nil {
		return record{}, err
	}
	files := strings.Split(string(out), "\x1e"+separator)
	if code != 0 || len(files) != 7 {
		return record{}, fmt.Errorf("reading %s ended with exit code %d: %w", r.Folder, code, transport.ErrLost)
	}
	return record{
		step: files[0], done: files[1], tails: [2][]byte{[]byte(files[6]), errs},
		reports: map[string]string{reportLogin: files[2], reportState: files[3], reportCarried: files[4], reportFinal: files[5]},
	}, nil
}

// outcome works out what became of a step. That it never started needs proof, since a
// machine that loses power may keep a folder and lose what was last written there.
func (f record) outcome(r Receipt) (Collected, error) {
	tag := strconv.FormatUint(r.Tag, 10)
	lastTag, seconds, _ := strings.Cut(strings.TrimSpace(f.done), " ")
	if last, err := strconv.ParseUint(lastTag, 10, 64); err == nil && seconds != "" && last < r.Tag {
		return Collected{}, ErrNotStarted
	}
	events, ours := strings.CutPrefix(f.step, tag+" ")
	if !ours {
		return Collected{}, ErrForgotten
	}
	c := Collected{Result: Result{End: Lost, ExitCode: -1}, Elapsed: time.Duration(number(seconds)) * time.Second}
	unsaved := false
	for line := range strings.Lines(events) {
		switch event := append(strings.Fields(line), "", ""); {
		case event[0] == "n":
			return Collected{}, ErrNotStarted
		case event[0] == "u":
			unsaved = true
		case event[0] == "s" && event[1] == tag && c.End == Lost:
			c.End, c.TimedOut = Stopped, event[2] == "timeout"
		case event[0] == "e":
			c.End, c.ExitCode, c.TimedOut = Exited, number(event[1]), false
			return f.withState(c, r, unsaved, reportCarried, reportState), nil
		case event[0] == "x":
			if c.End == Lost {
				c.End, c.ExitCode = Exited, number(event[1])
			}
			return f.withState(c, r, unsaved, reportFinal, reportState), nil
		}
	}
	if c.End == Stopped && lastTag == tag {
		return c, nil
	}
	return Collected{}, ErrForgotten
}

// hadJobs reports whether jobs of earlier commands were alive as the step began. They
// follow its tag and its time-out.
func (f record) hadJobs() bool {
	opening, _, _ := strings.Cut(f.step, "\n")
	return len(strings.Fields(opening)) > 2
}

// withState adds the first of two kinds of report that the step made.
func (f record) withState(c Collected, r Receipt, unsaved bool, first, second string) Collected {
	tag := strconv.FormatUint(r.Tag, 10)
	login, now := f.snapshot(reportLogin, "", r), cmp.Or(f.snapshot(first, tag, r), f.snapshot(second, tag, r))
	switch {
	case unsaved || now != nil && login == nil:
		c.Notes = append(c.Notes, noteUnsaved)
	case now != nil:
		c.Changes = new(now.since(login.State))
	case first == reportFinal:
		c.Notes = append(c.Notes, noteRestartedEarlier+lostDefinitions)
	}
	return c
}

func (f record) snapshot(kind, tag string, r Receipt) *snapshot {
	text, ours := strings.CutPrefix(f.reports[kind], tag+"\n")
	text, whole := strings.CutSuffix(text, "\x00")
	if !ours || !whole {
		return nil
	}
	taken, _ := parseSnapshot(text, r.token())
	return taken
}
