package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/auth"
)

// maxPooledBytes keeps one huge request from leaving a huge buffer in the pool.
const maxPooledBytes = 256 << 10

// call is one request on its way through a handler. It is reused, so nothing
// may keep it or its buffers after the handler returns.
type call struct {
	routed  echo.Context
	route   *route
	request *http.Request
	writer  http.ResponseWriter
	caller  auth.Caller
	// arguments holds the query's values, in the order of route.query.
	arguments [maxQueryParameters]argument
	// buffer holds the request's body, and then the reply's.
	buffer []byte
	ids    []int64
}

var calls = sync.Pool{New: func() any { return new(call) }}

func newCall(routed echo.Context, route *route) *call {
	c, _ := calls.Get().(*call)
	c.routed, c.route = routed, route
	c.request, c.writer = routed.Request(), routed.Response().Writer
	return c
}

func (c *call) recycle() {
	if cap(c.buffer)+8*cap(c.ids) > maxPooledBytes {
		c.buffer, c.ids = nil, nil
	}
	*c = call{buffer: c.buffer[:0], ids: c.ids[:0]}
	calls.Put(c)
}

func (c *call) context() context.Context { return c.request.Context() }

// segment returns a path parameter, decoded exactly once: echo routes on the
// raw path if net/url kept one, and on the decoded path otherwise.
func (c *call) segment(name string) string {
	value := c.routed.Param(name)
	if c.request.URL.RawPath == "" {
		return value
	}
	// net/http has refused any path with a bad escape.
	decoded, _ := url.PathUnescape(value)
	return decoded
}
