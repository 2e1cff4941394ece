package shell

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/execkit-go/execkit/transport"
)

const (
	stdout = iota
	stderr
)

// trailTimeout is how long output may trail the death of a channel's process.
const trailTimeout = 250 * time.Millisecond

// atomicWriteSize is how much a pipe takes whole or not at all, on any system.
const atomicWriteSize = 512

// A channel is a supervisor or a job's wrapper, and the streams that it shares
// with the shell under it.
type channel struct {
	process transport.Process
	token   string
	*inbox

	// Set once a worker has started, if the channel is durable.
	folder    string
	group     int
	hadStep   bool // a receipt names its folder
	unsettled bool // its last step may still be running

	received atomic.Int64 // about how many bytes have come since a step cleared the folder's copy

	ended chan struct{} // closed once the process has, though output may trail
	// dead is closed once nothing more will arrive. The two fields then say why.
	dead     chan struct{}
	exitCode int
	err      error

	broken   atomic.Bool // set ahead of dead
	cancel   context.CancelFunc
	lastSend chan struct{}
}

// openChannel starts script, which follows launch.sh and gets args after the token.
func openChannel(ctx context.Context, t transport.Transport, script string, terminal bool, args ...string) (*channel, error) {
	token := newToken()
	args = append([]string{"sh", "-c", assemble("", launchScript, script), "execkit", token}, args...)
	process, err := t.Start(ctx, transport.Command{Args: args, Terminal: terminal})
	if err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(context.Background())
	c := &channel{
		process: process, token: token, inbox: newInbox(terminal),
		ended: make(chan struct{}), dead: make(chan struct{}), cancel: cancel,
	}
	drained := make(chan struct{}, 2)
	for stream, r := range []io.Reader{process.Stdout(), process.Stderr()} {
		go func() {
			split(r, token,
				func(data []byte) {
					c.received.Add(int64(len(data)))
					c.output(stream, data)
				},
				func(kind byte, payload []byte) {
					c.received.Add(int64(len(token) + len(payload)))
					c.marker(stream, kind, payload)
				})
			drained <- struct{}{}
		}()
	}
	go c.awaitEnd(life, drained)
	return c, nil
}

// awaitEnd waits for the channel's process to end and its output to be read.
func (c *channel) awaitEnd(life context.Context, drained <-chan struct{}) {
	defer close(c.dead)
	c.exitCode, c.err = c.process.Wait(life)
	c.broken.Store(true)
	close(c.ended)
	if c.err != nil || c.exitCode != 0 {
		// No marker is on its way, and an orphan may hold the streams open.
		var cancel context.CancelFunc
		life, cancel = context.WithTimeout(life, trailTimeout)
		defer cancel()
	}
	for range 2 {
		select {
		case <-drained:
		case <-life.Done():
		}
	}
}

// send writes text after whatever was sent before, and does not wait. The
// result is closed if not a byte of it could be written.
func (c *channel) send(text ...part) (refused <-chan struct{}) {
	if len(text) == 1 && !text[0].escape && c.sendAtOnce(text[0].data) {
		return nil
	}
	failed := make(chan struct{})
	c.enqueue(func() {
		if n, err := message(text).WriteTo(c.process.Stdin()); err != nil && n == 0 {
			c.broken.Store(true)
			close(failed)
		}
	})
	return failed
}

// sendAtOnce writes all of a short text to a local pipe, or nothing if that would mean
// waiting. It spares a quick command the time that it takes to wake another thread.
func (c *channel) sendAtOnce(text []byte) (sent bool) {
	pipe, local := c.process.Stdin().(*os.File)
	previous := locked(c.inbox, &c.lastSend)
	if !local || c.terminal || len(text) > atomicWriteSize || previous != nil && !isClosed(previous) {
		return false
	}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Write(func(fd uintptr) bool {
			_, err := syscall.Write(int(fd), text)
			sent = err == nil
			return true
		})
	}
	return sent
}

// endInput sends end of file after whatever was sent before.
func (c *channel) endInput() { c.enqueue(func() { _ = c.process.Stdin().Close() }) }

// enqueue runs write in the background, after earlier writes. Closing the
// channel ends them all.
func (c *channel) enqueue(write func()) {
	done := make(chan struct{})
	c.mu.Lock()
	previous := c.lastSend
	c.lastSend = done
	c.mu.Unlock()
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		write()
	}()
}

func (c *channel) close() {
	c.broken.Store(true)
	c.cancel()
	_ = c.process.Close()
	<-c.dead
}
