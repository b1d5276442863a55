package httpapi

import (
	"net"
	"os"
	"sync"
	"time"
)

// deadlineSlack is how far off a socket's deadline may be.
const deadlineSlack = time.Second

// longAgo is after the zero time, and after the time in 1970 with which net/http interrupts a read.
var longAgo = time.Unix(3600, 0)

// Listener returns a listener for the server that New returns. It goes below TLS.
//
// For each request net/http moves the socket's deadlines nine times, and starts
// a read that only watches for the client hanging up. Together they cost more
// than issuing an ID. These connections move a deadline when a read or write
// needs it and it is off by more than deadlineSlack, and leave the watching
// out: every call bounds its own wait.
func Listener(listener *net.TCPListener) net.Listener { return thriftyListener{listener} }

type thriftyListener struct{ *net.TCPListener }

func (l thriftyListener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &thriftyConn{Conn: socket, socket: socket}
	c.changed.L = &c.mu
	return c, nil
}

type thriftyConn struct {
	net.Conn
	socket *net.TCPConn

	mu          sync.Mutex
	changed     sync.Cond
	read, write deadline
	closed      bool
}

// deadline is a time that was asked for, and the one that the socket has.
type deadline struct{ asked, set time.Time }

func (d *deadline) apply(set func(time.Time) error) {
	if d.asked.Sub(d.set).Abs() > deadlineSlack {
		d.set = d.asked
		_ = set(d.set) // a closed socket shows in the read or write
	}
}

// Read takes a read with no deadline for the watch. The server's timeouts give
// every other read one, and it ends the watch by setting one.
func (c *thriftyConn) Read(p []byte) (int, error) {
	c.mu.Lock()
	// The watch may not have begun by the time that it is ended, with a deadline long past.
	if c.read.asked.Before(longAgo) {
		defer c.mu.Unlock()
		for c.read.asked.IsZero() && !c.closed {
			c.changed.Wait()
		}
		return 0, os.ErrDeadlineExceeded
	}
	c.read.apply(c.socket.SetReadDeadline)
	c.mu.Unlock()
	return c.socket.Read(p)
}

func (c *thriftyConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.write.apply(c.socket.SetWriteDeadline)
	c.mu.Unlock()
	return c.socket.Write(p)
}

func (c *thriftyConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read.asked = t
	c.changed.Broadcast()
	return nil
}

func (c *thriftyConn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write.asked = t
	return nil
}

func (c *thriftyConn) SetDeadline(t time.Time) error {
	_ = c.SetWriteDeadline(t) // it never fails
	return c.SetReadDeadline(t)
}

// CloseWrite lets a client that is still sending read its refusal.
func (c *thriftyConn) CloseWrite() error { return c.socket.CloseWrite() }

func (c *thriftyConn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.changed.Broadcast()
	return c.socket.Close()
}
