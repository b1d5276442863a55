package resp

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime/debug"
	"time"
)

const (
	// The read buffer starts small, and grows while reads fill it.
	leastReadBytes = 512
	mostReadBytes  = 64 << 10
	// flushBytes is how much of a reply gathers before the client must take it.
	flushBytes = 64 << 10
	// linger is how long a client that broke a rule has to read why.
	linger = 500 * time.Millisecond
)

// conn is one client's connection. Only its own goroutine touches it, but for the socket.
type conn struct {
	server *Server
	socket net.Conn
	id     int64
	session
	buffers

	// extended is when the deadlines were last moved, or zero while the connection rests.
	extended time.Time
	// outage is the refusal that a command of this read got after waiting for a
	// leader in vain. Later ones get it at once, or a pipeline would wait for minutes.
	outage error
	// done is set once nothing more is to be run.
	done bool
}

// buffers is the memory that a busy connection reuses and a resting one gives up.
type buffers struct {
	in     []byte
	parser parser
	batch  batch
	ids    []int64
	// out has the replies so far, but for those of the batch.
	out writer
}

func (c *conn) serve() {
	defer c.server.forget(c)
	defer c.socket.Close()
	defer func() {
		if cause := recover(); cause != nil {
			c.server.logger.Error("a Redis connection panicked", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	c.refresh()
	c.rest()
	for !c.done && c.read() {
		c.outage = nil
		c.refresh()
		if err := c.runInput(); err != nil {
			c.server.logger.Debug("closing a Redis connection", "client", c.socket.RemoteAddr(), "error", err)
			c.hangUp(err)
			return
		}
		c.flush()
	}
}

// runInput runs the requests that have arrived whole, and keeps the rest.
func (c *conn) runInput() error {
	rest := c.in
	for !c.done {
		args, size, err := c.parser.next(rest, c.limits)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		if rest = rest[size:]; len(args) > 0 {
			c.dispatch(args)
		}
	}
	switch size := cap(c.in); {
	case len(rest) == size, len(c.in) == size && size < mostReadBytes && c.admitted:
		// Only a request within the limits can fill the buffer, so they bound this.
		c.in = append(make([]byte, 0, 2*size), rest...)
	case len(rest) < len(c.in):
		c.in = append(c.in[:0], rest...)
	}
	return nil
}

// read waits for more input, and reports whether any came.
func (c *conn) read() bool {
	// Shutdown interrupts a read through its deadline, so look after moving that.
	for c.server.closing.Err() == nil {
		n, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		if n > 0 {
			c.in = c.in[:len(c.in)+n]
			c.extendDeadlines()
			return true
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || c.extended.IsZero() {
			break
		}
		c.rest()
	}
	return false
}

// rest frees the buffers, and lets the client be silent for as long as it may.
func (c *conn) rest() {
	if len(c.in) == 0 {
		c.buffers = buffers{in: make([]byte, 0, leastReadBytes), out: writer{resp3: c.out.resp3}}
	}
	c.extended = time.Time{}
	_ = c.socket.SetReadDeadline(c.authenticateBy) // a broken socket shows in the next read
}

// extendDeadlines moves the deadlines only now and then, since timers cost
// more than an INCR does.
func (c *conn) extendDeadlines() {
	bounds := &c.server.bounds
	if !c.extended.IsZero() && time.Since(c.extended) < bounds.rest/2 {
		return
	}
	c.extended = time.Now()
	_ = c.socket.SetWriteDeadline(c.extended.Add(bounds.write)) // as in rest
	_ = c.socket.SetReadDeadline(c.extended.Add(bounds.rest))
	if !c.admitted && c.extended.After(c.authenticateBy) {
		c.done = true
	}
}

// flush sends every reply so far. While it waits nothing is read, so a client
// that does not take its replies holds up only itself.
func (c *conn) flush() {
	c.settle()
	if len(c.out.bytes) == 0 {
		return
	}
	c.extendDeadlines()
	if c.server.calls.Err() != nil {
		c.done = true
	} else if _, err := c.socket.Write(c.out.bytes); err != nil {
		// Closed now, since the rest of an EXEC still runs, and must not write after a gap.
		c.done = true
		_ = c.socket.Close()
	}
	c.out.bytes = c.out.bytes[:0]
}

// hangUp sends a last error. Closing with input unread would reset the
// connection, and the client might never see it; so input is dropped for a moment.
func (c *conn) hangUp(reason error) {
	c.out.failure(reason)
	c.settle()
	_ = c.socket.SetDeadline(time.Now().Add(linger)) // nothing can be done about a failure from here on
	_, _ = c.socket.Write(c.out.bytes)
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok {
		_ = socket.CloseWrite()
	}
	_, _ = io.CopyN(io.Discard, c.socket, 4<<20)
}
