package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/execkit-go/execkit/transport"
)

// setupTimeout bounds the start of a shell on a channel that is open.
const setupTimeout = 30 * time.Second

// open makes the first worker.
func (s *Shell) open(ctx context.Context, o Options, wanted State) error {
	script := ""
	if o.Dir != "" {
		script = enter(o.Dir)
	}
	if o.Dir != "" && o.Create {
		script = fmt.Sprintf("{ [ -d %s ] || mkdir -p -- %[1]s; } && %s", folderWord(o.Dir), script)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	errText, err := s.startWorker(ctx, script)
	if err != nil {
		return err
	}
	if s.worker.status != 0 {
		return folderError(errText)
	}
	s.name, s.start, s.keepsReceipts = s.worker.name, s.worker.Dir, s.channel.folder != ""
	if o.State != nil {
		if _, err := s.setUp(ctx, "", s.restoreScript(wanted)); err != nil {
			return err
		}
		s.checkFolder(wanted.Dir)
	}
	s.publish(s.worker.State)
	return nil
}

// ensureWorker makes sure of a keeper, and of a worker in the session's state.
func (s *Shell) ensureWorker(ctx context.Context) error {
	if s.worker != nil && !s.channel.broken.Load() && isClosed(s.channel.gone) {
		_, losses := s.dropWorker()
		s.notes = append(s.notes, noteReplaced+losses)
	}
	if s.channel != nil && s.channel.broken.Load() {
		if s.worker != nil {
			s.notes = append(s.notes, noteReconnected)
		}
		s.disconnect()
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	var err error
	wanted := s.State()
	switch {
	case s.worker == nil:
		script := s.restoreScript(s.Changes())
		// Were they to break a worker, they must not break the next.
		definitions := s.definitions
		s.definitions = ""
		if _, err = s.startWorker(ctx, script+definitions); err == nil {
			s.worker.hasCode = s.worker.hasCode || definitions != ""
		}
	case s.worker.behind:
		_, err = s.setUp(ctx, "", s.restoreScript(wanted.since(s.worker.State)))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	s.worker.status, s.worker.behind = 0, false
	s.checkFolder(wanted.Dir)
	s.publish(s.worker.State)
	return nil
}

// connect opens whichever of the two channels is missing, both at once.
func (s *Shell) connect(ctx context.Context) error {
	if s.channel != nil {
		return s.keeper.ensure(ctx)
	}
	var keeping sync.WaitGroup
	var keeperErr, err error
	keeping.Go(func() { keeperErr = s.keeper.ensure(ctx) })
	if s.durable == "" {
		s.channel, err = openChannel(ctx, s.transport, supervisorScript+"supervise_plainly\n", false)
	} else {
		s.channel, err = openChannel(ctx, s.transport, supervisorScript+hangUpScript+watchdogScript+durableScript, false, folderPrefix+s.durable)
	}
	keeping.Wait()
	return cmp.Or(err, keeperErr)
}

// restoreScript returns a script that lays a state over a worker's.
func (s *Shell) restoreScript(state State) string {
	script := state.script()
	if state.Dir != "" {
		script += enter(state.Dir) + "||" + enter(s.start) + "\n"
	}
	return script
}

// checkFolder has the next command refused if the worker is not where it should be.
func (s *Shell) checkFolder(wanted string) {
	if s.worker.status = 0; strings.HasPrefix(wanted, "/") && s.worker.Dir != path.Clean(wanted) {
		s.refusal = fmt.Errorf("the session's folder %s cannot be entered any more, so this command was not run; the next one will run in %s",
			wanted, s.worker.Dir)
	}
}

// startWorker has the supervisor start a worker, which then runs script.
func (s *Shell) startWorker(ctx context.Context, script string) (errText string, err error) {
	c := s.channel
	c.renew()
	s.worker = &worker{}
	boot := "\n" + c.token + "\n" + inBulk(assemble(c.token, helpersScript, workerScript))
	if s.leader == 0 {
		boot += "{ __ek_snapshot " + reportLogin + "; } 0>&2 2>/dev/null\n"
	}
	return s.setUp(ctx, boot, script)
}

// setUp sends boot, runs a script of our own, and learns the worker's state.
// It returns what the script wrote to stderr. On an error the channel is gone.
func (s *Shell) setUp(ctx context.Context, boot, script string) (errText string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, setupTimeout, fmt.Errorf("no answer within %v: %w", setupTimeout, transport.ErrUnreachable))
	defer cancel()
	c := s.channel
	var errs excerpt
	x := c.expect(nil, &errs)
	f := frame{Command: Command{Text: script}, worker: &worker{bash: s.worker.bash}, next: s.tags.Add(1)}
	f.snapshot = script != "" || s.leader != 0 // or else the login's, in boot, says it all
	c.send(append(message{plain(boot)}, s.messageFor(&f)...)...)
	select {
	case <-x.done:
	case <-c.dead:
	case <-ctx.Done():
	}
	if ending := locked(c.inbox, &x.ending); ending != "" && isClosed(x.done) {
		err = s.readSetUp(ending)
	} else if err = context.Cause(ctx); err == nil {
		err = c.failure(errs.String())
	}
	if err != nil {
		s.disconnect()
		return "", fmt.Errorf("starting a shell on %s: %w", s.transport.Target(), err)
	}
	s.worker.tag = f.next
	return errs.String(), nil
}

// readSetUp reads the ids and the state that a worker reported during setUp.
func (s *Shell) readSetUp(ending string) error {
	c := s.channel
	if s.worker.pid == 0 {
		leader, w, err := parseHello(locked(c.inbox, &c.hello))
		if err != nil {
			return err
		}
		s.leader, s.worker = leader, w
		group, folder, _ := strings.Cut(locked(c.inbox, &c.durable), " ")
		c.group, c.folder = number(group), folder
		s.keeper.watch(c, leader, w.pid)
	}
	status, _, _ := strings.Cut(ending, " ")
	s.worker.status = number(status)
	if login := s.takeSnapshot(reportLogin); login != nil {
		s.login, s.worker.snapshot = login.State, *login
	}
	if now := s.takeSnapshot(reportState); now != nil {
		s.worker.snapshot = *now
	}
	if s.worker.Exports == nil {
		return errSnapshot
	}
	return nil
}

// takeSnapshot returns the latest report of a kind, or nil if none has come.
func (s *Shell) takeSnapshot(kind string) *snapshot {
	text, ok := s.channel.takeReport(kind)
	if !ok {
		return nil
	}
	taken, err := parseSnapshot(text, s.channel.token)
	if err != nil {
		s.notes = append(s.notes, noteGarbled)
	}
	return taken
}

// dropWorker returns a dead worker's last report, if it made one, and says what is lost.
func (s *Shell) dropWorker() (final *snapshot, losses string) {
	losses = lostDefinitions
	if final = s.takeSnapshot(reportFinal); final != nil {
		if s.definitions = final.definitions; s.definitions != "" {
			losses = lostOptions
		}
	}
	s.worker = nil
	s.keeper.watch(s.channel, s.leader, 0)
	return final, losses
}

// failure explains a shell that ended before it was ready.
func (c *channel) failure(errText string) error {
	if isClosed(c.dead) && c.err != nil {
		return c.err
	}
	code := locked(c.inbox, &c.code)
	if isClosed(c.dead) {
		code, errText = c.exitCode, cmp.Or(errText, strings.TrimSpace(string(locked(c.inbox, &c.stray[stderr]))))
	}
	return fmt.Errorf("it ended at once with exit code %d: %.300s", code, cmp.Or(errText, "check that the target has a POSIX sh"))
}

// folderError turns the message of __ek_enter or mkdir into an error.
func folderError(errText string) error {
	if i := strings.LastIndex(errText, "execkit: "); i >= 0 {
		errText = errText[i+len("execkit: "):]
	}
	if text, ok := strings.CutSuffix(errText, "no such folder"); ok {
		return fmt.Errorf("%s%w", text, fs.ErrNotExist)
	}
	if i := strings.LastIndex(strings.ToLower(errText), "permission denied"); i >= 0 && i <= len(errText) {
		return fmt.Errorf("%s%w", errText[:i], fs.ErrPermission)
	}
	return errors.New(errText)
}
