package httpapi_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/node/nodetest"
)

// BenchmarkOneID shows what a request costs and allocates beyond a bare echo
// handler. The requests are pipelined, and the client allocates nothing, so that
// the server's share stands out.
func BenchmarkOneID(b *testing.B) {
	var counter atomic.Int64
	router := echo.New()
	router.POST("/v1/sequences/:name/next", func(c echo.Context) error {
		return c.String(http.StatusOK, strconv.FormatInt(counter.Add(1), 10))
	})
	bare := httptest.NewServer(router)
	defer bare.Close()
	node := nodetest.Start(b, 1, withAdminToken).Nodes[0].URL
	pipeline(b, node, "/v1/sequences/a/next?start=1")()

	for _, target := range []struct{ name, url, path string }{
		{"bare", bare.URL, "/v1/sequences/a/next"},
		{"ordered", node, "/v1/sequences/a/next"},
		{"snowflake", node, "/v1/snowflakes/default/next"},
	} {
		b.Run(target.name, func(b *testing.B) {
			exchange := pipeline(b, target.url, target.path)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%pipelineDepth == 0 {
					exchange()
				}
			}
		})
	}
}

const pipelineDepth = 100

// pipeline returns a function that sends pipelineDepth requests and reads their replies.
func pipeline(b *testing.B, url, path string) func() {
	b.Helper()
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close() })
	requests := strings.Repeat("POST "+path+" HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+adminToken+"\r\n\r\n", pipelineDepth)
	replies := make([]byte, 1<<20)
	return func() {
		_, err := io.WriteString(conn, requests)
		filled := 0
		for err == nil && bytes.Count(replies[:filled], []byte("HTTP/1.1 ")) < pipelineDepth {
			var n int
			n, err = conn.Read(replies[filled:])
			filled += n
		}
		if err != nil || !bytes.Contains(replies[:filled], []byte("200 OK")) {
			b.Fatalf("%v: %.500s", err, replies[:filled])
		}
	}
}
