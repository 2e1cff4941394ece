package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/execkit-go/execkit/core/internal/shell"
	"github.com/execkit-go/execkit/internal/defaults"
	"github.com/execkit-go/execkit/transport"
)

const noteUnaudited = "the command ran, but its end was not recorded; "

// Exec runs shell text with the session's defaults and waits for its end.
func (s *Session) Exec(ctx context.Context, text string) (Result, error) {
	return s.Run(ctx, Command{Text: text})
}

// Run runs a command and waits for its end. When ctx ends first, the command is
// stopped and the result is Cancelled. An error means that it did not start.
//
// Run waits for other calls of Run, but returns a *BusyError while a foreground
// command from Start is running.
func (s *Session) Run(ctx context.Context, c Command) (Result, error) {
	ctx, done, err := s.begin(ctx)
	if err != nil {
		return Result{}, err
	}
	defer done()
	job, err := s.admit(ctx, c, false)
	if err != nil {
		return Result{}, err
	}
	s.execute(ctx, job, c)
	return job.result, job.err
}

// Start begins a command and returns at once, or for a detached job once that is on its way to
// the target. The command outlives ctx: it goes on until it ends, times out or is interrupted,
// or the session closes.
func (s *Session) Start(ctx context.Context, c Command) (*Job, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	jobCtx, done, err := s.begin(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	c.Env, c.Stdin = maps.Clone(c.Env), slices.Clone(c.Stdin) // the caller may reuse its own
	job, err := s.admit(ctx, c, true)
	if err != nil {
		done()
		return nil, err
	}
	jobCtx, job.interrupt = context.WithCancel(jobCtx)
	s.jobs.add(job, s.options.Archive)
	s.jobs.setLatest(job.id)
	go func() {
		defer done()
		s.execute(jobCtx, job, c)
	}()
	job.awaitTarget(ctx)
	return job, nil
}

// admit and execute are the one guarded path. admit applies the limits and the
// policy and records the start; a foreground command then holds the foreground lock.
func (s *Session) admit(ctx context.Context, c Command, detached bool) (_ *Job, err error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	job := s.newJob(s.jobs.nextID(), c)
	if c.inForeground() {
		if err := s.foreground.acquire(ctx, job.busyIf(detached)); err != nil {
			return nil, err
		}
	} else if err := s.jobs.reserve(); err != nil {
		return nil, err
	}
	// Judged only now, since the folder that it runs in may have changed.
	job.verdict = s.Judge(c)
	if err = s.enforce(job.verdict, c.Text, c.Approved); err == nil {
		err = checkMasks(c, job.verdict.ReadOnly)
	}
	if err == nil {
		err = s.auditStart(job, c)
	}
	if err != nil {
		s.releaseSlot(c)
		return nil, err
	}
	return job, nil
}

// releaseSlot gives back what admit took: the foreground lock, or a background slot.
func (s *Session) releaseSlot(c Command) {
	if c.inForeground() {
		s.foreground.release()
	} else {
		s.jobs.unreserve()
	}
}

// execute takes the automatic snapshot, runs the command with its output going
// through cleaning, redaction and the budget, and records the result.
func (s *Session) execute(ctx context.Context, job *Job, c Command) {
	var notes []string
	changed := func() {}
	if !job.verdict.ReadOnly {
		_, changed = s.beginChange(ctx, job.id+": "+job.command, &notes)
	}
	if c.Query {
		notes = s.queryNotes()
	}
	if timeout := s.timeoutFor(c); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = s.backend.withTimeout(ctx, timeout, shell.ErrTimedOut)
		defer cancel()
	}

	job.startClock()
	ending, err := s.dispatch(ctx, job, c)
	if errors.Is(err, transport.ErrLost) && job.background {
		ending, err = shell.Result{End: shell.Lost, Notes: []string{err.Error()}}, nil
	} else if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		ending, err = shell.Result{End: shell.Stopped, Notes: []string{"it was stopped before it began"}}, nil
	}
	result := job.conclude(ending, context.Cause(ctx), notes)
	changed()
	result, err = s.auditEnd(job, result, err, "")
	s.releaseSlot(c)
	job.finish(result, err)
}

// auditEnd records how a command ended, or the error that kept it from starting.
func (s *Session) auditEnd(job *Job, result Result, err error, reason string) (Result, error) {
	event := Event{Kind: EventExec, CommandID: job.id, Command: job.command, Result: &result, Reason: reason}
	if err != nil {
		result, event.Result, event.Reason = Result{}, nil, err.Error()
	}
	if err := s.audit(event); err != nil {
		result.Notes = append(result.Notes, noteUnaudited+err.Error())
	}
	return result, s.redactError(err)
}

// dispatch hands a command to the shell that is to run it.
func (s *Session) dispatch(ctx context.Context, job *Job, c Command) (shell.Result, error) {
	if err := cmp.Or(ctx.Err(), s.readmit(c)); err != nil {
		return shell.Result{}, err
	}
	if c.Detach != nil {
		return s.runDetached(ctx, job, c)
	}
	user := s.userFor(c)
	if user == s.options.Sudo {
		return s.runIn(ctx, s.shell, job, c)
	}
	// Another user gets a shell for one command. It runs under sudo whole, so it can stop what it started.
	state := s.shell.Changes()
	other, err := s.backend.startShell(ctx, user, s.shellOptions(state.Dir, &state))
	if err != nil {
		return shell.Result{}, err
	}
	ending, err := s.runIn(ctx, other, job, c)
	ending.Notes = append(ending.Notes, other.End(ctx, false)...)
	return ending, err
}

func (s *Session) request(job *Job, c Command) shell.Command {
	request := shell.Command{
		Text: c.Text, Stdin: c.Stdin, Dir: c.Dir, Env: c.Env, Isolated: c.Isolated,
		Errexit: c.Strict, Pipefail: c.Strict && !job.verdict.StopsEarly,
	}
	if c.Pipefail != nil {
		request.Pipefail = *c.Pipefail
	}
	if c.Query {
		return s.asQuery(request, job.verdict)
	}
	return request
}

func (s *Session) runIn(ctx context.Context, sh commandShell, job *Job, c Command) (shell.Result, error) {
	request := s.request(job, c)
	if c.Begin != nil {
		request.Timeout = s.timeoutFor(c)
		request.Begin = func(r shell.Receipt) error { return c.Begin(newReceipt(r, s.userFor(c))) }
	}
	stdout, stderr := job.output.writer(Stdout), job.output.writer(Stderr)
	if c.inForeground() {
		return sh.Run(ctx, request, stdout, stderr)
	}
	process, err := sh.Spawn(ctx, request, c.Terminal, stdout, stderr)
	if err != nil {
		return shell.Result{}, err
	}
	job.attach(process)
	return process.Wait(ctx), nil
}

func (s *Session) userFor(c Command) string { return *cmp.Or(c.Sudo, &s.options.Sudo) }

func (s *Session) timeoutFor(c Command) time.Duration {
	if c.Detach != nil {
		return cmp.Or(c.Timeout, detachedTimeout)
	}
	if !c.inForeground() && !c.Query {
		return c.Timeout
	}
	return cmp.Or(c.Timeout, s.options.Timeout, defaults.CommandTimeout)
}
