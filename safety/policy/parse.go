package policy

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/execkit-go/execkit/internal/posix"
)

// MaxBytes is the length of the longest command that is judged. A longer one is refused.
const MaxBytes = 256 << 10

const (
	maxDepth = 200
	// maxRead bounds the text read for one command, since each nested shell
	// or wrapper reads its share again.
	maxRead = 8 * MaxBytes
	// maxFrames is more stack than the parser needs for maxDepth levels of anything.
	maxFrames = 50 * maxDepth
	// maxErrors is how many lines that do not parse are stepped over.
	maxErrors = 4
)

var errTooDeep = errors.New("too deep")

func tooLarge(size int) Verdict {
	return pastLimit("size", fmt.Sprintf("the command is %d bytes, over the limit of %d KiB; send large text as stdin or as a file", size, MaxBytes>>10))
}

func tooDeep() Verdict {
	return pastLimit("nesting", fmt.Sprintf("the command's nesting is over the limit of %d deep; split it into simpler commands", maxDepth))
}

// survey finds what a command would do. With nil for known, no variable has a known value.
func survey(s setting, known *values, command string) *findings {
	w := &walker{setting: s, scope: scope{dir: s.place.Dir, dialect: s.place.Shell, values: known}}
	if s.place.Stdin != "" {
		w.stdin.text = new(literal(s.place.Stdin))
	}
	if len(command) > MaxBytes {
		w.limit = tooLarge(len(command))
		return &w.findings
	}
	if strings.Contains(command, "\x00") {
		w.cannotKnow("it holds a NUL byte")
	}
	w.script(command)
	return &w.findings
}

// script surveys shell text. A shell may accept a line that the parser does
// not, so the lines after such a one are surveyed too.
func (w *walker) script(text string) {
	// The parser takes a carriage return for a space and stops at bytes that
	// are not UTF-8. To a shell both are letters.
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\r", carriageReturn)
	outer := w.source
	for range maxErrors {
		if text = w.endComments(text); text == "" || !w.spend(len(text)) {
			break
		}
		statements, err := parse(text)
		if errors.Is(err, errTooDeep) {
			w.limit = tooDeep()
			break
		}
		w.source = text
		for _, statement := range statements {
			w.stmt(statement)
			w.noteFunction(statement)
		}
		if err == nil {
			break
		}
		why, offset := describe(err)
		w.cannotKnow("it does not parse as shell (" + why + ")")
		if len(statements) > 0 {
			offset = max(offset, statements[len(statements)-1].End().Offset())
		}
		_, text, _ = strings.Cut(text[min(int(offset), len(text)):], "\n")
	}
	w.source = outer
}

// spend counts text against maxRead, and reports whether the survey goes on.
func (w *walker) spend(bytes int) bool {
	if w.read += bytes; w.read > maxRead && !w.limit.Limit {
		w.limit = pastLimit("nesting", fmt.Sprintf("the command's nesting of shells and wrappers adds up to over the limit of %d MiB of text; split it into simpler commands", maxRead>>20))
	}
	return !w.limit.Limit
}

func describe(err error) (why string, offset uint) {
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
		offset = parseErr.Pos.Offset()
	} else if langErr, ok := errors.AsType[syntax.LangError](err); ok {
		offset = langErr.Pos.Offset()
	}
	if why = err.Error(); len(why) > 300 {
		why = fmt.Sprintf("at byte %d", offset)
	}
	return why, offset
}

// parse returns the statements before the first error. They are collected
// first because a here-document is filled in after its statement is yielded.
func parse(text string, options ...syntax.ParserOption) (statements []*syntax.Stmt, failure error) {
	if statement := plainCall(text); statement != nil {
		return []*syntax.Stmt{statement}, nil
	}
	source := &shallowReader{}
	source.Reset(text)
	for statement, err := range syntax.NewParser(options...).StmtsSeq(source) {
		if failure = err; err == nil {
			statements = append(statements, statement)
		}
	}
	if source.tooDeep {
		return nil, errTooDeep
	}
	return statements, failure
}

// plainCall returns what the parser would for a command of plain words, or nil for any other.
// A step is judged several times, and a parser costs more than all the rest of that.
func plainCall(text string) *syntax.Stmt {
	const clauses set = "declare export let local nameref readonly typeset"
	args := posix.Split(text)
	if args == nil || clauses.has(args[0]) {
		return nil
	}
	at := func(offset int) syntax.Pos { return syntax.NewPos(uint(offset), 1, uint(offset)+1) }
	call, offset := new(syntax.CallExpr), 0
	for _, arg := range args {
		literal := &syntax.Lit{ValuePos: at(offset), ValueEnd: at(offset + len(arg)), Value: arg}
		call.Args, offset = append(call.Args, &syntax.Word{Parts: []syntax.WordPart{literal}}), offset+len(arg)+1
	}
	return &syntax.Stmt{Cmd: call, Position: at(0)}
}

// A shallowReader fails once the stack that reads from it is too deep. The
// parser recurses without bound but reads a kilobyte at a time, so this stops
// it long before an overflow, with no second opinion on what is nesting and
// what is quoted text.
type shallowReader struct {
	strings.Reader
	tooDeep bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.Len() > 0 && int64(r.Len()) < r.Size() && runtime.Callers(maxFrames, frame[:]) > 0 {
		r.tooDeep = true
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}
