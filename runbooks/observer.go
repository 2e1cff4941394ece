package runbooks

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/execkit-go/execkit/internal/backlog"
	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/phrase"
)

// batchInterval is how long an observer that has caught up lets events gather. Waking it
// for each one slows a run of quick steps.
const batchInterval = 20 * time.Millisecond

// An observer calls [Options.Observe] from a goroutine of its own, so that the run never
// waits for it. A nil observer does nothing. The recorder's lock guards send.
type observer struct {
	runID   string
	queue   *backlog.Queue
	skipped int // events since the last one that the queue took
	closed  chan struct{}
	done    chan struct{} // closed once Observe has had the last event
}

func newObserver(stateDir, runID string, observe func(Event)) *observer {
	if observe == nil {
		return nil
	}
	o := &observer{runID: runID, queue: backlog.New(stateDir), closed: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		err := o.queue.Drain(func(record []byte) error {
			event := decodeEvent(record)
			observe(event)
			if event.Type != EventOutput && o.queue.Empty() { // output could fill the queue's memory meanwhile
				o.pause()
			}
			return nil
		})
		if err != nil {
			observe(o.note(fmt.Sprintf("the remaining events cannot be shown (%v)", err)))
		}
	}()
	return o
}

func (o *observer) pause() {
	select {
	case <-time.After(batchInterval):
	case <-o.closed:
	}
}

// send takes an event of a kind, as JSON or as encodeOutput has it.
func (o *observer) send(kind EventType, record []byte) {
	if o == nil {
		return
	}
	essential := kind == EventApprovalNeeded || kind == EventRunPaused || kind == EventRunEnded
	if o.skipped > 0 {
		note := ops.JSON(o.note("the reader was too far behind, and missed " + phrase.Count(o.skipped, "event")))
		if essential {
			o.queue.Force(note)
		} else if !o.queue.TryPut(note) {
			o.skipped++
			return
		}
		o.skipped = 0
	}
	if essential {
		o.queue.Force(record)
	} else if !o.queue.TryPut(record) {
		o.skipped++
	}
}

func (o *observer) note(problem string) Event {
	return Event{Type: EventNote, Time: eventTime(), Text: problem + "; `execkit runs logs --follow " + o.runID + "` reads them from the journal"}
}

func (o *observer) close() {
	if o != nil {
		o.queue.Close()
		close(o.closed)
	}
}

// encodeOutput puts Text after the JSON, since escaping all of a run's output would be slow.
func encodeOutput(event Event) []byte {
	text := event.Text
	event.Text = ""
	return append(append(slices.Grow(ops.JSON(event), 1+len(text)), '\n'), text...)
}

func decodeEvent(record []byte) Event {
	head, text, _ := bytes.Cut(record, []byte("\n"))
	event := ops.Decode[Event](head)
	event.Text += string(text)
	return event
}
