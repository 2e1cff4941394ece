package shell

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/execkit-go/execkit/internal/posix"
)

// A frame is the shell text that carries one command to a worker:
//
//	{ \__ek_begin&&{ \command eval 'TEXT' 2>&0 0>&1 1>&0 0</dev/null;\__ek_end "$?" n NEXT;};} 0>&2 2>/dev/null
//
//	__ek;}
//
// The text is data for `command eval`: a plain eval would kill dash on a syntax
// error, `eval || :` would disable errexit, and a function would make `declare`
// local. Descriptor 0 serves as scratch, so that the shell itself saves and
// restores 0 to 2, leaves 3 to 9 to the user, and traces our part to nowhere.
// Backslashes keep aliases out. The blank line is for bash, which misreads the
// line after an unclosed quote, and the last one is explained at __ek_end.
type frame struct {
	Command
	worker    *worker
	tag, next uint64 // of this command, and of the one after it
	snapshot  bool
	jobs      []int // earlier ones, to ask whether any still runs
	inline    bool  // the text needs no eval
	mayAbort  bool  // bash may drop the rest of the line
	step      bool  // it leaves a receipt on the target
	short     bool  // see shortframe.go
	clears    bool  // it first drops earlier output from there

	preamble message // carries a long text or input
}

// Past this many bytes, data goes ahead of the frame, and to bash through __ek_read.
const bulkSize = 2 << 10

// inSubshell reports whether the command runs in a copy of the worker. Only
// bash can run the end of a pipeline, and so a command with input, in itself.
func (f *frame) inSubshell() bool {
	return f.Isolated || len(f.Stdin) > 0 && !f.worker.modern()
}

// message returns the whole frame. A step cannot run until its last part has come.
func (f *frame) message() message {
	body := f.evaluation()
	saves, steps, undo := f.preparation()
	if len(steps) > 0 {
		body = fmt.Sprintf(`if { %s;} 2>&0;then %s;else \__ek_resume %d %s&&\:;fi`,
			strings.Join(steps, "&&"), body, exitNotRun, f.worker.options)
	}
	if len(undo) > 0 {
		body = strings.Join(saves, "") + "__ek_undo=" + posix.Quote(strings.Join(undo, "\n")) + ";" + body
	}
	endArgs := fmt.Sprintf(` "$?" n %d%s`, f.next, idList(f.jobs))
	if f.snapshot {
		endArgs = fmt.Sprintf(` "$?" y %d%s`, f.next, idList(f.jobs))
	}
	begin, opening, closing := `\__ek_begin`, "", "\n"
	if f.step {
		// bash parses a line at a time, so it is left only a brace to wait for.
		begin, opening, closing = f.stepOpening(), "{ ", "}\n\n"
	}
	text := opening + "{ " + begin + "&&{ " + body + `;\__ek_end` + endArgs + ";};" + quietly
	if before, after, inline := strings.Cut(text, inlineText); inline {
		// Only the expansion of a group's redirection sets bash's count of lines for good.
		text = "{ { \\:;} <" + f.numberedFrom(-strings.Count(before, "\n")) + "/dev/null;} 2>/dev/null\n" + before + f.Text + after
	}
	if f.mayAbort {
		closing += `{ \__ek_end_aborted` + endArgs + ";" + quietly
	}
	return append(f.preamble, plain(text), plain(closing+"__ek;}\n"))
}

// quietly closes a group of our own commands.
const quietly = "} 0>&2 2>/dev/null\n"

// stepOpening returns the commands that open a step's frame.
func (f *frame) stepOpening() string {
	begin := `\__ek_begin_step` + f.stepArguments()
	if f.clears {
		return fmt.Sprintf(`\__ek_clear_output %d;%s`, f.tag, begin)
	}
	return begin
}

func (f *frame) stepArguments() string {
	return fmt.Sprintf(" %d %.0f%s", f.tag, math.Ceil(f.Timeout.Seconds()), idList(f.jobs))
}

// inlineText holds the place of an inline text, which has no such byte.
const inlineText = "\x00"

