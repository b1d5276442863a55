package httpapi

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/labstack/echo/v4"

	"github.com/raftid/raftid/internal/api"
)

// Header values, shared by all replies so that setting one allocates nothing.
var (
	noStore     = []string{"no-store"}
	noSniff     = []string{"nosniff"}
	contentJSON = []string{"application/json"}
	contentText = []string{"text/plain; charset=utf-8"}
)

// selfMeasuredBytes is a size up to which net/http works out Content-Length
// itself, without allocating. A long reply it would send in chunks.
const selfMeasuredBytes = 1024

// replyJSON gives omitempty the meaning that it has for the client's encoding/json.
var replyJSON = json.JoinOptions(jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true))

func write(w http.ResponseWriter, status int, contentType []string, body []byte) {
	header := w.Header()
	header["Content-Type"] = contentType
	if len(body) > selfMeasuredBytes {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // If the client has gone there is nobody to tell.
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value, replyJSON)
	if err != nil {
		return err
	}
	w.Header()["X-Content-Type-Options"] = noSniff
	write(w, status, contentJSON, append(body, '\n'))
	return nil
}

// send replies with body, and keeps its memory as the buffer of a later call.
func (c *call) send(contentType []string, body []byte) error {
	c.buffer = body
	write(c.writer, http.StatusOK, contentType, body)
	return nil
}

// answer replies with the result of an issuer's method.
func (c *call) answer(value any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c.writer, http.StatusOK, value)
}

// answerCreation replies with the result of a method that may have made something.
func (c *call) answerCreation(value any, created bool, err error) error {
	if err == nil && created {
		return writeJSON(c.writer, http.StatusCreated, value)
	}
	return c.answer(value, err)
}

// acknowledge replies to a method that has no result.
func (c *call) acknowledge(err error) error {
	if err == nil {
		c.writer.WriteHeader(http.StatusNoContent)
	}
	return err
}

// refuse counts and renders the failure of any route.
func (s *server) refuse(c *call, refusal *api.Error) {
	s.metrics.Refused(door, refusal.Code)
	if refusal.Code == api.Internal {
		s.logger.Error("HTTP call failed", "call", c.route.name, "error", refusal.Message)
	}
	c.route.dialect.refuse(c, refusal)
}

func refuseNatively(c *call, refusal *api.Error) { writeError(c.writer, refusal) }

func writeError(w http.ResponseWriter, refusal *api.Error) {
	writeErrorWithStatus(w, refusal.Code.Status(), refusal)
}

func writeErrorWithStatus(w http.ResponseWriter, status int, refusal *api.Error) {
	switch status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="raftid"`)
	}
	_ = writeJSON(w, status, api.ErrorReply{Error: refusal}) // Two strings always marshal.
}

// refuseUnrouted renders the only errors that reach echo, which are its router's.
func refuseUnrouted(err error, routed echo.Context) {
	w, r := routed.Response().Writer, routed.Request()
	if errors.Is(err, echo.ErrMethodNotAllowed) {
		writeErrorWithStatus(w, http.StatusMethodNotAllowed, api.Errorf(api.Invalid,
			"%.200s does not take %.20s; it takes %s", r.URL.EscapedPath(), r.Method,
			strings.TrimPrefix(w.Header().Get("Allow"), "OPTIONS, ")))
		return
	}
	writeError(w, api.Errorf(api.NotFound, "there is no route %.200s; /openapi.json lists the routes", r.URL.EscapedPath()))
}
