package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/execkit-go/execkit/cmd/execkit/internal/errkind"
	"github.com/execkit-go/execkit/cmd/execkit/internal/operator"
	"github.com/execkit-go/execkit/safety/redact"
)

// maxEndedSessions is how many closed sessions can still be told from unknown ones.
const maxEndedSessions = 1024

// A session is an open shell and what the server tracks about it.
type session struct {
	*operator.Session
	history  history
	redactor *redact.Redactor
	exported exportedSecrets
	sudo     string // the user that it acts as, or "" for the login
	// foreground is held by the call that waits for the shell's command.
	foreground chan struct{}

	recorder  recorder
	reopened  bool
	earlier   []recordedCommand      // from before it was reopened
	detached  sync.Map               // its keys are the detached jobs whose end the agent has yet to see
	note      atomic.Pointer[string] // for the next answer
	idleSince time.Time              // set when it leaves the table

	// These are guarded by the table's lock.
	users    int // calls and running commands
	lastUsed time.Time
	expiry   *time.Timer // nil when sessions never expire
}

// A sessionTable holds one owner's sessions.
type sessionTable struct {
	mu      sync.Mutex
	open    []*session // oldest first
	ends    []sessionEnd
	drained bool
}

type sessionEnd struct{ id, how string }

// reserveSession takes a place under the cap before any slow work, so that calls
// which race cannot all pass it. closeSession gives it back.
func (t *tenant) reserveSession() error {
	if t.slots.TryAcquire(1) {
		return nil
	}
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	return errkind.Limit.Errorf("session limit reached (%d); end one with session_destroy, or the operator can raise EXECKIT_MCP_MAX_SESSIONS; %s",
		t.op.Config.MCP.MaxSessions, t.table.listing())
}

// The reasons for closing a session, as the audit log has them.
const (
	closedByAgent    = "destroyed"
	closedIdle       = "reaped"
	closedUnused     = "cancelled"
	closedByShutdown = "shutdown"
)

// closeSession leaves a session to be reopened after a shutdown, or while it has a result to give.
func (t *tenant) closeSession(s *session, reason string) {
	t.slots.Release(1)
	_ = s.CloseFor(reason) // its shell has ended either way, and nobody is left to tell
	s.closeRecord(cmp.Or(s.idleSince, time.Now()), func(r *record) bool {
		return reason == closedByShutdown || reason == closedIdle && len(r.Detached) > 0
	})
}

// addSession makes a session known, unless the server has shut down meanwhile.
func (t *tenant) addSession(s *session) bool {
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	if t.table.drained {
		return false
	}
	s.lastUsed, t.table.open = time.Now(), append(t.table.open, s)
	if ttl := t.op.Config.MCP.SessionTTL; ttl > 0 {
		s.expiry = time.AfterFunc(ttl, func() { t.expire(s, ttl) })
	}
	return true
}

func (t *tenant) expire(s *session, ttl time.Duration) {
	if !t.begin() {
		return
	}
	defer t.work.Done()
	if t.table.removeIfIdle(s, ttl) {
		t.closeSession(s, closedIdle)
	}
}

// removeIfIdle removes a session that has expired, or else resets its timer.
func (t *sessionTable) removeIfIdle(s *session, ttl time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.open, s) {
		return false
	}
	if left := ttl - s.idle(); left > 0 {
		s.expiry.Reset(left)
		return false
	}
	t.retire(s, fmt.Sprintf("expired after %v without use", ttl))
	return true
}

func (s *session) idle() time.Duration {
	if s.users > 0 {
		return 0
	}
	return time.Since(s.lastUsed)
}

// use returns a session, which cannot expire until it is released.
func (t *sessionTable) use(id string) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, err := t.find(id)
	if err == nil {
		s.users++
	}
	return s, err
}

func (t *sessionTable) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
}

func (t *sessionTable) remove(id string) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, err := t.find(id)
	if err == nil {
		t.retire(s, "was destroyed")
	}
	return s, err
}

// drain removes all sessions, and takes no more.
func (t *sessionTable) drain() []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := slices.Clone(t.open)
	for _, s := range all {
		t.retire(s, "ended with the server")
	}
	t.drained = true
	return all
}

func (t *sessionTable) retire(s *session, how string) {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	s.idleSince = time.Now().Add(-s.idle())
	t.open = slices.DeleteFunc(t.open, func(other *session) bool { return other == s })
	t.ends = append(t.ends[max(0, len(t.ends)+1-maxEndedSessions):], sessionEnd{s.ID, how})
}

func (t *sessionTable) find(id string) (*session, error) {
	if i := slices.IndexFunc(t.open, func(s *session) bool { return s.ID == id }); i >= 0 {
		return t.open[i], nil
	}
	if i := slices.IndexFunc(t.ends, func(end sessionEnd) bool { return end.id == id }); i >= 0 {
		return nil, errkind.NotFound.Errorf("session_id %q %s; session_create opens another; %s", id, t.ends[i].how, t.listing())
	}
	return nil, errkind.NotFound.Errorf("unknown session_id %.100q; session_create opens one; %s", id, t.listing())
}

func (t *sessionTable) listing() string {
	if len(t.open) == 0 {
		return "you have none open"
	}
	ids := make([]string, len(t.open))
	for i, s := range t.open {
		ids[i] = s.ID
	}
	return "open sessions: " + strings.Join(ids, ", ")
}

type sessionArgs struct {
	SessionID string `json:"session_id" required:"true" help:"From session_create"`
}

func (a sessionArgs) sessionID() string { return a.SessionID }
