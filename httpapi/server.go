package httpapi

import (
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
	"github.com/raftid/raftid/internal/metrics"
)

// What a slow or silent client may hold on to.
const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	// replyTimeout runs from the end of the headers, so it spans the body and
	// the wait for a leader too.
	replyTimeout = time.Minute
	// idleTimeout is above the 90 s of Go's client, so that the client closes
	// first and never sends on a connection that is being closed.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// Config is what the public API needs.
type Config struct {
	Issuer  *issuer.Issuer
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	Version string
}

type server struct {
	issuer  *issuer.Issuer
	metrics *metrics.Metrics
	logger  *slog.Logger
	version string
	router  *echo.Echo
	origins *http.CrossOriginProtection
	// clusterHeader keeps the header's value, to save an allocation a reply.
	clusterHeader atomic.Pointer[[1]string]
}

// New returns the public API's server, for the caller to Serve and Shutdown.
func New(config Config) *http.Server {
	s := &server{
		issuer:  config.Issuer,
		metrics: config.Metrics,
		logger:  config.Logger,
		version: config.Version,
		router:  echo.New(),
		origins: http.NewCrossOriginProtection(),
	}
	s.router.HTTPErrorHandler = refuseUnrouted
	for _, route := range routes() {
		s.router.Match(route.methods, route.path, s.handler(route))
	}
	return &http.Server{ // Listener relies on every read having a timeout
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      replyTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		// net/http reports what clients do wrong, such as a failed TLS
		// handshake. Any port scan would fill a log that showed it by default.
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.recoverPanic(w, r)
	header := w.Header()
	// A cache that replayed a reply would issue its IDs twice.
	header["Cache-Control"] = noStore
	if s.issuer.Open() && !isLoopbackHost(r.Host) {
		writeError(w, api.Errorf(api.Forbidden,
			"a node without an admin token answers only to localhost and loopback addresses, not to %.100q; set RAFTID_TOKEN to serve other names",
			r.Host))
		return
	}
	if id := s.issuer.ClusterID(); id != "" {
		value := s.clusterHeader.Load()
		if value == nil || value[0] != id {
			value = &[1]string{id}
			s.clusterHeader.Store(value)
		}
		header[api.ClusterHeader] = value[:]
	}
	s.router.ServeHTTP(w, r)
}

// recoverPanic turns a handler's panic into a log line and a 500. The line has
// the path but not the query, in which Tinyid's clients send their token.
func (s *server) recoverPanic(w http.ResponseWriter, r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	s.logger.Error("HTTP handler panicked",
		"method", r.Method, "path", r.URL.EscapedPath(), "panic", cause, "stack", string(debug.Stack()))
	writeError(w, api.Errorf(api.Internal, "the node failed to handle the request; its log has the details"))
}

// handler returns the echo handler of a route.
func (s *server) handler(route route) echo.HandlerFunc {
	latency := s.metrics.Observer(door, route.name)
	// time.Since reads one clock where time.Now reads two.
	epoch := time.Now()
	return func(ctx echo.Context) error {
		began := time.Since(epoch)
		c := newCall(ctx, &route)
		if err := s.serve(c); err != nil {
			s.refuse(c, api.AsError(err))
		}
		c.recycle()
		latency.Observe((time.Since(epoch) - began).Seconds())
		return nil
	}
}

func (s *server) serve(c *call) error {
	if err := s.checkOrigin(c); err != nil {
		return err
	}
	if err := c.parseQuery(c.request.URL.RawQuery); err != nil {
		return err
	}
	if !c.route.public {
		var err error
		if c.caller, err = c.route.dialect.authenticate(s, c); err != nil {
			return err
		}
	}
	if c.request.ContentLength != 0 && !c.route.body && c.route.dialect.strict {
		if err := c.refuseBody(); err != nil {
			return err
		}
	}
	return c.route.handle(s, c)
}
