package shell

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Only this many of the latest jobs started with & are remembered.
const maxBackgroundJobs = 256

var errNotTaken = errors.New("the shell ended before it could run the command: try again")

// Run runs a command once any earlier one is over, and stops it when ctx ends.
// An error means that the command did not start.
//
// The writers are called from two goroutines, and may be nil. One that fails
// gets no more. One that blocks holds the command up until ctx ends; that one
// call is then the only one to outlast Run.
func (s *Shell) Run(ctx context.Context, c Command, stdout, stderr io.Writer) (Result, error) {
	if err := c.validate(); err != nil {
		return Result{}, err
	}
	ctx, cancel := s.bound(ctx)
	defer cancel()
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
	result, err := s.attempt(ctx, c, stdout, stderr)
	if errors.Is(err, errNotTaken) {
		result, err = s.attempt(ctx, c, stdout, stderr)
	}
	if err != nil {
		return Result{}, err
	}
	result.Dir = s.State().Dir
	if !c.onlyMoves {
		result.Notes, s.notes = s.notes, nil
	} else if result.ExitCode == 0 {
		s.refusal = nil
	}
	return result, nil
}

// Enter moves the shell to a folder, which is absolute or starts at "~". The
// next command still gets the notes that it is owed, and unless the move
// succeeds, also its refusal to run somewhere else.
func (s *Shell) Enter(ctx context.Context, dir string) (Result, error) {
	return s.Run(ctx, Command{Text: enter(dir), onlyMoves: true}, nil, nil)
}

