package shell

import (
	"fmt"
	"strings"
)

// A worker is what we know of the shell process that runs commands.
type worker struct {
	snapshot
	pid     int
	name    string
	tag     uint64 // of its next command
	bash    int    // its version, such as 502, or 0 for another shell
	hasCode bool   // may hold a function, alias or trap
	looping bool   // reads short frames, and not shell text
	behind  bool   // lacks the changes that a command made in a subshell

	// What the last command left, and __ek_end took away.
	status  int
	options string
}

// modern reports whether the shell has `read -N` and lastpipe.
func (w *worker) modern() bool { return w.bash >= 402 }

// missesFailures reports whether errexit heeds only simple commands, as before bash 4.1.
func (w *worker) missesFailures() bool { return w.bash > 0 && w.bash < 401 }

// keepsExecRedirections reports whether the shell never undoes the redirections
// of a `command eval` whose text ends in `exec`.
func (w *worker) keepsExecRedirections() bool { return w.bash > 0 && w.bash < 501 }

// parseHello reads the payload of markHello.
func parseHello(hello string) (leader int, w *worker, err error) {
	fields := strings.Split(hello, " ")
	if len(fields) < 4 || number(fields[0]) <= 1 || number(fields[1]) <= 1 {
		return 0, nil, fmt.Errorf("the shell's greeting %q is garbled", hello)
	}
	w = &worker{pid: number(fields[1]), hasCode: fields[2] != "", name: fields[3]}
	if len(fields) > 4 {
		major, minor, _ := strings.Cut(fields[4], ".")
		w.bash = number(major)*100 + number(minor)
	}
	return number(fields[0]), w, nil
}

// finish reads the payload of markEnd, and returns the id of the last job that
// was started with &, or 0.
func (w *worker) finish(f *frame, ending string) (job int) {
	status, rest, _ := strings.Cut(ending, " ")
	options, rest, _ := strings.Cut(rest, " ")
	last, _, _ := strings.Cut(rest, " ")
	w.status, w.tag = number(status), f.next
	// A subshell took the options with it. A strict command is a script of its own,
	// whose `set -eux` is not meant for the next.
	if !f.inSubshell() && !f.Errexit {
		w.options = strings.Map(func(option rune) rune {
			if strings.ContainsRune("aeuvx", option) {
				return option
			}
			return -1
		}, options)
	}
	return number(last)
}
