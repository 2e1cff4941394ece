package store

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Durability says how far a write must get before its caller goes on.
type Durability int

const (
	// Queued is not waited for. It goes out with the next commit, or very soon.
	Queued Durability = iota
	// Committed survives the death of the process.
	Committed
	// Logged survives a power cut, as does everything that was written before it. Reads may
	// show it as late as if it were Queued.
	Logged
	// Synced is Logged and Committed.
	Synced
)

const (
	flushInterval = 25 * time.Millisecond // how long a Queued write waits for a commit to share
	maxQueued     = 128                   // past this many, even those are waited for
)

type statement struct {
	text string
	args []any
}

func (s statement) size() (size int64) {
	for _, arg := range s.args {
		if blob, ok := arg.([]byte); ok {
			size += int64(len(blob))
		}
	}
	return size
}

// A stream is one run's writes. After one fails no later one is tried, so the
// journal always holds an unbroken beginning of the run.
type stream struct {
	failure   atomic.Pointer[error]
	committed func()     // may be nil
	delays    chan error // as in Writer
	lost      chan error
}

func newStream(committed func()) *stream {
	return &stream{committed: committed, delays: make(chan error, 1), lost: make(chan error, 1)}
}

// offer sends an error unless an earlier one is still unread.
func offer(to chan error, err error) {
	select {
	case to <- err:
	default:
	}
}

func (s *stream) err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

type write struct {
	stream     *stream
	statements []statement
	err        error
}

// A group is the writes that share one transaction and at most one disk sync.
type group struct {
	writes  []*write
	synced  bool
	overdue *time.Timer // commits it if nobody waits; nil until it has a Queued write
	done    chan struct{}
}

// A committer puts writes in order and stores them in groups. Whoever waits for a group
// first commits it, so a lone writer pays for no hand-off, and those who arrive during
// a commit share the next.
type committer struct {
	mu   sync.Mutex
	next *group

	lock chan struct{} // held while using to
	to   transactor
}

// A transactor is where a committer's groups go.
type transactor interface {
	// transact stores statements together or not at all. It calls delayed, once, if that
	// is taking long for a reason that may pass.
	transact(statements []statement, delayed func(reason error)) error
	// sync makes all that was stored survive a power cut.
	sync() error
}

// noticeableDelay is how long a transaction waits before its runs are told why.
const noticeableDelay = 2 * time.Second

func newCommitter(to transactor) *committer {
	return &committer{to: to, lock: make(chan struct{}, 1)}
}

// enqueue fixes a write's place in the order, and returns a function that waits
// for its durability.
func (c *committer) enqueue(s *stream, d Durability, statements []statement) (wait func() error) {
	w := &write{stream: s, statements: statements}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &group{done: make(chan struct{})}
	}
	g := c.next
	g.writes = append(g.writes, w)
	g.synced = g.synced || d >= Logged
	if d == Queued && len(g.writes) < maxQueued {
		if g.overdue == nil {
			g.overdue = time.AfterFunc(flushInterval, c.flush)
		}
		return s.err
	}
	return func() error {
		select {
		case <-g.done:
		case c.lock <- struct{}{}:
			select {
			case <-g.done:
			default:
				c.commitNext()
			}
			<-c.lock
		}
		return w.err
	}
}

func (c *committer) flush() {
	c.lock <- struct{}{}
	c.commitNext()
	<-c.lock
}

func (c *committer) commitNext() {
	c.mu.Lock()
	g := c.next
	c.next = nil
	c.mu.Unlock()
	if g == nil {
		return
	}
	if g.overdue != nil {
		g.overdue.Stop()
	}
	defer close(g.done)
	if err := c.commit(g.writes); err != nil {
		c.commitApart(g.writes, err)
	}
	if g.synced {
		fail(g.writes, c.to.sync())
	}
}

// commitApart gives each run of a group that failed a try of its own, so that one's
// fault stops no other.
func (c *committer) commitApart(writes []*write, err error) {
	byStream := map[*stream][]*write{}
	for _, w := range writes {
		byStream[w.stream] = append(byStream[w.stream], w)
	}
	for _, writes := range byStream {
		if len(byStream) > 1 {
			err = c.commit(writes)
		}
		fail(writes, err)
	}
}

// fail ends the streams of writes, if there is an error.
func fail(writes []*write, err error) {
	if err == nil {
		return
	}
	for _, w := range writes {
		w.stream.failure.CompareAndSwap(nil, &err)
		w.err = err
	}
}

func (c *committer) commit(writes []*write) error {
	var statements []statement
	streams := map[*stream]bool{}
	for _, w := range writes {
		if w.err = w.stream.err(); w.err == nil {
			statements, streams[w.stream] = append(statements, w.statements...), true
		}
	}
	if len(streams) == 0 {
		return nil
	}
	err := c.to.transact(statements, func(reason error) {
		for s := range streams {
			offer(s.delays, reason)
		}
	})
	for s := range streams {
		if err == nil && s.committed != nil {
			s.committed()
		}
	}
	return err
}
