package hooks

import (
	"context"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

// Dial is the node's network. A cut holds bytes back, and the news of a closed
// or refused connection too: a real partition gives no signal either.
func (b *Board) Dial(ctx context.Context, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	cut := &b.Cut[target.Port()]
	for cut.Load() != 0 {
		select {
		case <-ctx.Done():
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: ctx.Err()}
		case <-time.After(pollInterval):
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, cut: cut}, nil
}

type link struct {
	net.Conn
	cut                         *atomic.Uint32
	closed                      atomic.Bool
	readDeadline, writeDeadline atomic.Pointer[time.Time]
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if held := l.hold(Inbound, &l.readDeadline); held != nil {
		if n > 0 {
			_ = l.Close() // the stream cannot go on without those bytes
		}
		return 0, held
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	if err := l.hold(Outbound, &l.writeDeadline); err != nil {
		return 0, err
	}
	return l.Conn.Write(p)
}

func (l *link) hold(direction uint32, deadline *atomic.Pointer[time.Time]) error {
	for l.cut.Load()&direction != 0 {
		if l.closed.Load() {
			return net.ErrClosed
		}
		if at := deadline.Load(); at != nil && !at.IsZero() && time.Now().After(*at) {
			return os.ErrDeadlineExceeded
		}
		time.Sleep(pollInterval)
	}
	return nil
}

func (l *link) Close() error {
	l.closed.Store(true)
	return l.Conn.Close()
}

func (l *link) SetDeadline(at time.Time) error {
	l.readDeadline.Store(&at)
	l.writeDeadline.Store(&at)
	return l.Conn.SetDeadline(at)
}

func (l *link) SetReadDeadline(at time.Time) error {
	l.readDeadline.Store(&at)
	return l.Conn.SetReadDeadline(at)
}

func (l *link) SetWriteDeadline(at time.Time) error {
	l.writeDeadline.Store(&at)
	return l.Conn.SetWriteDeadline(at)
}
