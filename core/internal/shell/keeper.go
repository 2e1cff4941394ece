package shell

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/execkit-go/execkit/transport"
)

const (
	// answerTimeout is how long a keeper may take to say that it has heard a request, before
	// the link counts as lost. It then has workTimeout, since a busy target is slow to search.
	answerTimeout  = 5 * time.Second
	workTimeout    = time.Minute
	maxAnswerBytes = 64 << 20
	// heartbeatInterval is how often a keeper hears from us while a command runs. That tells
	// a watchdog that we are there, and keeps sshd from closing the keeper's channel as idle.
	heartbeatInterval = time.Second
)

// A keeper is our end of keeper.sh. It is safe for concurrent use.
type keeper struct {
	transport    transport.Transport
	keepServices bool
	commands     atomic.Int32 // that are running

	mu      sync.Mutex
	process *keeperProcess
	watched map[*channel]string // the request that put each under watch
	closed  bool
}

// A keeperProcess is one process that runs keeper.sh.
type keeperProcess struct {
	process  transport.Process
	token    string
	requests chan string
	answers  chan string
	lock     chan struct{} // held from a question to its answer
	dead     chan struct{}
}

func newKeeper(t transport.Transport, keepServices bool) *keeper {
	return &keeper{transport: t, keepServices: keepServices, watched: map[*channel]string{}}
}

// running returns the keeper's process, or nil if it has none.
func (k *keeper) running() *keeperProcess {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.process == nil || isClosed(k.process.dead) {
		return nil
	}
	return k.process
}

// ensure starts a keeper unless one is running.
func (k *keeper) ensure(ctx context.Context) error {
	if k.running() != nil {
		return nil
	}
	args := []string{"sh", "-c", assemble("", hangUpScript, foldersScript, keeperScript), "execkit-keeper"}
	if k.keepServices {
		args = append(args, "keep")
	}
	process, err := k.transport.Start(ctx, transport.Command{Args: args})
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		_ = process.Close()
		return ErrClosed
	}
	if k.process != nil && !isClosed(k.process.dead) {
		return process.Close()
	}
	k.process = k.serve(process)
	// The ids of a dead channel may be another process's by now.
	maps.DeleteFunc(k.watched, func(c *channel, _ string) bool { return c.broken.Load() })
	for _, request := range k.watched {
		k.process.send(request)
	}
	return nil
}

func (k *keeper) serve(process transport.Process) *keeperProcess {
	l := &keeperProcess{
		process: process, token: newToken(),
		requests: make(chan string, 16), answers: make(chan string, 2),
		lock: make(chan struct{}, 1), dead: make(chan struct{}),
	}
	go func() { _, _ = io.CopyN(io.Discard, process.Stderr(), maxAnswerBytes) }()
	go l.write(&k.commands)
	go l.read()
	return l
}

// write passes requests on. An empty one is end of file.
func (l *keeperProcess) write(commands *atomic.Int32) {
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()
	for {
		request := "beat\n"
		select {
		case request = <-l.requests:
		case <-heartbeat.C:
			if commands.Load() == 0 {
				continue
			}
		case <-l.dead:
			return
		}
		if request == "" {
			_ = l.process.Stdin().Close()
			heartbeat.Stop()
		} else if _, err := io.WriteString(l.process.Stdin(), request); err != nil {
			_ = l.process.Close()
		}
	}
}

func (l *keeperProcess) read() {
	defer close(l.dead)
	defer l.process.Close()
	lines := bufio.NewScanner(l.process.Stdout())
	var answer strings.Builder
	for lines.Scan() && answer.Len() < maxAnswerBytes {
		if lines.Text() != l.token {
			answer.WriteString(lines.Text() + "\n")
			continue
		}
		select {
		case l.answers <- answer.String():
		default:
		}
		answer.Reset()
	}
}

func (l *keeperProcess) send(request string) {
	select {
	case l.requests <- request:
	case <-l.dead:
	}
}

// ask sends requests and returns what they printed. A keeper that does not
// answer in time is dropped, which makes it clean up if it ever hears of it.
func (k *keeper) ask(requests string) (string, error) { return k.askWithin(workTimeout, requests) }

func (k *keeper) askWithin(work time.Duration, requests string) (string, error) {
	l := k.running()
	if l == nil {
		return "", transport.ErrLost
	}
	l.lock <- struct{}{}
	defer func() { <-l.lock }()
	limit := time.AfterFunc(answerTimeout, func() { _ = l.process.Close() })
	defer limit.Stop()
	echo := "echo " + l.token + "\n"
	l.send(echo + requests + echo)
	if _, err := l.answer(); err != nil {
		return "", err
	}
	limit.Reset(work)
	return l.answer()
}

func (l *keeperProcess) answer() (string, error) {
	select {
	case answer := <-l.answers:
		return answer, nil
	case <-l.dead:
		return "", transport.ErrLost
	}
}

// send sends requests, and does not wait for them to be done.
func (k *keeper) send(requests string) {
	if l := k.running(); l != nil {
		l.send(requests)
	}
}

// watch has the channel ended when the keeper's input ends. The shell is 0 while the
// channel has none.
func (k *keeper) watch(c *channel, leader, shell int) {
	request := fmt.Sprintf("watch %d %d\n", leader, shell)
	if c.folder != "" {
		request = "folder " + c.folder + "\n"
	}
	k.mu.Lock()
	k.watched[c] = request
	k.mu.Unlock()
	k.send(request)
}

// release ends a channel's processes, but for those that are to live on, and returns their
// names. Tidy says that all but its shell are in its group, which saves a search.
// A durable channel ends by itself once its step has.
func (k *keeper) release(c *channel, leader int, tidy bool) (ended []string) {
	k.mu.Lock()
	_, watched := k.watched[c]
	delete(k.watched, c)
	k.mu.Unlock()
	if !watched {
		return nil
	}
	request := fmt.Sprintf("release %d", leader)
	switch gone := isClosed(c.gone); {
	case c.unsettled:
		request = "folder\nclose " + c.folder
	case c.folder != "":
		request = fmt.Sprintf("folder\nclose %s\nawait %[1]s", c.folder)
	case gone && tidy:
		request += " tidy"
	case gone:
		request += " gone"
	}
	if c.folder != "" && !c.hadStep {
		request += "\nremove " + c.folder
	}
	names, _ := k.ask(request + "\n")
	return strings.FieldsFunc(names, func(r rune) bool { return r == '\n' })
}

// close ends the keeper, and with it all that it watches.
func (k *keeper) close() {
	k.mu.Lock()
	k.closed = true
	idle := len(k.watched) == 0
	k.mu.Unlock()
	if l := k.running(); l != nil {
		if !idle {
			l.send("")
			waitFor(answerTimeout, l.dead, nil)
		}
		_ = l.process.Close()
		<-l.dead
	}
}
