package httpapi

import (
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

// maxForwardBytes leaves room for what a forward adds to the largest request.
const maxForwardBytes = 4 * api.MaxBodyBytes

// NewPeer returns the server of the calls that followers forward. It is for
// the peer port, where TLS has shown that the caller is a node of the cluster,
// and that node has authorised the request.
func NewPeer(service *issuer.Issuer, logger *slog.Logger) *http.Server {
	e := echo.New()
	e.POST(issuer.ForwardPath+":call", func(c echo.Context) error {
		body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, maxForwardBytes))
		if err == nil {
			body, err = service.Answer(c.Request().Context(), c.Param("call"), body)
		}
		if err != nil {
			return c.String(http.StatusBadRequest, err.Error())
		}
		c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(body)))
		return c.Blob(http.StatusOK, "application/cbor", body)
	})
	return &http.Server{Handler: e, ReadHeaderTimeout: api.MaxWait, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn)}
}
