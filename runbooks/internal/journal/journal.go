// Package journal holds the Worlds that record a run's steps and answer from that
// record, for a resume or a replay.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/runbooks/internal/store"
	"github.com/execkit-go/execkit/runbooks/internal/transcript"
)

// maxShownBytes bounds each string of a stored operation, which is for people only.
const maxShownBytes = 64 << 10

// A Recorder stores changes along with the events that tell of them. The
// operations that it is given are fit for people to see.
type Recorder interface {
	Began(op ops.Op, d store.Durability, changes ...store.Change) error
	Ended(op ops.Op, outcome ops.Outcome, d store.Durability, changes ...store.Change) error
	// Abandoned is for a step that got no outcome.
	Abandoned(op ops.Op, changes ...store.Change)
}

// Sessions is the part of a World that a resume must rebuild.
type Sessions interface {
	// State returns what the step that has just ended changed, or nil.
	State(op ops.Op) json.RawMessage
	// Restore is told of each finished step that is not done again, in the script's order.
	Restore(op ops.Op, outcome ops.Outcome, state json.RawMessage)
}

// NotStarted marks a halt that came after Begin but before any effect.
type NotStarted struct{ Cause error }

func (e NotStarted) Error() string { return e.Cause.Error() }
func (e NotStarted) Unwrap() error { return e.Cause }

// A World answers from the history where it can, and otherwise asks Next and records
// the answer before the script sees it.
type World struct {
	History  *History
	Next     Performer
	Sessions Sessions
	Recorder Recorder
	Effects  ops.Builtins
	InFlight func(step string) Decision
	// Stopping says that Next will refuse every step outside a handler.
	Stopping bool

	open     sync.Map // of *step, by Op.Step
	receipts sync.Map // has the steps in flight that have one
	last     lastCommands
	resumed  sync.Once
}

type step struct {
	shown   ops.Op
	row     store.Step
	receipt string // of a command that outlives its connection
}

// Do implements ops.World.
func (w *World) Do(ctx context.Context, op ops.Op) (outcome ops.Outcome, err error) {
	digest := w.History.digest(op)
	stored, err := w.History.take(ctx, op, digest)
	if err != nil {
		return outcome, err
	}
	found := stored != nil
	if found && stored.Outcome != nil {
		w.History.scrubber.Redact(op.Args) // registers the secrets in them, as it did the first time
		w.Sessions.Restore(op, *stored.Outcome, stored.state)
		return *stored.Outcome, nil
	}

	if err := w.awaitResumed(ctx, op); err != nil {
		return outcome, err
	}
	defer w.last.remove(op)
	s := &step{shown: op}
	s.shown.Args = w.History.scrubber.ShowJSON(op.Args, func(text string) string { return transcript.Clip(text, maxShownBytes) })
	s.shown.Target = transcript.Printable(w.History.scrubber.Show(op.Target))
	s.shown.Item = transcript.Printable(w.History.scrubber.Show(op.Item))
	s.shown.Tolerated = w.History.scrubber.Show(op.Tolerated)
	s.row = store.Step{Step: op.Step, Op: ops.JSON(s.shown), Digest: digest}
	w.open.Store(op.Step, s)
	defer w.open.Delete(op.Step)
	if found {
		s.receipt = stored.Receipt
		outcome, err = w.resolve(ctx, op, s)
	} else {
		outcome, err = w.Next.Do(ctx, op)
	}
	if err != nil {
		var changes []store.Change
		if !found && errors.As(err, new(NotStarted)) {
			changes = append(changes, store.Retract(op.Step))
		}
		w.Recorder.Abandoned(s.shown, changes...)
		return outcome, err
	}
	w.receipts.Delete(op.Step)
	return outcome, w.record(op, s, outcome)
}

// Shown returns an operation in progress as people may see it.
func (w *World) Shown(op ops.Op) ops.Op { return w.step(op).shown }

func (w *World) step(op ops.Op) *step {
	s, _ := w.open.Load(op.Step)
	return s.(*step)
}

// Begin puts a step's intent on the disk, and with it every earlier outcome. That
// is the step's only sync, and a step with no effect needs none.
func (w *World) Begin(op ops.Op, receipt string) error {
	s := w.step(op)
	if w.Effects.Effect(op) == ops.Harmless {
		return w.Recorder.Began(s.shown, store.Queued)
	}
	row, durability := s.row, store.Synced
	if s.receipt = receipt; receipt != "" {
		// This command's receipt takes the place of the last one's, which has ended.
		if last, found := w.last.before(op); found {
			<-last.recorded
		}
		w.last.add(op, false)
		w.receipts.Store(op.Step, nil)
		row.State, durability = ops.JSON(intent{receipt}), store.Logged
	}
	return w.Recorder.Began(s.shown, durability, row)
}

func (w *World) record(op ops.Op, s *step, outcome ops.Outcome) error {
	if op.Spec().Role == ops.Input {
		outcome.Value = w.History.scrubber.HideJSON(outcome.Value)
	}
	s.row.Body = w.History.packBody(op, &outcome)
	s.row.Outcome, s.row.State = ops.JSON(outcome), w.Sessions.State(op)
	// The record of an internal operation need not be waited for: if it is lost, so is all after it.
	// Nor need a command's, which can be collected again until the next one's intent is synced.
	durability := store.Committed
	if op.Spec().Role.Internal() || s.receipt != "" {
		durability = store.Queued
	}
	return w.Recorder.Ended(s.shown, outcome, durability, s.row)
}
