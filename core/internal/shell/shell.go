// Package shell keeps a persistent shell on any transport, with nothing
// installed on the target.
//
// A session has two channels. On one a supervisor starts the worker, bash or
// else sh, which runs commands (frame.go) and answers with markers in its own
// output (marker.go). On the other a keeper delivers signals (stop.go) and
// cleans up after us. A job gets a third.
//
// There is one way to recover. After exit, errexit, exec, a kill, a stop or a
// lost connection the worker is dead, and the next command gets a new one with
// the last known state laid over it (setup.go).
//
// Only a durable shell writes files on the target: the receipts by which a
// command's outcome can be had after the connection has gone (durable.go).
package shell

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/execkit-go/execkit/transport"
)

// ErrClosed is the error of a call on a closed Shell.
var ErrClosed = errors.New("the shell is closed")

// Options say how a Shell starts.
type Options struct {
	// Dir is the folder to start in; "" is the login's, and "~" or "~/x" start
	// at the target's home. Create makes it if it is missing.
	Dir    string
	Create bool

	// State is put back afterwards: its Exports are laid over the login's, its
	// Unset are removed, and if it has a Dir, that and its Umask are taken. If
	// that Dir is gone, the first command is refused as after a reconnection.
	State *State

	// KeepServices leaves a process running at the shell's end if it has let go of the
	// shell's output. Otherwise only those under nohup or setsid live on.
	KeepServices bool
	// Durable, if set, names the shell's folders on the target. It implies KeepServices.
	Durable string
}

// A Shell is a persistent shell. It is safe for concurrent use, and runs one
// command at a time.
type Shell struct {
	transport transport.Transport
	keeper    *keeper
	tags      atomic.Uint64
	view      atomic.Pointer[view]

	name, start   string
	durable       string
	keepsReceipts bool

	life      context.Context
	end       context.CancelFunc
	closeOnce sync.Once
	jobsMu    sync.Mutex // orders the start of a job against Close
	jobs      sync.WaitGroup

	// lock is held by Run and Close, and guards the fields after it.
	lock        chan struct{}
	channel     *channel // nil when there is none
	leader      int      // the supervisor's id
	worker      *worker  // nil when there is none
	login       State
	definitions string   // left by the last worker for the next
	background  []int    // jobs that commands on this channel started with &
	jobsAlive   bool     // one of them ran when the last command ended
	notes       []string // for the next result
	refusal     error    // for the next command
}

// A view is the state as callers see it.
type view struct{ whole, changes State }

// Start opens a shell. The context bounds the opening, and not the shell's life.
// Closing the shell leaves the transport open.
func Start(ctx context.Context, t transport.Transport, o Options) (*Shell, error) {
	var wanted State
	if o.State != nil {
		wanted = *o.State
	}
	if err := errors.Join(validate(o.Dir, nil), wanted.Validate()); err != nil {
		return nil, err
	}
	s := &Shell{transport: t, durable: o.Durable, keeper: newKeeper(t, o.KeepServices || o.Durable != ""), lock: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.tags.Store((1e8 + rand.Uint64N(9e8)) * tagsPerSession)
	if err := s.open(ctx, o, wanted); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// State returns the state after the last finished command. It never waits.
func (s *Shell) State() State { return s.view.Load().whole }

// Changes is State with only the exports that differ from the login's. Given
// to Start, it makes a fresh login into this session.
func (s *Shell) Changes() State { return s.view.Load().changes }

// Name is the kind of shell: "bash", "dash", "ash", or "sh" for any other.
func (s *Shell) Name() string { return s.name }

// StartDir is the absolute form of Options.Dir.
func (s *Shell) StartDir() string { return s.start }

func (s *Shell) publish(state State) {
	changes := state.since(s.login)
	state.Unset = changes.Unset
	s.view.Store(&view{whole: state, changes: changes})
}

// bound returns a context that also ends when the shell is closed.
func (s *Shell) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(s.life, func() { cancel(ErrClosed) })
	return ctx, func() { unhook(); cancel(nil) }
}

// Close stops a running command and ends the shell and its jobs. Processes
// detached with setsid or nohup live on. A durable shell's receipts stay.
func (s *Shell) Close() error {
	s.End(context.Background(), false)
	return nil
}

// End is Close, and returns notes on the processes that it ended. With discard it also
// removes the receipts under the shell's name, connecting within ctx if it must.
func (s *Shell) End(ctx context.Context, discard bool) (notes []string) {
	s.closeOnce.Do(func() {
		s.jobsMu.Lock()
		s.end()
		s.jobsMu.Unlock()
		s.lock <- struct{}{}
		defer func() { <-s.lock }()
		if c := s.channel; c != nil && s.worker != nil && !c.broken.Load() {
			// Have it exit rather than kill it, so that a user's EXIT trap runs.
			c.send(append(s.worker.leaveLoop(), plain("__ek_closing=y;\\command exit\n"))...)
			waitFor(drainTimeout, c.gone, c.dead)
			if c.folder != "" && len(s.background) == 0 {
				// It usually ends by itself at once, and the watchdog's look at it takes longer.
				c.endInput()
				waitFor(selfEndTimeout, c.ended, nil)
			}
		}
		if ended := s.disconnect(); len(ended) > 0 && s.keeper.keepServices {
			notes = append(notes, fmt.Sprintf(noteEnded, strings.Join(slices.Compact(slices.Sorted(slices.Values(ended))), ", ")))
		}
		s.jobs.Wait()
		if discard && s.durable != "" {
			s.keeper.discard(ctx, s.durable)
		}
		s.keeper.close()
	})
	return notes
}

// disconnect gives up the channel, and ends what runs on it, but for a step. It returns
// the names of those processes.
func (s *Shell) disconnect() (ended []string) {
	c := s.channel
	if c == nil {
		return nil
	}
	c.endInput()
	ended = s.keeper.release(c, s.leader, len(s.background) == 0)
	c.close()
	s.channel, s.worker, s.leader, s.background, s.jobsAlive = nil, nil, 0, nil, false
	return ended
}
