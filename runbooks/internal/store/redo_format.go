package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/execkit-go/execkit/internal/ops"
)

const redoVersion = 1

// A redoLine is stored as a checksum, a space and its JSON.
type redoLine struct {
	Version int         `json:"version"`
	Writes  []redoWrite `json:"writes"`
}

// A redoWrite has at least one event, whose id tells whether SQLite has the write.
type redoWrite struct {
	Steps  []redoStep  `json:"steps,omitempty"`
	Events []redoEvent `json:"events"`
}

type redoStep struct {
	Step    string `json:"step"`
	Op      []byte `json:"op"`
	Digest  []byte `json:"digest"`
	Outcome []byte `json:"outcome,omitempty"`
	State   []byte `json:"state,omitempty"`
	Body    []byte `json:"body,omitempty"`
	HasBody bool   `json:"-"`
}

type redoEvent struct {
	ID   int64  `json:"id"`
	Data []byte `json:"data"`
}

func encodeRedo(writes []redoWrite) []byte {
	text := ops.JSON(redoLine{redoVersion, writes})
	return fmt.Appendf(nil, "%s %s\n", checksum(text), text)
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

// decodeRedo returns the changes in a log that go on from an event. The log ends at a line
// that is not whole, and may end in older lines from before it started over.
func decodeRedo(log []byte, lastEvent int64) (changes []Change, err error) {
	for raw := range bytes.Lines(log) {
		sum, text, _ := bytes.Cut(bytes.TrimSuffix(raw, []byte("\n")), []byte(" "))
		if string(sum) != checksum(text) {
			break
		}
		var line redoLine
		if err := json.Unmarshal(text, &line); err != nil || line.Version != redoVersion {
			return nil, fmt.Errorf("%w: upgrade execkit", ErrNewer)
		}
		for _, w := range line.Writes {
			if len(w.Events) == 0 || w.Events[0].ID != lastEvent+1 {
				continue
			}
			for _, step := range w.Steps {
				changes = append(changes, Step(step))
			}
			for _, event := range w.Events {
				changes, lastEvent = append(changes, Event(event)), event.ID
			}
		}
	}
	return changes, nil
}