func (s *Shell) attempt(ctx context.Context, c Command, stdout, stderr io.Writer) (Result, error) {
	if s.life.Err() != nil {
		return Result{}, ErrClosed
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if err := s.ensureWorker(ctx); err != nil {
		return Result{}, err
	}
	if refusal := s.refusal; refusal != nil && !c.onlyMoves {
		s.refusal = nil
		return Result{}, refusal
	}

	channel, f := s.channel, s.frame(c)
	text, err := s.beginStep(f)
	if err != nil {
		return Result{}, err
	}
	s.keeper.commands.Add(1)
	defer s.keeper.commands.Add(-1)
	x := channel.expect(stdout, stderr)
	dropped, hadJobs := channel.takeOverflow(), s.jobsAlive
	defer func() {
		x.mute()
		s.notes = append(s.notes, x.writerNotes()...)
		if dropped {
			s.notes = append(s.notes, noteStrayCut)
		}
		if x.afterStrays || hadJobs && x.wrote() {
			s.notes = append(s.notes, noteMixed)
		}
	}()
	started := time.Now()
	refused := channel.send(text...)
	select {
	case <-x.done:
	case <-channel.dead:
	case <-refused:
		return Result{}, errNotTaken
	case <-ctx.Done():
		if f.step && errors.Is(context.Cause(ctx), ErrDetach) && !isClosed(x.done) {
			return s.leaveStep(), nil
		}
		v := stopper{
			keeper: s.keeper, channel: channel, exchange: x,
			leader: s.leader, shell: s.worker.pid, tag: f.tag, started: started, spared: s.background,
		}
		if f.step {
			v.notice = "stop " + channel.folder + " " + stopRequest(f.tag, context.Cause(ctx), nil)
		}
		if stopped, notes := v.stop(); stopped && f.step && !v.confirmed() {
			s.keeper.send("stop " + channel.folder + " " + stopRequest(f.tag, context.Cause(ctx), v.pids))
			return s.leaveStep(), nil
		} else if stopped {
			s.notes = append(s.notes, notes...)
			return s.afterStop(f, &v), nil
		}
	}
	return s.conclude(f, x)
}

func (s *Shell) frame(c Command) *frame {
	w, scope := s.worker, state
	if !c.onlyMoves {
		scope = scopeOf(c.Text)
	}
	w.hasCode = w.hasCode || scope == code && !c.Isolated
	if scope == oneProgram && !w.hasCode {
		// A failure need not cost the worker, and there is no pipe to fail.
		c.Errexit, c.Pipefail = false, false
	}
	if isBlank(c.Text) {
		w.status = 0 // or older bash would report the last command's as this one's
	}
	f := &frame{Command: c, worker: w, tag: w.tag, next: s.tags.Add(1), step: c.Begin != nil && s.channel.folder != ""}
	f.Text, f.inline = rewrite(c, w, scope)
	f.mayAbort = w.bash > 0 && (scope >= state || w.hasCode || f.inline)
	if s.jobsAlive {
		f.jobs = s.background
	}
	f.snapshot = c.Dir != "" || !f.inSubshell() && (scope >= state || w.hasCode)
	f.short = f.fitsShortFrame(scope)
	return f
}

// messageFor returns all that the worker needs to run a frame, which must then be sent.
func (s *Shell) messageFor(f *frame) message {
	if f.short && !f.clears {
		return append(s.worker.enterLoop(s.channel.token), f.shortText())
	}
	return append(s.worker.leaveLoop(), f.message()...)
}

// conclude works out what became of a command that was not stopped.
func (s *Shell) conclude(f *frame, x *exchange) (Result, error) {
	c := s.channel
	ending := locked(c.inbox, &x.ending)
	if ending != "" && isClosed(x.done) {
		s.applyChanges(f, ending)
		return Result{End: Exited, ExitCode: s.worker.status}, nil
	}
	waitFor(drainTimeout, c.gone, c.dead)
	exitCode, known := c.outcome(s.keeper)
	began, noted := c.began(f, x)
	switch {
	case f.step && (!known || !noted || !isClosed(c.gone)): // the watchdog may have ended the channel
		return s.leaveStep(), nil
	case !known:
		s.notes = append(s.notes, noteLost)
		c.broken.Store(true)
		return Result{End: Lost, ExitCode: -1}, nil
	case isClosed(c.gone) && !began:
		if f.step {
			c.broken.Store(true) // its folder may be closed, full or gone
		}
		return Result{}, errNotTaken
	}
	s.afterExit(f)
	return Result{End: Exited, ExitCode: exitCode}, nil
}

// began reports whether a shell that has exited got as far as a frame's command. A step sends
// no marker for that, which would wake three processes just as it forks. Its note in the
// folder tells, unless something has removed that.
func (c *channel) began(f *frame, x *exchange) (began, known bool) {
	if !f.step {
		return isClosed(x.begun), true
	}
	if locked(c.inbox, &c.refused) {
		return false, true
	}
	noted, err := strconv.ParseUint(locked(c.inbox, &c.noted), 10, 64)
	return noted == f.tag, err == nil
}

// outcome returns the exit code of a channel's shell, which has ended. A shell
// killed together with its keeper went down with the machine, and has none.
func (c *channel) outcome(k *keeper) (exitCode int, known bool) {
	switch {
	case isClosed(c.gone):
		if exitCode = locked(c.inbox, &c.code); exitCode != 128+9 {
			return exitCode, true
		}
	case isClosed(c.dead) && c.err == nil && c.exitCode != 0:
		exitCode = c.exitCode
	default:
		return 0, false
	}
	_, err := k.ask("")
	return exitCode, err == nil
}

// applyChanges records what a command that ran to its end has changed.
func (s *Shell) applyChanges(f *frame, ending string) {
	w := s.worker
	if job := w.finish(f, ending); job != 0 && !slices.Contains(s.background, job) {
		s.background = append(s.background[max(0, len(s.background)-maxBackgroundJobs):], job)
	}
	s.jobsAlive = strings.HasSuffix(ending, " alive")
	if now := s.takeSnapshot(reportState); now != nil {
		w.snapshot = *now
		s.setState(now.State, f.Dir != "")
	}
	if carried := s.takeSnapshot(reportCarried); carried != nil {
		s.setState(carried.State, f.Dir != "")
	}
}

// setState makes a reported state the session's. A command that ran elsewhere
// never moves the session, even if the way back has vanished.
func (s *Shell) setState(state State, ranElsewhere bool) {
	if ranElsewhere {
		state.Dir = s.State().Dir
	}
	if w := s.worker; w != nil {
		w.behind = !state.equal(w.State)
	}
	s.publish(state)
}

func (s *Shell) afterExit(f *frame) {
	if now := s.takeSnapshot(reportState); now != nil {
		s.setState(now.State, f.Dir != "")
	}
	if final, losses := s.dropWorker(); final != nil {
		s.setState(final.State, f.Dir != "")
		s.notes = append(s.notes, noteRestarted+losses)
	} else {
		s.notes = append(s.notes, noteRestartedEarlier+losses)
	}
}

func (s *Shell) afterStop(f *frame, v *stopper) Result {
	ended, notes := v.drain()
	s.notes = append(s.notes, notes...)
	s.afterExit(f)
	if !ended {
		if len(s.background) > 0 {
			s.notes = append(s.notes, noteJobsEnded)
		}
		s.disconnect()
	}
	return Result{End: Stopped, ExitCode: -1}
}
