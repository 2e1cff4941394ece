package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A Job is a command that runs beside the shell, on a channel of its own.
type Job struct {
	stopper
	terminal bool
	typing   sync.Mutex
	column   int // bytes typed that the terminal may hold as one line

	stopOnce sync.Once
	stopping chan struct{}
	over     chan struct{}
	result   Result
}

// Spawn starts a job in the shell's folder, with its umask and exports. It does
// not wait for a running command. The context bounds the start, and not the
// job's life. An error means that the job did not start, unless it wraps
// transport.ErrLost.
//
// On a terminal all output goes to stdout, and Stdin is typed first. Without
// one the job reads Stdin and then end of file, and lasts until what it started
// with & has ended too.
func (s *Shell) Spawn(ctx context.Context, c Command, terminal bool, stdout, stderr io.Writer) (*Job, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	s.jobsMu.Lock()
	if s.life.Err() != nil {
		s.jobsMu.Unlock()
		return nil, ErrClosed
	}
	s.jobs.Add(1)
	s.jobsMu.Unlock()

	ctx, cancel := s.bound(ctx)
	defer cancel()
	j := &Job{terminal: terminal, stopping: make(chan struct{}), over: make(chan struct{})}
	j.keeper, j.tag = s.keeper, s.tags.Add(1)
	if err := j.start(ctx, s, c, stdout, stderr); err != nil {
		s.jobs.Done()
		return nil, fmt.Errorf("starting a job on %s: %w", s.transport.Target(), err)
	}
	go func() {
		defer s.jobs.Done()
		j.supervise(s.life, c.Tidy)
	}()
	return j, nil
}

// supervise waits for the job's end, brings it about if asked to, and cleans up.
func (j *Job) supervise(life context.Context, tidy bool) {
	end := sync.OnceFunc(func() { close(j.over) })
	defer end()
	j.keeper.commands.Add(1)
	defer j.keeper.commands.Add(-1)
	j.result.End, j.result.ExitCode = Stopped, -1
	select {
	case <-j.exchange.done:
		j.conclude()
	case <-j.channel.dead:
		j.conclude()
	case <-j.stopping:
		if stopped, notes := j.stop(); stopped {
			_, more := j.drain()
			j.result.Notes = append(notes, more...)
		} else {
			j.conclude()
		}
	case <-life.Done():
	}
	j.exchange.mute()
	j.result.Notes = append(j.result.Notes, j.exchange.writerNotes()...)
	if tidy && j.result.End == Exited {
		end()
	}
	j.keeper.release(j.channel, j.leader, false)
	j.channel.close()
}

func (j *Job) conclude() {
	if exitCode, known := j.channel.outcome(j.keeper); known {
		j.result.End, j.result.ExitCode = Exited, exitCode
	} else {
		j.result.End, j.result.Notes = Lost, []string{noteLost}
	}
}

// Wait returns when the job is over. If ctx ends first, it stops the job and
// all that it started. It may be called more than once.
func (j *Job) Wait(ctx context.Context) Result {
	select {
	case <-j.over:
	case <-ctx.Done():
		j.stopOnce.Do(func() { close(j.stopping) })
		<-j.over
	}
	return j.result
}

// Input types data at the job's terminal. If ctx ends first, because the job
// does not read, the data may still arrive later.
func (j *Job) Input(ctx context.Context, data []byte) error {
	if !j.terminal {
		return errors.New("the job has no terminal, so it takes no input: start it with one")
	}
	errOver := errors.New("the job has ended, so it takes no input")
	if isClosed(j.exchange.done) || isClosed(j.over) {
		return errOver
	}
	data, err := j.keysFor(data)
	if err != nil {
		return err
	}
	written := make(chan error, 1)
	j.channel.enqueue(func() {
		_, err := j.channel.process.Stdin().Write(data)
		written <- err
	})
	select {
	case err := <-written:
		return err
	case <-j.over:
		if len(written) > 0 {
			return <-written
		}
		return errOver
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
