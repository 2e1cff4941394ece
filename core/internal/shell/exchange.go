package shell

import (
	"io"
	"sync/atomic"
)

// An exchange is one command's claim on a channel's output.
type exchange struct {
	sinks [2]sink
	begun chan struct{}
	done  chan struct{} // closed when both streams have ended

	afterStrays bool // output from between commands was waiting

	// Guarded by the inbox.
	ended  [2]bool
	ending string // what markEnd says of it, once the frame has run to its end
}

// A sink is a caller's writer, which may fail or block.
type sink struct {
	io.Writer
	muted atomic.Bool
	used  atomic.Bool
	err   atomic.Pointer[error]
}

func (s *sink) write(data []byte) {
	if s.Writer == nil || len(data) == 0 || s.muted.Load() {
		return
	}
	s.used.Store(true)
	if _, err := s.Write(data); err != nil {
		failure := err
		s.err.Store(&failure)
		s.muted.Store(true)
	}
}

// mute drops the rest of the command's output.
func (x *exchange) mute() {
	x.sinks[stdout].muted.Store(true)
	x.sinks[stderr].muted.Store(true)
}

func (x *exchange) wrote() bool { return x.sinks[stdout].used.Load() || x.sinks[stderr].used.Load() }
