package shell

import (
	"fmt"
	"math"
	"strings"
)

// A short frame carries a command that can neither change the worker nor be affected by an
// earlier change, as is true of most. It needs none of a whole frame's guards, and so is not
// shell text, which bash would read a byte at a time, but data for a loop (loop.sh):
//
//	KIND SIZE NEXT TAG TIMEOUT TEXT GUARD
//
// The loop takes the guard with the next frame's header. So bash gets to run it only if it
// has abandoned the loop, as it does after some errors of its builtins.
const (
	shortHeader = "%c%4d%18d%18d%10.0f"
	loopGuard   = "exit 1\n"

	kindCommand, kindStep, kindQuit = 'c', 's', 'q'
)

// fitsShortFrame reports whether a command of a scope needs none of the guards.
func (f *frame) fitsShortFrame(s scope) bool {
	w := f.worker
	plainWorker := w.bash >= 404 && !w.hasCode && w.options == "" && len(f.jobs) == 0
	plainCommand := f.Dir == "" && len(f.Env) == 0 && len(f.Stdin) == 0 && !f.Errexit && !f.Pipefail && !f.Isolated
	return s <= programs && plainWorker && plainCommand && isCountable(f.Text)
}

// isCountable reports whether `read -N` gets a text whole, in any locale, when given its size in bytes.
func isCountable(text string) bool {
	return text != "" && len(text) < bulkSize && !strings.ContainsFunc(text, func(r rune) bool {
		return r > '~' || r < ' ' && r != '\n' && r != '\t'
	})
}

func (f *frame) shortText() part {
	kind := kindCommand
	if f.step {
		kind = kindStep
	}
	return plain(fmt.Sprintf(shortHeader, kind, len(f.Text), f.next, f.tag, math.Ceil(f.Timeout.Seconds())) + f.Text + loopGuard)
}

// enterLoop returns what must be sent before a short frame, and takes it as sent.
func (w *worker) enterLoop(token string) message {
	if w.looping {
		return nil
	}
	w.looping = true
	return message{plain(fmt.Sprintf("__ek_report=%d;", w.status) + inBulk(assemble(token, loopScript)) + loopGuard)}
}

// leaveLoop is like enterLoop, for shell text.
func (w *worker) leaveLoop() message {
	if !w.looping {
		return nil
	}
	w.looping = false
	return message{plain(fmt.Sprintf(shortHeader, kindQuit, 0, 0, 0, 0.0))}
}
