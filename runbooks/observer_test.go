package runbooks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/testing/check"
)

func TestAnObserverIsToldWhatItMissed(t *testing.T) {
	const sent = 20
	release := make(chan struct{})
	var outputs, missed int
	var last Event
	// With nowhere to write, the backlog is full as soon as its memory is.
	o := newObserver(filepath.Join(os.DevNull, "state"), "exec_1", func(e Event) {
		<-release
		switch last = e; e.Type {
		case EventOutput:
			outputs++
		case EventNote:
			var count int
			check.Must(fmt.Sscanf(e.Text, "the reader was too far behind, and missed %d", &count))
			missed += count
		}
	})
	for range sent {
		o.send(EventOutput, encodeOutput(Event{Type: EventOutput, Text: strings.Repeat("x", 1<<20)}))
	}
	o.send(EventRunEnded, ops.JSON(Event{Type: EventRunEnded}))
	o.close()
	close(release)
	<-o.done
	if missed == 0 || outputs+missed != sent || last.Type != EventRunEnded {
		t.Errorf("of %d events, %d came and %d were said to be missed; the last was %s", sent, outputs, missed, last.Type)
	}
}
