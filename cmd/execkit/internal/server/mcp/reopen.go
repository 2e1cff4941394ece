package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/execkit-go/execkit/cmd/execkit/internal/errkind"
	"github.com/execkit-go/execkit/cmd/execkit/internal/server/mcp/saved"
	"github.com/execkit-go/execkit/core"
)

const (
	// followTimeout bounds the wait for detached jobs to be found when a session is reopened.
	followTimeout  = 15 * time.Second
	discardTimeout = 5 * time.Second
)

// useSession is sessionTable.use, and reopens a session that an earlier server left.
func (t *tenant) useSession(ctx context.Context, id string) (*session, error) {
	if s, err := t.table.use(id); err == nil {
		return s, nil
	}
	reopened := t.reopening.DoChan(id, func() (any, error) {
		if !t.begin() {
			return nil, errShutdown
		}
		defer t.work.Done()
		if s, err := t.table.use(id); err == nil {
			t.table.release(s)
			return nil, nil
		}
		return nil, t.reopen(t.lifetime, id)
	})
	select {
	case outcome := <-reopened:
		if outcome.Err != nil {
			return nil, outcome.Err
		}
		return t.table.use(id)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// openRecord returns no file and no error for an id that has no record.
func (t *tenant) openRecord(ctx context.Context, id string) (*saved.File[record], record, error) {
	file, old, err := t.records.Open(ctx, id)
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return file, old, nil
	case errors.Is(err, saved.ErrInUse):
		return nil, old, errkind.Busy.Errorf("session_id %q cannot be reopened, since %w; try again once that has stopped, or use session_create", id, err)
	}
	return nil, old, errkind.NotFound.Errorf("session_id %q cannot be reopened, since %w; session_create opens another", id, err)
}

func (t *tenant) reopen(ctx context.Context, id string) error {
	file, old, err := t.openRecord(ctx, id)
	if file == nil {
		return err
	}
	s, notes, err := t.openAgain(ctx, old)
	if err != nil {
		return errors.Join(fmt.Errorf("reopening session_id %q: %w", id, err), file.Close())
	}
	s.recorder.file, s.recorder.record = file, old
	var ended []string
	if err := s.save(func(r *record) {
		for i, c := range r.Commands {
			if c.running() && !r.isDetached(c.ID) {
				ended, r.Commands[i] = append(ended, fmt.Sprintf("%s (%s)", c.ID, c.Text)), recordedCommand{ID: c.ID, Status: core.Unknown}
			}
		}
		s.earlier = slices.Clone(r.Commands)
	}); err != nil {
		notes = append(notes, err.Error())
	}
	if len(ended) > 0 {
		notes = append(notes, "These ended with the old server, and may have done all of their work, some or none: "+strings.Join(ended, ", "))
	}
	notes = append(notes, s.followAll(ctx, old.Detached)...)
	s.note.Store(new(strings.Join(notes, ". ")))
	if !t.addSession(s) {
		t.closeSession(s, closedByShutdown)
		return errShutdown
	}
	for _, job := range s.Running() {
		t.keepUntilDone(s, job)
	}
	return nil
}

// openAgain opens a session as session_create would today, and only where it was before.
// Its exports may hold secrets, so they are sent once that is certain.
func (t *tenant) openAgain(ctx context.Context, old record) (_ *session, notes []string, err error) {
	moved := func(before, now any) error {
		return errkind.Changed.Errorf("%s was %v and is now %v; session_create opens a session there", old.Target, before, now)
	}
	request, url, err := t.request(old.Args)
	if err != nil {
		return nil, nil, err
	} else if url != old.URL {
		return nil, nil, moved(old.URL, url)
	}
	request.ID, request.Options.Commands = old.ID, old.Count
	for _, secret := range old.Typed {
		request.Options.Redactor.Add(secret)
	}
	s, err := t.openSession(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	var refused []string
	if s.Location() != old.Location {
		err = moved(old.Location, s.Location())
	} else {
		refused, err = s.Adopt(old.State.state())
	}
	if err != nil {
		t.closeSession(s, closedUnused)
		return nil, nil, err
	}
	s.reopened = true
	s.exported.learn(s.redactor, old.State.state().Exports) // which a detached job may print
	notes = append(notes, "This session was reopened in a new shell, with its folder and exports; functions, aliases and other variables are gone")
	if len(refused) > 0 {
		notes = append(notes, "The policy now refuses these exports, which were left out: "+strings.Join(refused, ", "))
	}
	return s, notes, nil
}

// followAll follows detached jobs, and waits until their output has caught up.
func (s *session) followAll(ctx context.Context, jobs []core.Detached) (notes []string) {
	ctx, cancel := context.WithTimeout(ctx, followTimeout)
	defer cancel()
	notes = make([]string, len(jobs))
	var following sync.WaitGroup
	for i, d := range jobs {
		following.Go(func() {
			job, err := s.Follow(ctx, d)
			if err != nil {
				notes[i] = fmt.Sprintf("The detached job %s (%.80s) may be running, and cannot be followed: %v", d.ID, d.Command, err)
				return
			}
			s.detached.Store(job, nil)
			settle(ctx, job, time.Now())
			state := "goes on"
			if !slices.Contains(s.Running(), job) {
				state = "has ended"
			}
			notes[i] = fmt.Sprintf("The detached job %s (%.80s) %s: see session_output", d.ID, d.Command, state)
		})
	}
	following.Wait()
	return notes
}

// earlierCommand says what became of a command from before the session was reopened, if that is on record.
func (s *session) earlierCommand(id string) error {
	i := slices.IndexFunc(s.earlier, func(c recordedCommand) bool { return c.ID == id && !c.running() })
	if i < 0 {
		return nil
	}
	c := s.earlier[i]
	how := cmp.Or(map[core.Status]string{
		core.Exited: fmt.Sprint("exited with code ", c.ExitCode), core.TimedOut: "timed out", core.Cancelled: "was stopped",
	}[c.Status], "has no known outcome")
	return errkind.NotFound.Errorf("command_id %s ran before the session was reopened, and %s; its output is gone", id, how)
}

// told has the target forget a detached job once the agent knows how it ended.
func (t *tenant) told(s *session, job *core.Job, result core.Result) {
	if result.Status == core.Running || result.Status == core.Unknown || t.lifetime.Err() != nil {
		return
	}
	if _, held := s.detached.LoadAndDelete(job); held {
		ctx, cancel := context.WithTimeout(t.lifetime, discardTimeout)
		defer cancel()
		_ = job.Discard(ctx) // what is left expires
		_ = s.save(func(r *record) { r.dropDetached(job.ID()) })
	}
}

// stopDetached stops a session's detached jobs, and returns a note on each that may still run.
func (s *session) stopDetached(ctx context.Context) (notes []string) {
	ctx, cancel := context.WithTimeout(ctx, defaultWait)
	defer cancel()
	var stopping sync.WaitGroup
	for key := range s.detached.Range {
		job := key.(*core.Job)
		stopping.Go(func() {
			result, _ := job.Interrupt(ctx)
			if job.Discard(ctx) == nil && result.Status != core.Unknown {
				_ = s.save(func(r *record) { r.dropDetached(job.ID()) })
			}
		})
	}
	stopping.Wait()
	_ = s.save(func(r *record) {
		for _, d := range r.Detached {
			notes = append(notes, fmt.Sprintf("the detached job %s was not seen to end; if it still runs, it is stopped at %s", d.ID, d.Deadline.UTC().Format(time.RFC3339)))
		}
	})
	return notes
}
