package client_test

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
)

// mockCounter answers draws from one sequence, and /readyz, as a node does.
type mockCounter struct {
	mu        sync.Mutex
	clusterID string
	mode      api.Mode
	next, max int64
	draws     int
	// refuse, if set, is the answer to every draw.
	refuse api.Code
	// gate, if set, holds up each draw until it is closed.
	gate chan struct{}
}

func newMockCounter(mode api.Mode) *mockCounter {
	return &mockCounter{clusterID: "one", mode: mode, next: 1, max: math.MaxInt64}
}

// locked runs f, which may read or change the counter.
func (m *mockCounter) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mockCounter) drawCount() (draws int) {
	m.locked(func() { draws = m.draws })
	return draws
}

func (m *mockCounter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	count, _ := strconv.ParseInt(r.URL.Query().Get("count"), 10, 64)
	var gate chan struct{}
	m.locked(func() {
		if count > 0 {
			m.draws++
			gate = m.gate
		}
	})
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
			return
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set(api.ClusterHeader, m.clusterID)
	switch {
	case count == 0:
		answerJSON(w, struct{}{})
	case m.refuse != "":
		answerCode(w, m.refuse)
	case count-1 > m.max-m.next:
		answerCode(w, api.Exhausted)
	case r.URL.Path == "/v1/sequences/s/next":
		var ids api.IDs
		for range count {
			ids.IDs = append(ids.IDs, "N-"+strconv.FormatInt(m.next, 10))
			m.next++
		}
		answerJSON(w, ids)
	default:
		w.Header().Set(api.ModeHeader, string(m.mode))
		answerJSON(w, api.Range{First: api.Int64(m.next), Last: api.Int64(m.next + count - 1), Increment: 1})
		m.next += count
	}
}

func answerJSON(w http.ResponseWriter, body any) { _ = json.NewEncoder(w).Encode(body) }

func answerCode(w http.ResponseWriter, code api.Code) {
	w.WriteHeader(code.Status())
	answerJSON(w, api.ErrorReply{Error: api.Errorf(code, "the mock says %s", code)})
}

func serveMock(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// The ways in which a node can be of no use.
var (
	frozenNode = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		// The server notices that the caller has left only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	leaderlessNode = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answerCode(w, api.Unavailable) })
	crashingNode   = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	badGateway     = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) })
)

// counted counts the requests, other than probes, that reach handler.
func counted(calls *atomic.Int64, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/readyz" {
			calls.Add(1)
		}
		handler.ServeHTTP(w, r)
	})
}

// readyBut passes for ready, and leaves all else to handler.
func readyBut(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/readyz" {
			handler.ServeHTTP(w, r)
		}
	})
}

func connectWith(t testing.TB, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	noError(t, err)
	t.Cleanup(func() { noError(t, c.Close()) })
	return c
}

// connectTo is patient enough that a loaded machine never looks like a slow node.
func connectTo(t testing.TB, servers ...string) *client.Client {
	t.Helper()
	return connectWith(t, client.Config{Servers: servers, Patience: time.Minute, Timeout: 5 * time.Minute})
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
