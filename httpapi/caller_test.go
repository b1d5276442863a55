package httpapi_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

const adminToken = "an-admin-token-that-only-the-tests-use"

func withAdminToken(config *node.Config) { config.Token = adminToken }

func withAnonymousIssue(config *node.Config) { config.AnonymousIssue = true }

// caller makes requests to one node, and holds each to the OpenAPI description.
type caller struct {
	t      *testing.T
	url    string
	header http.Header
}

func callerOf(t *testing.T, url string) caller { return caller{t: t, url: url, header: http.Header{}} }

// startNode starts a cluster of one, and returns a caller without a token.
func startNode(t *testing.T, options ...func(*node.Config)) caller {
	t.Helper()
	return callerOf(t, nodetest.Start(t, 1, options...).Nodes[0].URL)
}

func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c caller) as(token string) caller { return c.with("Authorization", "Bearer "+token) }

// reply is a response with its body read.
type reply struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

// do sends a request such as "POST /v1/sequences/a/next", with a body if one is given.
func (c caller) do(request string, body ...string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent := strings.Join(body, "")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(sent))
	if err != nil {
		c.t.Fatal(err)
	}
	r.Header = c.header.Clone()
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		c.t.Fatalf("%.100s: %v", request, err)
	}
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatalf("%.100s: %v", request, err)
	}
	result := reply{c.t, request, response.StatusCode, response.Header, string(got)}
	holdToDescription(r, sent, result)
	return result
}

// must is do for a request that has to succeed.
func (c caller) must(request string, body ...string) reply {
	c.t.Helper()
	r := c.do(request, body...)
	if r.status >= http.StatusMultipleChoices {
		c.t.Fatalf("%.100s: %d %s", request, r.status, r.body)
	}
	return r
}

func (c caller) newToken(spec string) string {
	c.t.Helper()
	return parse[api.Token](c.must("POST /v1/tokens", spec)).Secret
}

func parse[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%.100s: %v in %.300q", r.request, err, r.body)
	}
	return value
}

func (r reply) wantStatus(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%.100s: %d %.300s, want %d", r.request, r.status, r.body, status)
	}
	return r
}

func (r reply) wantBody(body string) {
	r.t.Helper()
	if r.status != http.StatusOK || r.body != body {
		r.t.Errorf("%.100s: %d %.300q, want 200 %.300q", r.request, r.status, r.body, body)
	}
}

func (r reply) wantIDs(ids ...string) {
	r.t.Helper()
	r.wantBody(`{"ids":["` + strings.Join(ids, `","`) + "\"]}\n")
}

// wantError checks the code, its status, and that the message holds each of the words.
func (r reply) wantError(code api.Code, words ...string) {
	r.t.Helper()
	r.wantStatus(code.Status()).wantRefusal(code, words...)
}

func (r reply) wantRefusal(code api.Code, words ...string) {
	r.t.Helper()
	refusal := parse[api.ErrorReply](r).Error
	if refusal == nil || refusal.Code != code {
		r.t.Errorf("%.100s: %.300s, want code %s", r.request, r.body, code)
		return
	}
	for _, word := range words {
		if !strings.Contains(refusal.Message, word) {
			r.t.Errorf("%.100s: message %q lacks %q", r.request, refusal.Message, word)
		}
	}
}
