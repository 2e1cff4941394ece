package shell

import "fmt"

// A short frame carries a command that can neither change the worker nor be affected by an
// earlier change, as is true of most. It leaves out the guards of a whole frame, and so costs
// bash less:
//
//	__ek_begin&&{ command eval 'TEXT' </dev/null;};__ek_end_short "$?" NEXT
//	[ "$__ek_report" ]||exit
//
// The second line ends a worker that has abandoned the first, as bash does after some errors
// of its builtins. A step has an empty line between the two, and cannot run until that has come.

// fitsShortFrame reports whether a command of a scope needs none of the guards.
func (f *frame) fitsShortFrame(s scope) bool {
	w := f.worker
	plainWorker := w.modern() && !w.hasCode && w.options == "" && len(f.jobs) == 0
	plainCommand := f.Dir == "" && len(f.Env) == 0 && len(f.Stdin) == 0 && !f.Errexit && !f.Pipefail && !f.Isolated
	return s <= programs && len(f.Text) < bulkSize && plainWorker && plainCommand
}

func (f *frame) shortMessage() message {
	begin, resume, last := "__ek_begin", "", `[ "$__ek_report" ]||exit`+"\n"
	if f.step {
		begin, last = "__ek_await_step"+f.stepArguments(), "\n"+last
	}
	if f.worker.status != 0 {
		resume = fmt.Sprintf("__ek_resume %d;", f.worker.status)
	}
	text := fmt.Sprintf(`%s&&{ %scommand eval %s </dev/null;};__ek_end_short "$?" %d`+"\n", begin, resume, f.numberedFrom(1)+f.textWord(f.Text), f.next)
	return message{plain(text), plain(last)}
}
