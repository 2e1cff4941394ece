package runbooks

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/runbooks/internal/store"
	"github.com/execkit-go/execkit/runbooks/internal/transcript"
	"github.com/execkit-go/execkit/safety/redact"
)

// An EventType says what happened. More may be added, so ignore those that you do not know.
type EventType string

// The types of event, with the fields that are particular to each.
const (
	EventRunStarted      EventType = "run_started"      // Title is the runbook's name, and Text its file's
	EventRunResumed      EventType = "run_resumed"      // the same
	EventStepStarted     EventType = "step_started"     // Details; again if the step is repeated after a crash
	EventOutput          EventType = "output"           // Stream, Text
	EventStepEnded       EventType = "step_ended"       // Status, DurationMS, ExitCode, Error; Text is a dry run's diff or a command's notes
	EventPrint           EventType = "print"            // Text
	EventNote            EventType = "note"             // Text: something that a person should know
	EventApprovalNeeded  EventType = "approval_needed"  // Title is the question, Details as in a Question, and Text a rule's reason
	EventApprovalDecided EventType = "approval_decided" // Status is approved or rejected, and Text by whom
	EventArtifact        EventType = "artifact"         // Artifact
	EventBranchStarted   EventType = "branch_started"   // Title is the item
	EventBranchEnded     EventType = "branch_ended"     // Status, Error
	EventHandlerStarted  EventType = "handler_started"  // Kind is on_failure or on_exit, and Pos where it was registered
	EventHandlerEnded    EventType = "handler_ended"    // the same, and Status, Error
	EventRunPaused       EventType = "run_paused"       // Status is needs_approval or interrupted; Error, with its Kind and Target
	EventRunEnded        EventType = "run_ended"        // Status, DurationMS, Error; always the last
)

