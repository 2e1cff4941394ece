package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/execkit-go/execkit/cmd/execkit/internal/errkind"
	"github.com/execkit-go/execkit/cmd/execkit/internal/server/mcp/args"
	"github.com/execkit-go/execkit/core"
	"github.com/execkit-go/execkit/safety/policy"
)

// queueTimeout is how long a call waits for the shell, so that quick calls sent together all run.
const queueTimeout = 2 * time.Second

func commandTools() []tool {
	return []tool{{
		"session_exec",
		"Run shell text in a session. Read its notes, if any. " +
			"The folder and environment persist, even after a time-out or exit. A command that outlasts wait_secs answers " +
			`status "running" and goes on: follow it with session_output. Each stream is cut to 30,000 characters, but all is kept, ` +
			"so search it with session_output rather than run it again. Commands get no terminal and no input unless you ask.",
		destructive | openWorld, inSession((*tenant).exec),
	}, {
		"session_output",
		"Wait for a command to end, or page and search its kept output. Runs nothing.",
		readOnly, inSession((*tenant).output),
	}, {
		"session_input",
		"Type into a command that was started with tty, and get its output once that has settled.",
		destructive | openWorld, inSession((*tenant).input),
	}, {
		"session_interrupt",
		"Stop a command and all that it started. The session stays usable.",
		destructive | idempotent | openWorld, inSession((*tenant).interrupt),
	}}
}

type execArgs struct {
	sessionArgs
	Command     string      `json:"command" required:"true" help:"Shell text"`
	Budget      *budgetArgs `json:"budget" help:"What to return of each stream: lines that match grep (RE2), then keep (n lines, or head and tail), then max_chars"`
	TimeoutSecs float64     `json:"timeout_secs" help:"Stop it after this long (default 300; none for background or tty)"`
	WaitSecs    *float64    `json:"wait_secs" help:"Answer by then (default 45; a job, once output settles)"`
	Stdin       string      `json:"stdin" help:"Its input"`
	Background  bool        `json:"background" help:"Run beside the shell, as for a server"`
	Terminal    bool        `json:"tty" help:"As background, on a terminal; see session_input"`
	Detach      bool        `json:"detach" help:"As background, but outlives a restart (timeout: a day)"`
	waitForArgs
	Sudo args.Sudo `json:"sudo" help:"Run as this user, such as root"`
}

func (a execArgs) command() (core.Command, error) {
	if a.Terminal && a.Stdin != "" {
		return core.Command{}, errkind.BadArgument.Errorf("stdin and tty do not go together; start it with tty, then use session_input")
	}
	if a.Terminal && a.Detach {
		return core.Command{}, errkind.BadArgument.Errorf("tty and detach do not go together, since a terminal ends with the server")
	}
	if len(a.Stdin) > core.MaxStdinBytes {
		return core.Command{}, errkind.TooLarge.Errorf("stdin is over the limit of 16 MiB; send it in parts, with cat >> FILE")
	}
	b, err := a.Budget.checked("budget")
	return core.Command{
		Text: a.Command, Stdin: []byte(a.Stdin), Timeout: seconds(a.TimeoutSecs), Background: a.Background || a.Detach, Terminal: a.Terminal, Budget: b,
		Sudo: a.Sudo.User(),
	}, err
}

func (t *tenant) exec(ctx context.Context, c *call, s *session, a execArgs) (any, error) {
	command, err := a.command()
	if err != nil {
		return nil, err
	}
	return t.runCommand(ctx, c, s, command, a)
}

// runCommand starts a command, and waits for it as the arguments ask.
func (t *tenant) runCommand(ctx context.Context, c *call, s *session, command core.Command, a execArgs) (any, error) {
	pattern, err := a.pattern()
	if err != nil {
		return nil, err
	}
	if a.Detach {
		command.Detach = s.storeDetached
	}
	foreground := !command.Background && !command.Terminal
	if foreground && !command.Query {
		defer s.queue(ctx)()
	}
	job, err := t.start(ctx, c, s, command)
	if err != nil {
		return nil, err
	}
	if a.Detach {
		s.detached.Store(job, nil)
	}
	c.progress.Store(func() string { return lastLine(job) })

	wait, stop := c.waitForNew(ctx, a.WaitSecs)
	defer stop()
	if !foreground && a.WaitSecs == nil && pattern == nil {
		settle(wait, job, time.Now())
		stop()
	}
	matched := reading{pattern: pattern}.await(wait, job)
	stop()
	result, err := job.Wait(wait)
	if ctx.Err() != nil && (!a.Detach || t.lifetime.Err() == nil) {
		result, err = job.Interrupt(t.lifetime)
	}
	t.told(s, job, result)
	if err != nil {
		return nil, err
	}
	if result.Status == core.Running {
		t.keepUntilDone(s, job)
	}
	answer := describe(job, result)
	answer.Matched = matched
	return answer, nil
}

// queue waits a little for the call that is using the shell. After that the command
// is tried anyway, and core says what is in its way.
func (s *session) queue(ctx context.Context) (leave func()) {
	select {
	case s.foreground <- struct{}{}:
		return func() { <-s.foreground }
	case <-time.After(queueTimeout):
	case <-ctx.Done():
	}
	return func() {}
}

// start asks a person first where a rule wants one. Without a yes the command still
// goes to core, which refuses it and records that.
func (t *tenant) start(ctx context.Context, c *call, s *session, command core.Command) (*core.Job, error) {
	answer := unasked
	if canAsk(ctx) {
		if verdict := s.Judge(command); verdict.Decision == policy.Ask {
			var err error
			if answer, err = t.ask(ctx, c, s.question(command, verdict)); err != nil {
				return nil, err
			}
		}
	}
	command.Approved = answer == approved
	job, err := s.Start(ctx, command)
	if errkind.Of(err) == errkind.NeedsApproval {
		return nil, fmt.Errorf("%w; %s, so it did not run. Tell the user, and do not work around the rule", err, answer)
	}
	return job, err
}

func (s *session) question(command core.Command, verdict policy.Verdict) question {
	where := s.Name
	if user := *cmp.Or(command.Sudo, &s.sudo); user != "" {
		where += " as " + user
	}
	text := fmt.Sprintf("An agent wants to run this on %s, in %s:\n\n%s\n\n",
		where, s.redactor.String(s.State().Dir), s.redactor.Command(command.Text))
	if len(command.Stdin) > 0 {
		text += fmt.Sprintf("Its input is:\n\n%s\n\n", s.redactor.String(string(command.Stdin)))
	}
	return question{about: s.ID, text: text + verdict.Reason, hidden: command.Text + "\x00" + string(command.Stdin)}
}

// keepUntilDone counts a running command as use, so idle time begins at its end.
func (t *tenant) keepUntilDone(s *session, job *core.Job) {
	if _, err := t.table.use(s.ID); err == nil {
		t.work.Go(func() {
			<-job.Done()
			t.table.release(s)
		})
	}
}
