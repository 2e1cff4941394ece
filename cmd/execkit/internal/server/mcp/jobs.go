package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/execkit-go/execkit/cmd/execkit/internal/errkind"
	"github.com/execkit-go/execkit/core"
)

type outputArgs struct {
	sessionArgs
	CommandID string   `json:"command_id" help:"Default: the latest"`
	WaitSecs  *float64 `json:"wait_secs" help:"How long to wait (default 45); 0 reads what is there"`
	followArgs
}

func (t *tenant) output(ctx context.Context, c *call, s *session, a outputArgs) (any, error) {
	job, err := s.job(cmp.Or(a.CommandID, core.Cursor(a.Cursor).CommandID(), s.latestID()))
	if err != nil {
		return nil, err
	}
	r, err := a.reading(job)
	if err != nil {
		return nil, err
	}
	c.progress.Store(func() string { return lastLine(job) })
	wait, stop := context.WithDeadline(ctx, c.deadline(a.WaitSecs, defaultWait))
	defer stop()
	if a.Screen && a.WaitFor == "" && a.WaitSecs == nil { // what has a screen seldom ends by itself
		awaitDrawing(wait, job)
		stop()
	}
	return t.answer(ctx, s, job, r, r.await(wait, job))
}

type inputArgs struct {
	sessionArgs
	CommandID string   `json:"command_id" help:"Default: the only one with a tty"`
	Text      string   `json:"text" help:"Sent as it is: end with \\n for Enter; \\u0003 is Ctrl-C and \\u0004 Ctrl-D"`
	Secret    string   `json:"secret" help:"Or an operator's secret to type, by name"`
	WaitSecs  *float64 `json:"wait_secs" help:"For wait_for (default 45)"`
	followArgs
}

func (t *tenant) input(ctx context.Context, c *call, s *session, a inputArgs) (any, error) {
	if (a.Text == "") == (a.Secret == "") {
		return nil, errkind.BadArgument.Errorf(`give either text or secret; text "\n" only presses Enter`)
	}
	job, err := s.runningJob(cmp.Or(a.CommandID, core.Cursor(a.Cursor).CommandID()), (*core.Job).Terminal)
	if err != nil {
		return nil, err
	}
	if !job.Terminal() {
		return nil, errkind.BadArgument.Errorf("command_id %s has no terminal, so it takes no input; start it with tty, or give session_exec stdin", job.ID())
	}
	r, err := a.reading(job)
	if err != nil {
		return nil, err
	}
	// Without a cursor the last prompt is there already, and says nothing of this input.
	awaited, sent := r, time.Now()
	awaited.After = cmp.Or(r.After, job.Cursor())
	if err := t.typeInto(ctx, s, job, a); err != nil {
		return nil, err
	}
	if r.pattern == nil {
		settle(ctx, job, sent)
		return t.answer(ctx, s, job, r, nil)
	}
	wait, stop := c.waitForNew(ctx, a.WaitSecs)
	defer stop()
	return t.answer(ctx, s, job, r, awaited.await(wait, job))
}

func (t *tenant) typeInto(ctx context.Context, s *session, job *core.Job, a inputArgs) error {
	ctx, cancel := context.WithTimeout(ctx, defaultWait) // a program that never reads fills its terminal
	defer cancel()
	if a.Secret == "" {
		return job.Input(ctx, a.Text)
	}
	value, err := t.op.Secret(ctx, a.Secret, s.Name)
	if err != nil {
		return err
	}
	_ = s.save(func(r *record) {
		if !slices.Contains(r.Typed, value) {
			r.Typed = append(r.Typed, value)
		}
	})
	return job.InputSecret(ctx, value)
}

type interruptArgs struct {
	sessionArgs
	CommandID string `json:"command_id" help:"Default: the only one running"`
}

func (t *tenant) interrupt(ctx context.Context, _ *call, s *session, a interruptArgs) (any, error) {
	job, err := s.runningJob(a.CommandID, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultWait)
	defer cancel()
	result, err := job.Interrupt(ctx)
	t.told(s, job, result)
	if err != nil {
		return nil, err
	}
	return describe(job, result), nil
}

// latestID also counts the commands from before the session was reopened.
func (s *session) latestID() string {
	if id := s.LatestID(); id != "" || len(s.earlier) == 0 {
		return id
	}
	return s.earlier[len(s.earlier)-1].ID
}

func (s *session) job(id string) (*core.Job, error) {
	if id == "" {
		return nil, errkind.NotFound.Errorf("this session has run no command yet; start one with session_exec")
	}
	job, err := s.Job(id)
	if err != nil {
		return nil, cmp.Or(s.earlierCommand(id), errkind.NotFound.Errorf("command_id: %w", err))
	}
	return job, nil
}

// runningJob takes no id to mean the one running command, and never guesses among several.
// Where some pass the test suits, only those count.
func (s *session) runningJob(id string, suits func(*core.Job) bool) (*core.Job, error) {
	if id != "" {
		return s.job(id)
	}
	running := s.Running()
	if suits != nil && slices.ContainsFunc(running, suits) {
		running = slices.DeleteFunc(running, func(job *core.Job) bool { return !suits(job) })
	}
	switch len(running) {
	case 0:
		return nil, errkind.NotFound.Errorf("no command is running in this session, so there is no default for command_id")
	case 1:
		return running[0], nil
	}
	names := make([]string, len(running))
	for i, job := range running {
		names[i] = fmt.Sprintf("%s (%.60s)", job.ID(), job.Command())
	}
	return nil, errkind.BadArgument.Errorf("command_id is required, since several are running: %s", strings.Join(names, ", "))
}
