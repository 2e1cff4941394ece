package transcript

import (
	"fmt"
	"strings"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/phrase"
	"github.com/execkit-go/execkit/internal/textfile"
)

// How much of a step's text a transcript shows.
const (
	maxOutputLines = 40
	maxDiffLines   = 400
)

// IsLibraryScript reports whether pos is in the one file from which @std runs its
// scripts, which no runbook can load. Their first line names them, and the rest
// would tie every golden file to one version of the library.
func IsLibraryScript(pos string) bool { return strings.HasPrefix(pos, "@std/_shell.star:") }

func (w *Writer) step(depth int, e Entry) {
	title := e.Op.Title()
	if title == "" {
		return
	}
	if name := w.names[strings.TrimPrefix(title, e.Op.Kind+" ")]; name != "" && (e.Op.Kind == ops.KindRestore || e.Op.Kind == ops.KindDiff) {
		title = e.Op.Kind + " " + name
	}
	if e.Op.Kind == ops.KindExec {
		title = "$ " + textfile.Dedent(title)
	}
	if e.Op.Target != "" {
		title = "[" + e.Op.Target + "] " + title
	}
	first, rest, multiline := strings.Cut(strings.TrimRight(title, "\n"), "\n")
	w.write(depth, "", first+w.summary(e))
	if multiline && !IsLibraryScript(e.Op.Pos) {
		w.write(depth+1, "> ", rest)
	}
	if input := StepInput(e.Op); input != "" {
		w.write(depth+1, "", input)
	}
	switch {
	case e.Outcome == nil && w.Live:
		w.write(depth+1, "", "running")
	case e.Outcome == nil:
		w.write(depth+1, "", "in flight: its outcome is not known")
	case e.Outcome.Error != nil:
		w.write(depth+1, "", fmt.Sprintf("error (%s): %s", e.Outcome.Error.Kind, e.Outcome.Error.Message))
	case e.Op.Kind == ops.KindExec:
		w.command(depth+1, e)
	case e.Op.ReportsChange():
		w.writeLines(depth+1, "", excerpt(ops.Decode[ops.Changed](e.Outcome.Value).Diff, maxDiffLines))
	}
}

// summary is the part of an outcome that fits at the end of the step's line.
func (w *Writer) summary(e Entry) string {
	if e.Outcome == nil || e.Outcome.Error != nil || e.Op.Kind == ops.KindExec {
		return ""
	}
	status, _ := StepEnding(e.Op, *e.Outcome)
	value := e.Outcome.Value
	switch {
	case status == Skipped && e.Op.ReportsChange():
		return ": would change"
	case status == Skipped && e.Op.Kind == ops.KindConnect:
		return ": would create the workspace"
	case status != OK:
		return ": " + status
	case e.Op.Kind == ops.KindExists && ops.Decode[bool](value):
		return ": yes"
	case e.Op.Kind == ops.KindExists:
		return ": no"
	case e.Op.Kind == ops.KindCheckpoint:
		return ": " + w.names[ops.Decode[string](value)]
	case e.Op.Kind == ops.KindRestore:
		return ": " + phrase.Count(ops.Decode[ops.Restored](value).FilesChanged, "file") + " changed"
	case e.Op.Kind == ops.KindDiff:
		return ": " + phrase.Count(len(ops.Decode[ops.Diff](value).Files), "file") + " changed"
	case e.Op.Kind == ops.KindApprove:
		return " (approved)"
	}
	return ""
}

func (w *Writer) command(depth int, e Entry) {
	status, result := StepEnding(e.Op, *e.Outcome)
	if !e.Excerpted {
		result.Stdout.Text = Excerpt(result.Stdout.Text)
	}
	w.writeLines(depth, "| ", result.Stdout.Text)
	w.writeLines(depth, "! ", Excerpt(result.Stderr.Text))
	switch status {
	case OK:
	case Failed:
		w.write(depth, "", fmt.Sprintf("exit %d", result.ExitCode))
	case Unverified:
		w.write(depth, "", fmt.Sprintf("unverified: exit %d, after steps that were skipped", result.ExitCode))
	case ops.Unknown:
		w.write(depth, "", "the connection was lost: its outcome is not known")
	default:
		w.write(depth, "", strings.ReplaceAll(status, "_", " "))
	}
}

// writeLines writes an excerpt.
func (w *Writer) writeLines(depth int, mark, lines string) {
	for line := range strings.Lines(lines) {
		w.write(depth, mark, strings.TrimSuffix(line, "\n"))
	}
}

// Excerpt returns as much of a command's output as a transcript shows. Each line ends in a newline.
func Excerpt(output string) string { return excerpt(Separated(output), maxOutputLines) }

func excerpt(text string, limit int) string {
	if text == "" {
		return ""
	}
	var lines strings.Builder
	for line := range strings.SplitSeq(ends(strings.TrimSuffix(text, "\n"), limit), "\n") {
		lines.WriteString(ops.ClipLine(line) + "\n")
	}
	return lines.String()
}

// ends keeps the first and last lines of text.
func ends(text string, limit int) string {
	extra := strings.Count(text, "\n") + 1 - limit
	if extra <= 1 {
		return text
	}
	head, tail := 0, len(text)
	for range limit / 2 {
		head += strings.IndexByte(text[head:], '\n') + 1
		tail = strings.LastIndexByte(text[:tail], '\n')
	}
	return fmt.Sprintf("%s... %d lines elided ...%s", text[:head], extra, text[tail:])
}
