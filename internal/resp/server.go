package resp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/raftid/raftid/internal/issuer"
	"github.com/raftid/raftid/internal/metrics"
)

// door labels this front door's metrics.
const door = "redis"

// acceptPause follows a failed accept, which is usually a lack of file descriptors.
const acceptPause = 50 * time.Millisecond

// Config is what a Server needs. Every field is required.
type Config struct {
	Issuer  *issuer.Issuer
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	Version string
}

// bounds limit how many clients can hold the server's resources, and how long.
type bounds struct {
	connections int
	// authenticate is the time in which a connection that may do nothing must
	// give a token, and write the time in which a client must take its replies.
	authenticate, write time.Duration
	// rest is the silence after which a connection gives up its buffers.
	rest time.Duration
}

var defaultBounds = bounds{connections: 20_000, authenticate: 30 * time.Second, write: 30 * time.Second, rest: 2 * time.Second}

// Server answers Redis clients.
type Server struct {
	issuer   *issuer.Issuer
	metrics  *metrics.Metrics
	logger   *slog.Logger
	version  string
	started  time.Time
	bounds   bounds
	commands map[string]*command
	latency  struct{ incr, get, set, scan, snowflake prometheus.Observer }

	// closing ends when Shutdown begins, and calls when it stops waiting.
	closing, calls       context.Context
	beginClose, endCalls context.CancelFunc

	mu      sync.Mutex
	conns   map[*conn]struct{}
	lastID  int64
	serving sync.WaitGroup
}

// New returns a Server that is not listening yet.
func New(config Config) *Server {
	s := &Server{
		issuer: config.Issuer, metrics: config.Metrics, logger: config.Logger, version: config.Version, started: time.Now(),
		bounds:   defaultBounds,
		commands: commandTable(),
		conns:    map[*conn]struct{}{},
	}
	s.latency.incr = config.Metrics.Observer(door, "incr")
	s.latency.get = config.Metrics.Observer(door, "get")
	s.latency.set = config.Metrics.Observer(door, "set")
	s.latency.scan = config.Metrics.Observer(door, "scan")
	s.latency.snowflake = config.Metrics.Observer(door, "snowflake")
	s.closing, s.beginClose = context.WithCancel(context.Background())
	s.calls, s.endCalls = context.WithCancel(context.Background())
	return s
}

// Serve accepts connections. It closes the listener and returns nil once Shutdown is called.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	defer context.AfterFunc(s.closing, func() { _ = listener.Close() })()
	for failing := false; ; {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(socket)
		case s.closing.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			if !failing {
				s.logger.Warn("cannot accept Redis connections", "error", err)
			}
			time.Sleep(acceptPause)
		}
		failing = err != nil
	}
}

func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Err() != nil {
		_ = socket.Close()
		return
	}
	s.lastID++
	c := &conn{server: s, socket: socket, id: s.lastID}
	if len(s.conns) >= s.bounds.connections {
		s.serving.Go(func() {
			defer socket.Close()
			c.hangUp(errTooManyClients)
		})
		return
	}
	s.conns[c] = struct{}{}
	s.serving.Go(c.serve)
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// Shutdown stops accepting, answers the commands that have been read, and
// closes every connection. When ctx ends it cuts off those that remain.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.endCalls()
	s.beginClose()
	s.eachSocket(func(socket net.Conn) error { return socket.SetReadDeadline(time.Now()) })
	spare := context.AfterFunc(ctx, func() {
		s.endCalls()
		s.eachSocket(func(socket net.Conn) error { return socket.SetDeadline(time.Now()) })
	})
	s.serving.Wait()
	if !spare() {
		return ctx.Err()
	}
	return nil
}

func (s *Server) eachSocket(interrupt func(net.Conn) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		_ = interrupt(c.socket) // fails only if it is closed already
	}
}