// An Event is one thing that happened in a run. Its text holds no secret and no
// terminal escape.
type Event struct {
	// ID counts a run's events from 1, with no gaps.
	ID   int64     `json:"id"`
	Type EventType `json:"type"`
	Time time.Time `json:"time"`

	// Step is the step's number. That of a step in a branch of parallel is Branch,
	// a dot and a count.
	Step   string `json:"step,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Item is the branch's item as people know it, after those of the branches around it, as "eu / web1".
	Item string `json:"item,omitempty"`
	// Kind is the operation, such as "exec" or "write".
	Kind   string `json:"kind,omitempty"`
	Target string `json:"target,omitempty"`
	// Title is a command's text, or a phrase such as "write app.conf".
	Title string `json:"title,omitempty"`
	// Details has lines that say what else a command is given: its folder, variables and input.
	Details string `json:"details,omitempty"`
	// Pos is the line that asked, as "deploy.star:12". If that is in @std, Call is the function that the runbook called.
	Pos       string `json:"pos,omitempty"`
	Call      string `json:"call,omitempty"`
	InHandler bool   `json:"in_handler,omitempty"`

	// Stream is "stdout" or "stderr".
	Stream string `json:"stream,omitempty"`
	Text   string `json:"text,omitempty"`

	// Status, for a step, is ok, changed, unchanged, failed, timed_out, unknown,
	// cancelled, interrupted, skipped or unverified.
	Status     string    `json:"status,omitempty"`
	DurationMS int64     `json:"duration_ms,omitempty"`
	ExitCode   *int      `json:"exit_code,omitempty"`
	Error      string    `json:"error,omitempty"`
	Artifact   *Artifact `json:"artifact,omitempty"`
	// ReadOnly and Unchecked say that a command that has ended had readonly = True or check = False.
	ReadOnly  bool `json:"readonly,omitempty"`
	Unchecked bool `json:"unchecked,omitempty"`
}

// Events yields the events that a run has stored so far, after the one with the id
// after; 0 is the beginning. An error is the last thing yielded.
func (e *Engine) Events(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return e.events(ctx, id, after, e.feeds.Stored)
}

// Follow is like Events, but goes on until the run ends, through any wait for
// approval. It loses and repeats nothing, and however slowly it is read the run is
// not held up. If the run is or becomes interrupted it ends with ErrInterrupted.
func (e *Engine) Follow(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return e.events(ctx, id, after, e.feeds.Follow)
}

func (e *Engine) events(ctx context.Context, id string, after int64, read func(context.Context, store.Run, int64, func(Event) bool) error) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		row, err := e.find(ctx, id)
		if err == nil {
			err = read(ctx, row, max(0, after), func(event Event) bool { return yield(event, nil) })
		}
		if err != nil {
			yield(Event{}, err)
		}
	}
}

func eventAt(kind EventType, op ops.Op) Event {
	return Event{
		Type: kind, Step: op.Step, Branch: ops.BranchOf(op.Step), Item: op.Item, Kind: op.Kind, Target: op.Target,
		Pos: op.Pos, Call: op.Call, InHandler: op.InHandler,
	}
}

func stepEvent(kind EventType, op ops.Op) Event {
	event := eventAt(kind, op)
	event.Title = transcript.Printable(op.Title())
	return event
}

func stepStarted(op ops.Op) Event {
	event := stepEvent(EventStepStarted, op)
	event.Details = transcript.StepInput(op)
	return event
}

func stepEnded(op ops.Op, outcome ops.Outcome) Event {
	event := stepEvent(EventStepEnded, op)
	status, result := transcript.StepEnding(op, outcome)
	event.Status = status
	if op.Kind == ops.KindExec {
		request := ops.Decode[ops.Exec](op.Args)
		event.ReadOnly, event.Unchecked = request.ReadOnly, request.Unchecked
	}
	switch {
	case outcome.Error != nil:
		event.Error = outcome.Error.Message
	case op.Kind == ops.KindExec && outcome.Value != nil:
		if result.Status != ops.Unknown {
			event.ExitCode = new(result.ExitCode)
		}
		for _, note := range withoutRoutine(result.Notes) {
			event.Text += note + "\n"
		}
	case outcome.Skipped:
		event.Text = transcript.Clip(ops.Decode[ops.Changed](outcome.Value).Diff, maxOutputStart)
	}
	event.Text, event.Error = readable(event.Text), readable(event.Error)
	return event
}

// markEvents returns the events for an operation that is not a step.
func markEvents(op ops.Op, outcome ops.Outcome) []Event {
	event := eventAt("", op)
	switch {
	case outcome.Error != nil:
		return nil
	case op.Kind == ops.KindPrint:
		event.Type, event.Text = EventPrint, string(ops.Decode[ops.Text](op.Args))
	case op.Kind == ops.KindBranch && ops.Decode[bool](outcome.Value):
		event.Type, event.Title = EventBranchStarted, ops.Decode[ops.Branch](op.Args).Label
	case op.Kind == ops.KindBranchEnded:
		branch := ops.Decode[ops.Branch](op.Args)
		event.Type, event.Title, event.Error = EventBranchEnded, branch.Label, cmp.Or(branch.Error, op.Tolerated)
		event.Status = okUnless(event.Error)
	case op.Kind == ops.KindHandler, op.Kind == ops.KindHandlerEnded:
		handler := ops.Decode[ops.Handler](op.Args)
		event.Type, event.Kind, event.Title, event.Pos = EventHandlerStarted, "on_exit", transcript.HandlerTitle(handler), handler.Registered
		if handler.OnFailure {
			event.Kind = "on_failure"
		}
		if op.Kind == ops.KindHandlerEnded {
			event.Type, event.Error, event.Status = EventHandlerEnded, handler.Error, okUnless(handler.Error)
		}
	case op.Kind == ops.KindRegistered && outcome.Skipped:
		event.Type, event.Text = EventNote, "registers "+transcript.HandlerTitle(ops.Decode[ops.Handler](op.Args))
	default:
		return nil
	}
	event.Title, event.Text, event.Error = readable(event.Title), readable(event.Text), readable(event.Error)
	return []Event{event}
}

func okUnless(failure string) string {
	if failure != "" {
		return transcript.Failed
	}
	return transcript.OK
}

func readable(text string) string { return transcript.Printable(redact.Plain(text)) }
