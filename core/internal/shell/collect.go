package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/execkit-go/execkit/transport"
)

// The errors of Collect that say what became of a step.
var (
	ErrNotStarted = errors.New("the command never started, and now never will")
	ErrForgotten  = errors.New("the target has lost its record of the command, as it does at a restart")
)

const (
	// confirmTimeout bounds the wait for a step to end once it was asked to stop.
	confirmTimeout = 15 * time.Second
	// A target keeps at least keptBytes of a stream's start, and tailBytes of its end. The
	// start includes up to about staleBytes from earlier commands.
	keptBytes  = 9 << 20
	tailBytes  = 1 << 20
	staleBytes = 32 << 10
	// exitNoFolder is from collect.sh.
	exitNoFolder = 3
)

// Gap stands in collected output for what the target did not keep.
const Gap = "\n... output that the target did not keep ...\n"

// Collected is what became of a step. Its End is Lost if it may still be running.
type Collected struct {
	Result
	TimedOut bool          // that is why it was Stopped
	Elapsed  time.Duration // to about a second
	Changes  *State        // as Shell.Changes would have it, or nil if the step changed nothing
	Gaps     [2]bool       // whether stdout and stderr hold a Gap
}

// Collect waits for a step of an earlier channel, and writes all of its output, from the
// start. From then on the step cannot begin, if it had not. When ctx ends the step is
// stopped, unless the cause is ErrDetach. t must act as the user that the step ran as.
// An empty write to stdout says that the target was reached.
func Collect(ctx context.Context, t transport.Transport, r Receipt, stdout, stderr io.Writer) (Collected, error) {
	link, cancel := outlast(ctx)
	defer cancel()
	streams := [2]*recording{{out: stdout, receipt: r}, {out: stderr, receipt: r}}
	err := follow(ctx, link, t, r, streams)
	var files record
	if err == nil {
		files, err = fetch(link, t, r)
	}
	if err != nil && link.Err() != nil {
		return Collected{Result: Result{End: Lost, ExitCode: -1}}, nil
	} else if err != nil {
		return Collected{}, err
	}
	collected, err := files.outcome(r)
	if err != nil {
		return Collected{}, err
	}
	for i, stream := range streams {
		if collected.Gaps[i] = stream.finish(files.tails[i], collected.End == Exited); collected.Gaps[i] {
			collected.Notes = append(collected.Notes, fmt.Sprintf(noteGap, [...]string{"stdout", "stderr"}[i]))
		}
	}
	if files.hadJobs() && (streams[0].wrote || streams[1].wrote) {
		collected.Notes = append(collected.Notes, noteMixed)
	}
	return collected, nil
}

// outlast returns a context that ends confirmTimeout after ctx, or with it for ErrDetach.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	link, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), ErrDetach) {
			waitFor(confirmTimeout, link.Done(), nil)
		}
		cancel()
	})
	return link, func() { unhook(); cancel() }
}

// follow runs collect.sh until the step has ended, and asks for a stop when ctx ends.
func follow(ctx, link context.Context, t transport.Transport, r Receipt, streams [2]*recording) error {
	p, err := t.Start(link, transport.Command{Args: []string{"sh", "-c", assemble("", foldersScript, collectScript), "execkit-collect", r.Folder}})
	if err != nil {
		return err
	}
	_, _ = streams[stdout].out.Write(nil)
	defer context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); !errors.Is(cause, ErrDetach) {
			_, _ = io.WriteString(p.Stdin(), stopRequest(r.Tag, cause, nil))
		}
	})()
	switch code, err := consume(link, p, streams[stdout].read, streams[stderr].read); {
	case err != nil:
		return err
	case code == exitNoFolder:
		return ErrForgotten
	case code != 0:
		return fmt.Errorf("reading %s ended with exit code %d: %w", r.Folder, code, transport.ErrLost)
	}
	return nil
}

// consume hands a process's streams to two readers, and closes it once it has ended.
func consume(ctx context.Context, p transport.Process, out, errs func(io.Reader)) (exitCode int, err error) {
	defer p.Close()
	defer context.AfterFunc(ctx, func() { _ = p.Close() })()
	var reading sync.WaitGroup
	reading.Go(func() { out(p.Stdout()) })
	reading.Go(func() { errs(p.Stderr()) })
	reading.Wait()
	return p.Wait(ctx)
}

// A recording picks a step's output from the target's copy of a stream: what follows the
// marker that names its tag.
type recording struct {
	out     io.Writer
	receipt Receipt

	size                int
	begun, wrote, ended bool
	held                []byte // what the tail may hold too
}

func (r *recording) read(file io.Reader) {
	split(file, r.receipt.token(), r.output, func(kind byte, payload []byte) {
		r.size += len(payload)
		next, _, _ := strings.Cut(string(payload), " ")
		switch {
		case (kind == markEnd || kind == markStep) && next == strconv.FormatUint(r.receipt.Tag, 10):
			r.begun = true
		case kind == markEnd, kind == markExit:
			r.ended = r.begun
		}
	})
}

func (r *recording) output(data []byte) {
	r.size += len(data)
	if !r.begun || r.ended {
		return
	}
	if r.wrote = true; r.size > keptBytes-2*tailBytes {
		r.held = append(r.held, data...)
	} else {
		_, _ = r.out.Write(data) // as in Run, a writer's failure is its own affair
	}
}

// finish writes the rest, and reports whether some is missing. The stream of a step that
// was stopped need not have been closed by a marker.
func (r *recording) finish(tail []byte, exited bool) (gap bool) {
	full := r.size > keptBytes-tailBytes
	if !r.ended && full {
		r.held = r.held[:bytes.IndexByte(r.held, '\n')+1] // half a line may hold half a secret
	}
	_, _ = r.out.Write(r.held)
	if r.ended || !full && !exited {
		return false
	}
	_, _ = io.WriteString(r.out, Gap)
	if full {
		// It begins in mid-line, and perhaps with the end of a secret.
		_, tail, _ = bytes.Cut(tail, []byte{'\n'})
		rest := recording{out: r.out, receipt: r.receipt, begun: true}
		rest.read(bytes.NewReader(tail))
	}
	return true
}

func (r Receipt) token() string { return r.Folder[strings.LastIndexByte(r.Folder, '-')+1:] }
