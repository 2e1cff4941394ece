package startest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/execkit-go/execkit/internal/ops"
	"github.com/execkit-go/execkit/internal/starvalue"
	"github.com/execkit-go/execkit/runbooks/internal/startest/memhost"
	"github.com/execkit-go/execkit/runbooks/internal/transcript"
)

// run is the builtin. A run that fails is its result; it raises if none can start.
func (f *testFile) run(t *test, a *starvalue.Args) (starlark.Value, error) {
	req := request{name: a.String("path"), at: place(t.thread.CallStack()[0].Pos), before: t.fixture.clone(), builtins: f.Builtins}
	err := a.Err()
	if err != nil {
		return nil, err
	}
	if req.book = f.books[req.name]; req.book == nil {
		if req.book, err = f.Load(t.ctx, beside(f.path, req.name)); err != nil {
			return nil, err
		}
		f.books[req.name] = req.book
	}
	params := new(starlark.Dict)
	for _, pair := range a.Keywords {
		_ = params.SetKey(pair[0], pair[1]) // a string is hashable
	}
	if req.params, err = starvalue.ToJSON(params, "run: parameter"); err != nil {
		return nil, err
	}
	if _, err = req.book.Outline.BindJSON(req.params); err != nil {
		return nil, fmt.Errorf("%s: %w", req.name, err)
	}
	if _, _, err := t.fixture.Targets(); err != nil {
		return nil, err
	}
	r := newTestRun(req, t.fixture)
	t.runs = append(t.runs, r)
	if err := r.perform(t.ctx); err != nil {
		return nil, fatal{err}
	}
	return r.result()
}

func (r *testRun) result() (starlark.Value, error) {
	value, err := starvalue.FromJSON(r.value())
	if err != nil {
		return nil, err
	}
	var failure starlark.Value = starlark.None
	if e := r.failure(); e != nil {
		failure = starvalue.NewError(string(e.Kind), e.Message, e.Target, e.Result)
	}
	var steps []starlark.Value
	var commands []string
	for _, s := range r.steps {
		if s.Title() == "" {
			continue
		}
		steps = append(steps, r.stepValue(s))
		if s.command.Text != "" {
			commands = append(commands, s.command.Text)
		}
	}
	artifacts := map[string]string{}
	for _, artifact := range r.artifacts {
		artifacts[artifact.Name] = string(artifact.Content)
	}
	return starvalue.NewRecord("run", starlark.StringDict{
		"ok": starlark.Bool(r.ending.Error == nil), "status": starlark.String(r.ending.Status()), "value": value, "error": failure,
		"steps": starlark.NewList(steps), "commands": starvalue.Strings(commands), "log": starlark.String(r.log()), "artifacts": dictOf(artifacts),
		"files":  r.filesValue(func(file memhost.File) string { return file.Content }),
		"modes":  r.filesValue(func(file memhost.File) string { return fmt.Sprintf("%04o", uint32(file.Mode)) }),
		"owners": r.filesValue(func(file memhost.File) string { return file.Owner }),
	}), nil
}

func (r *testRun) stepValue(s *step) starlark.Value {
	var exitCode starlark.Value = starlark.None
	request := ops.Decode[ops.Exec](s.Args)
	if result := ops.Decode[ops.Executed](s.outcome.Value); s.command.Text != "" && result.ExitCode >= 0 {
		exitCode = starlark.MakeInt(result.ExitCode)
	}
	return starvalue.NewRecord("step", starlark.StringDict{
		"kind": starlark.String(strings.TrimPrefix(s.Kind, ops.KindBuiltin)), "text": starlark.String(textOf(s.Op)),
		"target": starlark.String(s.Target), "pos": starlark.String(s.Pos), "in_handler": starlark.Bool(s.InHandler),
		"status": starlark.String(s.status()), "ok": starlark.Bool(s.succeeded()),
		"command": starlark.String(s.command.Text), "exit_code": exitCode, "cwd": starlark.String(s.command.Dir),
		"readonly": starlark.Bool(request.ReadOnly), "idempotent": starlark.Bool(request.Idempotent),
		"path": starlark.String(s.path), "env": dictOf(s.command.Env), "stdin": starlark.String(s.command.Stdin),
	})
}

func (s *step) status() string {
	status, _ := transcript.StepEnding(s.Op, *s.outcome)
	return status
}

func (s *step) succeeded() bool {
	return slices.Contains([]string{transcript.OK, transcript.Changed, transcript.Unchanged}, s.status())
}

// filesValue returns {target: {path: part}}, with paths in the home folder relative to it.
func (f *fixture) filesValue(part func(memhost.File) string) starlark.Value {
	byTarget := new(starlark.Dict)
	for _, target := range slices.Sorted(maps.Keys(f.hosts)) {
		parts := map[string]string{}
		for name, file := range f.hosts[target].Files() {
			parts[strings.TrimPrefix(name, memhost.Home+"/")] = part(file)
		}
		_ = byTarget.SetKey(starlark.String(target), dictOf(parts))
	}
	return byTarget
}

func dictOf(texts map[string]string) starlark.Value {
	dict := starlark.NewDict(len(texts))
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		_ = dict.SetKey(starlark.String(key), starlark.String(texts[key]))
	}
	return dict
}
