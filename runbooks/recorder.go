package runbooks

import (
	"slices"
	"sync"
	"time"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/runbooks/internal/store"
	"github.com/execkit-go/execkit/runbooks/internal/vault"
	"github.com/execkit-go/execkit/safety/redact"
)

// A recorder numbers a run's events, and stores each with the changes that it tells of.
type recorder struct {
	writer   *store.Writer
	scrubber *vault.Scrubber
	observer *observer

	mu      sync.Mutex // fixes the order of events and writes, and is not held over a commit
	last    int64
	steps   map[string]*openStep
	targets map[string]bool // those that this execution has stored
}

// An openStep has begun and not ended.
type openStep struct {
	op        ops.Op
	began     time.Time
	output    outputBuffer
	artifacts []store.Artifact
}

func newRecorder(writer *store.Writer, scrubber *vault.Scrubber, observer *observer) *recorder {
	return &recorder{writer: writer, scrubber: scrubber, observer: observer, last: writer.LastEvent, steps: map[string]*openStep{}, targets: map[string]bool{}}
}

func (r *recorder) record(d store.Durability, events []Event, changes ...store.Change) error {
	r.mu.Lock()
	wait := r.queue(d, events, changes...)
	r.mu.Unlock()
	return wait()
}

// emit stores an event without waiting. If that fails, so does the next step.
func (r *recorder) emit(event Event) { _ = r.record(store.Queued, []Event{event}) }

// queue needs r.mu.
func (r *recorder) queue(d store.Durability, events []Event, changes ...store.Change) (wait func() error) {
	for _, sealed := range r.scrubber.TakeSealed() {
		changes = append(changes, store.Sealed(sealed))
	}
	for _, event := range events {
		r.last++
		event.ID, event.Time = r.last, eventTime()
		data := ops.JSON(event)
		changes = append(changes, store.Event{ID: event.ID, Data: data})
		if event.Type == EventStepStarted && event.Target != "" && !r.targets[event.Target] {
			r.targets[event.Target], changes = true, append(changes, store.Target(event.Target))
		}
		if event.Type != EventOutput {
			r.observer.send(event.Type, data)
		}
	}
	return r.writer.Write(d, changes...)
}

func eventTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Began implements journal.Recorder.
func (r *recorder) Began(op ops.Op, d store.Durability, changes ...store.Change) error {
	var events []Event
	r.mu.Lock()
	if r.steps[op.Step] == nil { // a command begins again if its first try never reached the target
		events, r.steps[op.Step] = []Event{stepStarted(op)}, &openStep{op: op, began: time.Now()}
	}
	wait := r.queue(d, events, changes...)
	r.mu.Unlock()
	return wait()
}

// Ended implements journal.Recorder.
func (r *recorder) Ended(op ops.Op, outcome ops.Outcome, d store.Durability, changes ...store.Change) error {
	ended := stepEnded(op, outcome)
	if ended.Title == "" {
		return r.record(d, markEvents(op, outcome), changes...)
	}
	r.mu.Lock()
	var events []Event
	if step := r.steps[op.Step]; step == nil { // it was refused or skipped
		events = []Event{stepStarted(op)}
	} else {
		events, ended.DurationMS = r.close(step), time.Since(step.began).Milliseconds()
		for _, artifact := range step.artifacts {
			kept := eventAt(EventArtifact, op)
			kept.Title, kept.Artifact = artifact.Name, new(Artifact(artifact))
			events, changes = append(events, kept), append(changes, artifact)
		}
	}
	wait := r.queue(d, append(events, ended), changes...)
	r.mu.Unlock()
	return wait()
}

// Abandoned implements journal.Recorder.
func (r *recorder) Abandoned(op ops.Op, changes ...store.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if step := r.steps[op.Step]; step != nil {
		ended := stepEvent(EventStepEnded, op)
		ended.Status, ended.DurationMS = string(Interrupted), time.Since(step.began).Milliseconds()
		r.queue(store.Queued, append(r.close(step), ended), changes...)
	}
}

// close forgets a step, and returns the events for the rest of its output.
func (r *recorder) close(step *openStep) []Event {
	delete(r.steps, step.op.Step)
	return step.events(slices.Concat(step.output.take(), step.output.takeEnd()))
}

// attach has an artifact listed as its step ends.
func (r *recorder) attach(step string, artifact store.Artifact) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps[step].artifacts = append(r.steps[step].artifacts, artifact)
}

func (r *recorder) output(id, stream, text string) {
	piece := outputPiece{stream, redact.Plain(text)}
	r.mu.Lock()
	defer r.mu.Unlock()
	step := r.steps[id]
	if step == nil || text == "" {
		return
	}
	live := step.events([]outputPiece{piece})[0]
	live.Time = eventTime()
	r.observer.send(EventOutput, encodeOutput(live))
	step.output.add(piece, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.steps[id] == step {
			r.queue(store.Queued, step.events(step.output.take()))
		}
	})
}

func (s *openStep) events(pieces []outputPiece) (events []Event) {
	for _, piece := range pieces {
		events = append(events, Event{
			Type: EventOutput, Step: s.op.Step, Branch: ops.BranchOf(s.op.Step), Target: s.op.Target,
			InHandler: s.op.InHandler, Stream: piece.stream, Text: piece.text,
		})
	}
	return events
}
