package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
)

// requestTimeout outlasts a node's own wait for a leader.
const requestTimeout = 8 * time.Second

// send makes one request of one node, with no retry, so that the history holds
// what each node said. A refusal is an *api.Error.
func (h *harness) send(m *member, method, path, accept string, body []byte) ([]byte, history.Span, error) {
	span := history.Span{Call: h.now()}
	request, err := http.NewRequestWithContext(h.t.Context(), method, m.URL()+path, bytes.NewReader(body))
	if err != nil {
		return nil, span, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Header.Set("Accept", accept)
	reply, err := h.http.Do(request)
	if err != nil {
		return nil, span, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	span.Return = h.now()
	if err == nil && reply.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %w", method, path, refusal(reply.Status, text))
	}
	return text, span, err
}

func refusal(status string, body []byte) *api.Error {
	var reply api.ErrorReply
	if json.Unmarshal(body, &reply) != nil || reply.Error == nil {
		return api.Errorf(api.Internal, "%s: %.200q", status, body)
	}
	return reply.Error
}

// nothing is the body of a request or reply that has none.
type nothing *struct{}

// call is send with JSON in and out.
func call[Reply, Request any](m *member, method, path string, request Request) (reply Reply, span history.Span, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, span, err
	}
	if string(body) == "null" {
		body = nil
	}
	text, span, err := m.h.send(m, method, path, "application/json", body)
	if err != nil || len(text) == 0 {
		return reply, span, err
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return reply, span, history.Expected.Broken("%s %s: %v in %.200q", method, path, err, text)
	}
	return reply, span, nil
}

func get[Reply any](m *member, path string) (Reply, error) {
	reply, _, err := call[Reply](m, http.MethodGet, path, nothing(nil))
	return reply, err
}

// administer repeats an idempotent call on the leader until it succeeds.
func administer[Request any](h *harness, method, path string, request Request) {
	h.t.Helper()
	h.await(method+" "+path, func() error {
		_, _, err := call[nothing](h.leader, method, path, request)
		return err
	})
}

// excused reports whether a fault can explain an error: the node was out of
// reach, or said that the cluster is unavailable.
func excused(err error) bool {
	if _, broken := errors.AsType[history.Promise](err); broken {
		return false
	}
	code, refused := errors.AsType[api.Code](err)
	return !refused || code == api.Unavailable
}
