package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// The protocols on the peer port, as ALPN names them. A greeting is open to
// whoever has the secret. The others must name this very node as the TLS
// server name, because Raft takes whoever answers at an address for the voter.
const (
	greetingProtocol = "raftid-greeting/1"
	raftProtocol     = "raftid-raft/1"
	forwardProtocol  = "raftid-forward/1"
)

const (
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 5 * time.Second
)

// port is the peer port: one listener that is shared by three protocols.
type port struct {
	node *Node
	tls  *tls.Config

	greetings, raft, forwards *lane
	// raftConns has the connections on which Raft messages come.
	raftConns sync.Map
}

func newPort(n *Node) (*port, error) {
	config, err := newTLSConfig(n.config.Secrets)
	if err != nil {
		return nil, err
	}
	address := n.config.Listener.Addr()
	return &port{node: n, tls: config, greetings: newLane(address), raft: newLane(address), forwards: newLane(address)}, nil
}

func (n *Node) serverName(id string) string { return "n" + id + ".c" + n.ClusterID() }

func (p *port) serve() {
	config := p.tls.Clone()
	config.NextProtos = []string{greetingProtocol, raftProtocol, forwardProtocol}
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		meantForUs := p.node.raft.Load() != nil && hello.ServerName == p.node.serverName(p.node.id)
		if !meantForUs && !slices.Equal(hello.SupportedProtos, []string{greetingProtocol}) {
			return nil, errors.New("the connection is meant for another node")
		}
		return nil, nil //nolint:nilnil // crypto/tls's way to keep the configuration
	}
	for {
		conn, err := p.node.config.Listener.Accept()
		if err == nil {
			go p.route(tls.Server(conn, config))
		} else if !pause(p.node.ctx, tick) { // it may be out of file descriptors for now
			return
		}
	}
}

func (p *port) route(conn *tls.Conn) {
	ctx, cancel := context.WithTimeout(p.node.ctx, handshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		p.node.log.Debug("refused a peer connection", "from", conn.RemoteAddr().String(), "error", err)
		_ = conn.NetConn().Close()
		return
	}
	switch conn.ConnectionState().NegotiatedProtocol {
	case greetingProtocol:
		p.greetings.deliver(p.track(conn, nil))
	case raftProtocol:
		p.raftConns.Store(conn.NetConn(), nil)
		p.raft.deliver(p.track(conn, func() {
			p.raftConns.Delete(conn.NetConn())
			p.node.connectionLost()
		}))
	case forwardProtocol:
		p.forwards.deliver(p.track(conn, nil))
	default:
		_ = conn.NetConn().Close()
	}
}

// cutRaft closes every connection on which Raft messages come. Raft does not
// say which one a message came by, and a live peer dials again.
func (p *port) cutRaft() {
	for conn := range p.raftConns.Range {
		_ = conn.(net.Conn).Close()
	}
}

// dialMember connects to the member with the given ID, wherever it now is.
func (p *port) dialMember(ctx context.Context, id, protocol string) (net.Conn, error) {
	peer, _ := p.node.seat(id)
	if peer.Address == "" {
		return nil, fmt.Errorf("the address of node %s is not known yet", id)
	}
	return p.dial(ctx, peer.Address, p.node.serverName(id), protocol)
}

func (p *port) dial(ctx context.Context, address, serverName, protocol string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	raw, err := p.dialTCP(ctx, address)
	if err != nil {
		return nil, err
	}
	config := p.tls.Clone()
	config.ServerName, config.NextProtos = serverName, []string{protocol}
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return p.track(conn, nil), nil
}

func (p *port) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	if dial := p.node.config.Dial; dial != nil {
		return dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (p *port) close() {
	for _, listener := range []net.Listener{p.node.config.Listener, p.greetings, p.raft, p.forwards} {
		_ = listener.Close() // nothing is left to do about a failure
	}
}

// peerConn is closed when the node stops, so that nothing waits on a frozen
// peer. It also hides the TLS connection from net/http, which would drop one
// whose protocol it does not know.
type peerConn struct {
	net.Conn
	raw     net.Conn
	untrack func() bool
	closed  func()
}

func (p *port) track(conn *tls.Conn, closed func()) net.Conn {
	raw := conn.NetConn()
	return &peerConn{Conn: conn, raw: raw, closed: closed, untrack: context.AfterFunc(p.node.ctx, func() { _ = raw.Close() })}
}

// Close skips TLS's farewell, which can block. Every message carries its own length.
func (c *peerConn) Close() error {
	if c.untrack() && c.closed != nil {
		c.closed()
	}
	return c.raw.Close()
}

// lane is a listener for one protocol's connections.
type lane struct {
	address net.Addr
	conns   chan net.Conn
	done    chan struct{}
	once    sync.Once
}

func newLane(address net.Addr) *lane {
	return &lane{address: address, conns: make(chan net.Conn), done: make(chan struct{})}
}

func (l *lane) deliver(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.done:
		_ = conn.Close()
	}
}

func (l *lane) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *lane) Close() error {
	l.once.Do(func() { close(l.done) })
	return nil
}

func (l *lane) Addr() net.Addr { return l.address }
