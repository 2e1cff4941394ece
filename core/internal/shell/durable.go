package shell

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/execkit-go/execkit/transport"
)

// A step is a command that runs to its end though we die or are cut off. It needs a durable
// channel (durable.sh), which copies both streams into a private folder on the target and
// has a watchdog there. The worker notes in that folder when the step begins and how it ends.
// Only the last step of a channel is kept, so its outcome must be safe before the next begins.

// folderPrefix starts the name of each durable channel's folder. The dot keeps it from `rm /tmp/*`.
const folderPrefix = ".execkit-"

// selfEndTimeout is how long a durable channel gets to end before its watchdog is asked to end it.
const selfEndTimeout = 10 * time.Millisecond

// These are causes for which a command's context may end.
var (
	// ErrDetach leaves a step running, for Collect. Any other command is stopped.
	ErrDetach = errors.New("the command was left to run")
	// ErrTimedOut is told apart from other causes in a step's receipt.
	ErrTimedOut = errors.New("timed out")
)

// A Receipt says where a target keeps what became of a step.
type Receipt struct {
	Folder string
	Tag    uint64
}

// KeepsReceipts reports whether the shell was durable when it started. It is not if the
// target has nowhere to write, or lacks a program.
func (s *Shell) KeepsReceipts() bool { return s.keepsReceipts }

// beginStep hands out a frame's receipt, and returns what is left to send of the frame.
// The caller of Run thereby says that it has no more use for earlier receipts.
func (s *Shell) beginStep(f *frame) (rest message, err error) {
	c := s.channel
	if !f.step {
		if f.Begin != nil {
			if err := f.Begin(Receipt{}); err != nil {
				return nil, err
			}
		}
		return s.messageFor(f), nil
	}
	if f.clears = c.received.Load() > staleBytes; f.clears {
		c.received.Store(0)
	}
	// The worker reads shell text, a byte at a time, while Begin waits for a disk.
	text := s.messageFor(f)
	last := len(text) - 1
	if last > 0 {
		c.send(text[:last]...)
	}
	first := !c.hadStep
	c.hadStep = true
	if err := f.Begin(Receipt{c.folder, f.tag}); err != nil {
		c.broken.Store(true) // the worker may have half a frame
		return nil, err
	}
	if first {
		s.keeper.send(fmt.Sprintf("sweep %s %s\n", folderPrefix+s.durable, c.folder))
	}
	return text[last:], nil
}

// leaveStep gives up the channel under a step that may still be running.
func (s *Shell) leaveStep() Result {
	s.channel.unsettled = true
	s.channel.broken.Store(true)
	return Result{End: Lost, ExitCode: -1}
}

// stopRequest returns the line that asks a watchdog to stop a step, of which pids are known
// to be left. It also tells a collector why the step ended.
func stopRequest(tag uint64, cause error, pids []int) string {
	reason := "cancel"
	if errors.Is(cause, ErrTimedOut) {
		reason = "timeout"
	}
	return fmt.Sprintf("s %d %s%s\n", tag, reason, idList(pids))
}

// Adopt makes the state that a collected step left the shell's own. The step's folder is
// ignored if it ran elsewhere.
func (s *Shell) Adopt(changes State, ranElsewhere bool) {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	s.setState(changes.over(s.login), ranElsewhere)
}

// Discard removes the receipts that durable shells of a name have left under t's user, once
// their steps have ended. What it cannot reach expires in time.
func Discard(ctx context.Context, t transport.Transport, name string) {
	k := newKeeper(t, true)
	defer k.close()
	k.discard(ctx, name)
}

func (k *keeper) discard(ctx context.Context, name string) {
	if k.ensure(ctx) == nil {
		_, _ = k.askWithin(answerTimeout, "discard "+folderPrefix+name+"\n") // a step that cannot be stopped would hold it up
	}
}
