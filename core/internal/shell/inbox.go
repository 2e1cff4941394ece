package shell

import (
	"io"
	"strings"
	"sync"
)

const (
	maxStrayBytes  = 16 << 10 // bytes kept of each stream between commands
	maxReportBytes = 64 << 20
)

// An inbox sorts what arrives on a channel.
type inbox struct {
	terminal bool // everything arrives on stdout
	ready    chan struct{}

	mu       sync.Mutex
	current  *exchange
	hello    string
	device   string        // the name of a job's terminal
	durable  string        // the payload of markFolder
	gone     chan struct{} // closed when both streams have told of the shell's exit
	exited   [2]bool
	exiting  chan struct{} // closed when the shell has run its last command
	code     int           // the shell's exit code
	noted    string        // the tag of the last step that it noted, if that is known
	refused  bool          // it exited rather than begin a step
	stray    [2][]byte     // the end of what came between commands
	overflow bool          // more came than was kept
	report   []byte
	reports  map[string]string // by kind
}

func newInbox(terminal bool) *inbox {
	in := &inbox{terminal: terminal, ready: make(chan struct{}), reports: map[string]string{}}
	in.renew()
	return in
}

// expect directs output to two writers until a command or the shell ends.
func (in *inbox) expect(out, errs io.Writer) *exchange {
	x := &exchange{begun: make(chan struct{}), done: make(chan struct{})}
	x.sinks[stdout].Writer, x.sinks[stderr].Writer = out, errs
	in.mu.Lock()
	defer in.mu.Unlock()
	in.current, x.afterStrays = x, len(in.stray[stdout])+len(in.stray[stderr]) > 0
	for stream, exited := range in.exited {
		if exited {
			in.end(stream)
		}
	}
	return x
}

// sinkOf returns where a stream goes now, if anywhere, and what it is owed from
// between commands.
func (in *inbox) sinkOf(stream int) (*sink, []byte) {
	x := in.current
	if x == nil || x.ended[stream] {
		return nil, nil
	}
	stray := in.stray[stream]
	in.stray[stream] = nil
	return &x.sinks[stream], stray
}

func (in *inbox) output(stream int, data []byte) {
	in.mu.Lock()
	sink, stray := in.sinkOf(stream)
	if sink == nil {
		kept := append(in.stray[stream], data...)
		if excess := len(kept) - maxStrayBytes; excess > 0 {
			kept, in.overflow = kept[:copy(kept, kept[excess:])], true
		}
		in.stray[stream] = kept
	}
	in.mu.Unlock()
	if sink != nil {
		sink.write(stray)
		sink.write(data)
	}
}

func (in *inbox) marker(stream int, kind byte, payload []byte) {
	if kind == markEnd || kind == markExit {
		in.output(stream, nil)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	switch x := in.current; kind {
	case markReady:
		in.device = string(payload)
		signal(in.ready)
	case markHello:
		in.hello = string(payload)
	case markFolder:
		in.durable = string(payload)
	case markExiting:
		if string(payload) == reportFinal {
			signal(in.exiting)
		}
	case markBegin:
		if x != nil {
			signal(x.begun)
		}
	case markRefused:
		in.refused = true
	case markEnd:
		if x != nil && stream == stderr && !x.ended[stderr] {
			_, x.ending, _ = strings.Cut(string(payload), " ")
		}
		in.end(stream)
	case markExit:
		code, noted, _ := strings.Cut(string(payload), " ")
		in.code, in.noted = number(code), noted
		in.exit(stream)
		if in.terminal {
			in.exit(stderr)
		}
	case markOpen:
		in.report = nil
	case markQuoted:
		words, _, _ := cutLine(string(payload) + "\n")
		payload = []byte(strings.Join(words, " "))
		fallthrough
	case markPiece:
		if len(in.report) < maxReportBytes {
			in.report = append(in.report, payload...)
		}
	case markClose:
		if len(in.report) < maxReportBytes && len(payload) == 1 {
			in.reports[string(payload)] = string(in.report)
		}
		in.report = nil
	}
}

func (in *inbox) exit(stream int) {
	if in.exited[stream] = true; in.exited == [2]bool{true, true} {
		signal(in.gone)
		signal(in.exiting)
	}
	in.end(stream)
}

func (in *inbox) end(stream int) {
	if x := in.current; x != nil {
		if x.ended[stream] = true; x.ended == [2]bool{true, true} {
			close(x.done)
			in.current = nil
		}
	}
}

// renew prepares for the next shell on the channel.
func (in *inbox) renew() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.exiting, in.gone = make(chan struct{}), make(chan struct{})
	in.exited, in.hello, in.refused = [2]bool{}, "", false
	clear(in.reports)
}

// takeReport returns the latest report of a kind, once.
func (in *inbox) takeReport(kind string) (string, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	text, ok := in.reports[kind]
	delete(in.reports, kind)
	return text, ok
}

// takeOverflow reports, once, that output from between commands was dropped.
// It is final only after expect.
func (in *inbox) takeOverflow() (dropped bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	dropped, in.overflow = in.overflow, false
	return dropped
}

// locked reads a field that the inbox guards.
func locked[T any](in *inbox, field *T) T {
	in.mu.Lock()
	defer in.mu.Unlock()
	return *field
}
