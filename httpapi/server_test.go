package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/backup"
	"github.com/raftid/raftid/internal/node/nodetest"
)

// sendRaw writes the beginning of a request on a connection of its own.
func (c caller) sendRaw(text string) net.Conn {
	c.t.Helper()
	conn, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", strings.TrimPrefix(c.url, "http://"))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	if _, err := io.WriteString(conn, text); err != nil {
		c.t.Fatal(err)
	}
	return conn
}

func TestEveryReplyNamesTheClusterAndForbidsCaching(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	id := parse[api.Cluster](c.must("GET /v1/cluster")).ID
	for _, request := range []string{"POST /v1/sequences/a/next?start=1", "GET /api/segment/get/a", "GET /v1/sequences/b", "GET /nowhere", "HEAD /readyz"} {
		if h := c.do(request).header; id == "" || h.Get(api.ClusterHeader) != id || h.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: %v", request, h)
		}
	}
}

func TestWrongPathOrMethodSaysWhatToUse(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.do("GET /v2/sequences").wantError(api.NotFound, "/openapi.json")
	c.do("GET /v1/sequences/a/next").wantStatus(http.StatusMethodNotAllowed).wantRefusal(api.Invalid, "POST")
	c.do("GET /dashboard/..%2Fopenapi.json").wantError(api.NotFound)
}

func TestLargeBodyIsRefusedWithoutWaitingForIt(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken)
	const head = "PUT /v1/sequences/a HTTP/1.1\r\nHost: localhost\r\n"
	const admin = head + "Authorization: Bearer " + adminToken + "\r\n"
	for _, test := range []struct {
		request string
		status  int
	}{
		{fmt.Sprintf("%sContent-Length: %d\r\n\r\n", admin, api.MaxBodyBytes+1), http.StatusRequestEntityTooLarge},
		{fmt.Sprintf("%sContent-Length: %d\r\n\r\n", head, api.MaxBodyBytes), http.StatusUnauthorized},
		{admin + "Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + strings.Repeat(" ", api.MaxBodyBytes+1), http.StatusRequestEntityTooLarge},
	} {
		response, err := http.ReadResponse(bufio.NewReader(c.sendRaw(test.request)), nil)
		if err != nil {
			t.Fatalf("%.150q: %v", test.request, err)
		}
		if _ = response.Body.Close(); response.StatusCode != test.status {
			t.Errorf("%.150q: %s, want %d", test.request, response.Status, test.status)
		}
	}
	c.as(adminToken).must("PUT /v1/sequences/a", "{", strings.Repeat(" ", api.MaxBodyBytes-2), "}")
}

func TestStalledConnectionsDoNotStarveOthers(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	for range 100 {
		c.sendRaw("POST /v1/sequences/a/ne")
		c.sendRaw(fmt.Sprintf("PUT /v1/sequences/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{", api.MaxBodyBytes))
	}
	c.do("POST /v1/sequences/a/next?start=1").wantIDs("1")
}

func TestWithoutAQuorumCallersAreToldToRetry(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	leader, survivor := cluster.Leader(), cluster.Follower()
	c := callerOf(t, survivor.URL)
	c.must("PUT /v1/sequences/a")
	for _, node := range cluster.Nodes {
		if node != survivor && node != leader {
			node.Stop()
		}
	}
	leader.Stop()
	r := c.do("POST /v1/sequences/a/next")
	if r.wantError(api.Unavailable); r.header.Get("Retry-After") == "" {
		t.Errorf("headers: %v", r.header)
	}
	c.do("GET /readyz").wantError(api.Unavailable)
	c.do("GET /healthz").wantBody("ok\n")
	if status := parse[api.Cluster](c.must("GET /v1/cluster")); status.Leader != "" || len(status.Nodes) != 3 {
		t.Errorf("status is %+v", status)
	}
}

func TestBackupDownloadsWholeAndVerifies(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/kept-in-the-backup")
	r := c.must("GET /v1/backup")
	var state strings.Builder
	if err := backup.Extract(&state, strings.NewReader(r.body)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(state.String(), "kept-in-the-backup") || r.header.Get("Content-Length") != fmt.Sprint(len(r.body)) {
		t.Errorf("the backup lacks the sequence or its length: %v", r.header)
	}
}

func TestExportedFloorsImportElsewhere(t *testing.T) {
	t.Parallel()
	from, to := startNode(t), startNode(t)
	from.must("PUT /v1/sequences/a", `{"start":3,"increment":10}`)
	from.must("POST /v1/sequences/a/advance", `{"above":100}`)
	changes := parse[api.ImportReply](to.must("POST /v1/import", from.must("GET /v1/export").body)).Changes
	if len(changes) != 1 || changes[0].Action != api.Created {
		t.Errorf("changes: %+v", changes)
	}
	to.do("POST /v1/sequences/a/next").wantIDs("103")
}