// evaluation returns the part that runs the text.
func (f *frame) evaluation() string {
	resume, options := "", f.worker.options
	if f.Errexit {
		options += "e"
	}
	if options != "" || f.worker.status != 0 {
		resume = fmt.Sprintf(`\__ek_resume %d %s&&\:;`, f.worker.status, options)
	}
	if len(f.Stdin) > 0 {
		return f.fed(f.resumingEval(resume))
	}
	var run string
	if f.worker.keepsExecRedirections() || f.inline {
		run = "{ " + f.resumingEval(resume) + ";}"
	} else {
		run = resume + `\command eval ` + f.numberedFrom(1) + f.textWord(f.Text)
	}
	run += ` 2>&0 0>&1 1>&0 0</dev/null`
	if f.Isolated {
		return "( " + run + " )"
	}
	return run
}

// resumingEval returns an eval that starts where a trace would be seen, and so
// turns tracing on only within its text.
func (f *frame) resumingEval(resume string) string {
	if resume != "" {
		resume = "{ " + resume + "} 2>/dev/null\n"
	}
	if f.inline {
		return "{ " + resume + inlineText + "\n\n}"
	}
	return `\command eval ` + f.numberedFrom(1-strings.Count(resume, "\n")) + f.textWord(resume+f.Text)
}

// fed returns run with the command's input on descriptor 0.
func (f *frame) fed(run string) string {
	feed := `\__ek_feed ` + f.escapedWord("__ek_input", f.Stdin)
	switch {
	case f.Isolated:
		run = "( " + run + " )"
	case f.inSubshell():
		run = `( \__ek_arm C;` + run + ` 7>&2 2>&7 7>&- )`
	default:
		feed = `\command shopt -s lastpipe;` + feed
		run = `{ \command shopt -u lastpipe;` + run + ";}"
	}
	return "{ " + feed + "|" + run + ";} 2>&0 0>&1 1>&0"
}

// numberedFrom returns an empty expansion that has bash number the text's lines from
// first, and not from the session's start. It must be part of the eval itself,
// since bash puts its count back after every command.
func (f *frame) numberedFrom(first int) string {
	if f.worker.bash == 0 {
		return ""
	}
	return fmt.Sprintf("${$:LINENO=%d:0}", first)
}

// preparation returns the commands that save what this command overrides, those
// that override it, and those that put it back.
func (f *frame) preparation() (saves, steps, undo []string) {
	if w := f.worker; w.hasPipefail && !w.pipefail && (f.Pipefail || f.Errexit) {
		undo = append(undo, `\command set +o pipefail`)
		if f.Pipefail {
			steps = append(steps, `\command set -o pipefail`)
		}
	}
	save := func(name string, exported bool) {
		kept := fmt.Sprintf("__ek_%d", len(saves))
		saves = append(saves, fmt.Sprintf(`%s=+${%s+=$%[2]s};`, kept, name))
		restore := fmt.Sprintf(`%s=${%s#+=}`, name, kept)
		if exported {
			restore += `;\command export ` + name
		}
		// A stop may have this run again, once the saved value is gone.
		undo = append(undo, fmt.Sprintf(`case $%[2]s in +*)\command unset -v %[1]s&&case $%[2]s in +=*)%[3]s;esac;esac;%[2]s=`, name, kept, restore))
	}
	if f.Dir != "" {
		undo = append(undo, `\command cd -- `+posix.Quote(f.worker.Dir))
		save("OLDPWD", true)
		steps = append(steps, enter(f.Dir))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Env)) {
		_, exported := f.worker.Exports[name]
		save(name, exported)
		steps = append(steps, `\command export `+name+"="+posix.Quote(f.Env[name]))
	}
	if len(f.preamble) > 0 {
		undo = append(undo, "__ek_text= __ek_input=")
	}
	return saves, steps, undo
}

// textWord returns a word that expands to text.
func (f *frame) textWord(text string) string {
	if !f.worker.modern() || len(text) < bulkSize {
		return posix.Quote(text)
	}
	word := f.escapedWord("__ek_text", []byte(text))
	f.preamble = append(f.preamble, plain("\\command printf -v __ek_text %b "+word+"\n"))
	return word
}

// escapedWord returns a word that expands to data in escaped form.
func (f *frame) escapedWord(variable string, data []byte) string {
	size := escapedSize(data)
	switch {
	case size < bulkSize:
		return "'" + string(appendEscaped(nil, data)) + "'"
	case f.worker.modern():
		f.preamble = append(f.preamble, plain(fmt.Sprintf("\\__ek_read %s %d\n", variable, size)), escaped(data))
	default:
		f.preamble = append(f.preamble, plain(variable+"='"), escaped(data), plain("'\n"))
	}
	return `"$` + variable + `"`
}
