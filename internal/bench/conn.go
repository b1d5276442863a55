package bench

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// CallTimeout bounds one call. It is well above the longest wait for a leader.
const CallTimeout = 15 * time.Second

// maxReplyBytes is several times the largest reply to a workload.
const maxReplyBytes = 256 << 20

// Endpoint is a server's port.
type Endpoint struct {
	Address string
	// Token is the bearer token or the Redis password, if any.
	Token string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Prefix goes in front of every HTTP path.
	Prefix string
}

// wire is a connection that is dialled again after it has failed.
type wire struct {
	Endpoint
	ctx     context.Context
	conn    net.Conn
	unwatch func() bool
	reader  *bufio.Reader
	// request and reply are reused from call to call.
	request, reply []byte
}

func (w *wire) dial() (err error) {
	dialer := &net.Dialer{Timeout: CallTimeout}
	var conn net.Conn
	if w.TLS != nil {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: w.TLS}).DialContext(w.ctx, "tcp", w.Address)
	} else {
		conn, err = dialer.DialContext(w.ctx, "tcp", w.Address)
	}
	if err != nil {
		return err
	}
	w.conn, w.reader = conn, bufio.NewReader(conn)
	w.unwatch = context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	return nil
}

func (w *wire) send(request []byte) error {
	if err := w.conn.SetDeadline(time.Now().Add(CallTimeout)); err != nil {
		return err
	}
	_, err := w.conn.Write(request)
	return err
}

// line returns the next line without its end. It is valid until the next read.
func (w *wire) line() ([]byte, error) {
	line, err := w.reader.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	if len(line) < 2 || line[len(line)-2] != '\r' {
		return nil, fmt.Errorf("the reply has a line that does not end in CR LF: %.80q", line)
	}
	return line[:len(line)-2], nil
}

// read appends size bytes to the reply.
func (w *wire) read(size int64) error {
	held := len(w.reply)
	if size < 0 || size > int64(maxReplyBytes-held) {
		return fmt.Errorf("the reply announces %d bytes", size)
	}
	w.reply = slices.Grow(w.reply, int(size))[:held+int(size)]
	_, err := io.ReadFull(w.reader, w.reply[held:])
	return err
}

// Close closes the connection.
func (w *wire) Close() {
	if w.conn != nil {
		w.unwatch()
		_ = w.conn.Close()
		w.conn = nil
	}
}
