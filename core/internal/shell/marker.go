package shell

import (
	"bytes"
	"io"
)

// A marker is "\x1e", the channel's token, a kind, a payload and a NUL.
const (
	markReady   = 'r' // a job's wrapper awaits its script: its terminal's name, if any
	markHello   = 'h' // a shell has started: its parent's id, its own, and what it is
	markFolder  = 'f' // the channel is durable: its process group and its folder
	markStep    = 's' // a step may follow, and the output before it was dropped from the folder: its tag
	markRefused = 'n' // the step will not run
	markBegin   = 'b' // a command that is no step is about to run
	markEnd     = 'e' // it is over: the next one's tag, and on stderr its exit code, options and last background job
	markExiting = 'd' // a shell is past its last command: the kind of report that will follow
	markExit    = 'x' // the shell has exited: its exit code, and the tag of the last step that it noted
	markOpen    = '(' // a report starts
	markPiece   = 'p' // part of a report
	markQuoted  = 'q' // part of a report, as a shell word
	markClose   = ')' // the report is whole: its kind
	markerSize  = 2 << 10
)

// The kinds of report.
const (
	reportLogin   = "L" // the state before anything was laid over it
	reportState   = "S" // the state after a command
	reportCarried = "C" // the state of the subshell that ran a command
	reportFinal   = "F" // the state of a dying worker
)

// An idle stream keeps a small buffer, and a busy one gets a large one.
const (
	idleBuffer = 2 * markerSize
	busyBuffer = 64 << 10
)

// split reads a stream to its end, and parts output from markers. The slices
// that it hands out are valid during the call only.
func split(r io.Reader, token string, output func([]byte), marker func(kind byte, payload []byte)) {
	prefix := []byte("\x1e" + token)
	small := make([]byte, idleBuffer)
	buffer, held := small, 0
	for {
		n, err := r.Read(buffer[held:])
		data := buffer[:held+n]
		if len(data) == len(small) && len(buffer) == len(small) {
			buffer = make([]byte, busyBuffer)
		}
		for {
			before, body, rest := cutMarker(data, prefix)
			if len(before) > 0 {
				output(before)
			}
			if data = rest; body == nil {
				break
			}
			marker(body[0], body[1:])
			if len(data) == 0 {
				buffer = small
			}
		}
		if err != nil {
			// Half a marker may hold half a secret, so only what comes before the kind is output.
			if len(data) > 0 && len(data) <= len(prefix) {
				output(data)
			}
			return
		}
		held = copy(buffer, data)
	}
}

// cutMarker cuts data around its first marker. If there is none, body is nil
// and rest is the end of data that may yet become one.
func cutMarker(data, prefix []byte) (before, body, rest []byte) {
	for from := 0; ; {
		i := bytes.Index(data[from:], prefix)
		if i < 0 {
			break
		}
		start := from + i
		after := data[start+len(prefix):]
		end := bytes.IndexByte(after[:min(len(after), markerSize)], 0)
		if end > 0 {
			return data[:start], after[:end], after[end+1:]
		}
		if end < 0 && len(after) < markerSize {
			return data[:start], nil, data[start:]
		}
		from = start + 1
	}
	tail := max(0, len(data)-len(prefix))
	if i := bytes.LastIndexByte(data[tail:], prefix[0]); i >= 0 && bytes.HasPrefix(prefix, data[tail+i:]) {
		return data[:tail+i], nil, data[tail+i:]
	}
	return data, nil, nil
}
