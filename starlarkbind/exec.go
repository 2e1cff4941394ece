package starlarkbind

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/placeholder"
	"github.com/execkit-go/execkit/internal/posix"
	"github.com/execkit-go/execkit/internal/starvalue"
)

func execMethods() []builtin {
	return []builtin{{"exec", "cmd, check = True, timeout = 300, cwd = None, env = {}, stdin = None, sudo = None, pipefail = None, " +
		"readonly = False, idempotent = False, disconnect = False, " +
		"grep = None, context = 0, head = None, tail = None, max_chars = None", "Runs a command, and returns its result.", execute}}
}

func execute(c *call) (starlark.Value, error) {
	request, folder := execRequest(c), c.String("cwd")
	var err error
	if request.Use, err = c.use(); err != nil {
		return nil, err
	}
	b, s := c.branch, c.session
	if request.Dir, err = b.locate(s, folder); err != nil {
		return nil, err
	}
	r := &result{target: s.request.Target, timeout: request.Timeout, repeatable: request.ReadOnly || request.Idempotent}
	r.Command = string(request.Command)
	outcome, err := c.send(ops.KindExec, request, &r.Executed)
	switch {
	case err != nil && !r.repeatable:
		return nil, unrepeatable(err)
	case err != nil:
		return nil, err
	case outcome.Skipped && len(outcome.Value) == 0:
		r.skipped = &ops.SkippedError{Pos: place(b.here()), Step: b.lastStep(), What: r.summary()}
		return skippedResult{r}, nil
	}
	if isolated := folder != "" || request.Shared || request.Sudo != nil; !isolated && r.Dir != "" {
		b.moved(s, string(r.Dir))
	}
	lost := r.Status == ops.Unknown
	r.ok = lost && request.Disconnect || r.Status == ops.Exited && r.ExitCode == 0
	// A dry run marks a failed readonly command as Skipped when it has left out earlier
	// steps. That failure may be only their absence, so it is not raised.
	if !r.ok && !outcome.Skipped && (lost || !request.Unchecked) {
		return nil, r.failure()
	}
	return r, nil
}

func execRequest(c *call) ops.Exec {
	request := ops.Exec{
		Unchecked: !c.Bool("check"), Timeout: c.Seconds("timeout"), Env: environment(c),
		ReadOnly: c.Bool("readonly"), Idempotent: c.Bool("idempotent"), Disconnect: c.Bool("disconnect"),
		Grep: c.String("grep"), Context: c.AtLeast("context", 0), MaxChars: c.AtLeast("max_chars", 1),
	}
	request.Command, request.Vector = commandText(c)
	if request.Grep != "" {
		c.Pattern("grep")
	}
	if request.Timeout == 0 {
		c.Refuse("timeout", "must be more than 0 seconds")
	}
	if request.Context > 0 && request.Grep == "" {
		c.Refuse("context", "needs a grep pattern")
	}
	if !c.Unset("stdin") {
		request.Stdin = new(ops.Text(c.Content("stdin")))
	}
	if !c.Unset("pipefail") {
		request.Pipefail = new(c.Bool("pipefail"))
	}
	if !c.Unset("head") {
		request.Head = new(c.AtLeast("head", 0))
	}
	if !c.Unset("tail") {
		request.Tail = new(c.AtLeast("tail", 0))
	}
	return request
}

func commandText(c *call) (command ops.Text, vector bool) {
	var text string
	switch cmd := c.Value("cmd").(type) {
	case starlark.String:
		text = string(cmd)
	case *starlark.List, starlark.Tuple:
		words := make([]string, starlark.Len(cmd))
		for i, element := range elements(cmd) {
			var ok bool
			if words[i], ok = starvalue.Word(element); !ok {
				c.Refuse("cmd", "must hold strings, but item %d is %s", i, element.Type())
			}
		}
		if text, vector = posix.Join(words), true; len(words) == 0 {
			c.Refuse("cmd", "is an empty list")
		}
	default:
		c.Want("cmd", "a string of shell or a list of arguments")
	}
	if placeholder.In(text) {
		c.Refuse("cmd", "holds a secret, which process lists would show; pass it in env or stdin")
	}
	if strings.ContainsRune(text, 0) {
		c.Refuse("cmd", "holds a NUL byte, which no command can; pass such data in stdin")
	}
	return ops.Text(text), vector
}

func environment(c *call) map[string]ops.Text {
	env := map[string]ops.Text{}
	for _, item := range c.Items("env") {
		name, _ := starlark.AsString(item[0])
		if !identifier.MatchString(name) {
			c.Refuse("env", "has the key %.80s, which is not a variable's name", item[0].String())
		}
		value, ok := starvalue.Word(item[1])
		if !ok {
			c.Refuse("env", "must hold strings, but %s is %s", name, item[1].Type())
		}
		env[name] = ops.Text(value)
	}
	return env
}
