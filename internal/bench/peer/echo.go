package peer

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/localcluster"
)

// EchoVariable holds an address when this program is to call ServeEcho.
const EchoVariable = "BENCH_ECHO_ADDRESS"

// ServeEcho serves an atomic counter with no middleware, on raftid's route and
// in the shape of its reply. It is the most that a handler on echo can reach.
func ServeEcho(address string) error {
	var counter atomic.Int64
	router := echo.New()
	router.POST("/v1/sequences/:name/next", func(c echo.Context) error {
		reply := strconv.AppendInt(append(make([]byte, 0, 32), `{"ids":["`...), counter.Add(1), 10)
		return c.JSONBlob(http.StatusOK, append(reply, "\"]}\n"...))
	})
	return router.Start(address)
}

// Echo is ServeEcho in a process of its own.
type Echo struct {
	*localcluster.Process
	bench.Endpoint
}

// StartEcho starts this program again, with EchoVariable set. The token is
// only there to make requests as long as raftid's.
func StartEcho(ctx context.Context, dir, token string) (*Echo, error) {
	address, err := localcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), EchoVariable+"="+address)
	e := &Echo{Endpoint: bench.Endpoint{Address: address, Token: token}}
	if e.Process, err = launch(dir, cmd); err != nil {
		return nil, err
	}
	return e, await(ctx, e.Process, func(ctx context.Context) error {
		conn, err := bench.DialHTTP(ctx, e.Endpoint)
		conn.Close()
		return err
	})
}
