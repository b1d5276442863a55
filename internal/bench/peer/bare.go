package peer

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/localcluster"
)

// Bare is a server that only counts. It shows the most that its protocol and
// its client allow. The value names the variable that holds its address.
type Bare string

// The bare servers.
const (
	BareEcho Bare = "BENCH_ECHO_ADDRESS"
	BareRESP Bare = "BENCH_RESP_ADDRESS"
)

// ServeBare returns nil at once, unless this process was started as a bare server.
func ServeBare() error {
	if address := os.Getenv(string(BareEcho)); address != "" {
		return serveEcho(address)
	}
	if address := os.Getenv(string(BareRESP)); address != "" {
		return serveRESP(address)
	}
	return nil
}

// serveEcho has no middleware, and raftid's route and shape of reply.
func serveEcho(address string) error {
	var counter atomic.Int64
	router := echo.New()
	router.POST("/v1/sequences/:name/next", func(c echo.Context) error {
		reply := strconv.AppendInt(append(make([]byte, 0, 32), `{"ids":["`...), counter.Add(1), 10)
		return c.JSONBlob(http.StatusOK, append(reply, "\"]}\n"...))
	})
	return router.Start(address)
}

// serveRESP does not even parse: it answers each asterisk, which begins a command, with a number.
func serveRESP(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	var counter atomic.Int64
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			in, out := make([]byte, 64<<10), []byte(nil)
			for err := error(nil); err == nil; _, err = conn.Write(out) {
				n, err := conn.Read(in)
				if err != nil {
					return
				}
				commands := int64(bytes.Count(in[:n], []byte("*")))
				before := counter.Add(commands) - commands
				out = out[:0]
				for i := range commands {
					out = append(strconv.AppendInt(append(out, ':'), before+i+1, 10), '\r', '\n')
				}
			}
		}()
	}
}

// BareServer is a bare server in a process of its own.
type BareServer struct {
	*localcluster.Process
	bench.Endpoint
}

// Start starts this program again, which must call ServeBare. The token is
// only there to make requests as long as raftid's.
func (b Bare) Start(ctx context.Context, dir, token string) (*BareServer, error) {
	address, err := localcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), string(b)+"="+address)
	s := &BareServer{Endpoint: bench.Endpoint{Address: address, Token: token}}
	if s.Process, err = launch(dir, cmd); err != nil {
		return nil, err
	}
	return s, await(ctx, s.Process, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
