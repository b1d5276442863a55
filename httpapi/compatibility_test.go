package httpapi_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestLeafSegmentIsABareNumberAndEveryFailureA500(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/order", `{"start":2001}`)
	c.do("GET /api/segment/get/order").wantBody("2001")
	c.do("POST /api/segment/get/order?_=17").wantBody("2002")
	c.do("PUT /api/segment/get/order", "anything").wantBody("2003")
	c.do("GET /api/segment/get/ordr").wantStatus(http.StatusInternalServerError).wantRefusal(api.NotFound, "ordr")
}

func TestLeafSnowflakesKeepLeafsLayoutAndAvoidItsWorkers(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	const leafEpoch, millis = 1288834974657, 1567733700834
	local := time.UnixMilli(millis).Format("2006-01-02 15:04:05")
	c.do(fmt.Sprint("GET /decodeSnowflakeId?snowflakeId=", (millis-leafEpoch)<<22|39<<12|3448)).
		wantBody(`{"timestamp":"1567733700834(` + local + `.834)","sequenceId":"3448","workerId":"39"}` + "\n")
	if r := c.must("GET /decodeSnowflakeId?snowflakeId=x"); !strings.HasPrefix(r.body, `{"errorMsg":`) {
		t.Errorf("got %s", r.body)
	}

	id, err := strconv.ParseInt(c.must("GET /api/snowflake/get/anything").body, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	if minted, worker := time.UnixMilli(id>>22+leafEpoch), id>>12&1023; time.Since(minted).Abs() > time.Minute || worker < 512 {
		t.Errorf("Leaf would read %d as worker %d at %v", id, worker, minted)
	}
}

func TestStrangerCannotCreateLeafsNamespace(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken, withAnonymousIssue)
	c.do("GET /api/snowflake/get/k").wantStatus(http.StatusInternalServerError).wantRefusal(api.NotFound, "PUT /v1/snowflakes/leaf")
	c.as(adminToken).do("PUT /v1/snowflakes/leaf", `{"layout":"leaf"}`).wantStatus(http.StatusCreated)
	c.must("GET /api/snowflake/get/k")
}

func TestRestoredClusterDoesNotCreateLeafsNamespaceByItself(t *testing.T) {
	t.Parallel()
	file := startNode(t).must("GET /v1/backup").body
	cluster := nodetest.New(t, 1)
	restored := cluster.Nodes[0]
	restored.Config.DataDir = t.TempDir()
	if err := node.Restore(restored.Config.DataDir, strings.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	restored.Start()
	defer restored.Stop()
	cluster.Leader()
	c := callerOf(t, restored.URL)
	c.do("POST /v1/sequences/a/next?start=1").wantError(api.Sealed)
	c.must("POST /v1/unseal", `{"skip":1000,"holders_stopped":true}`)
	c.do("GET /api/snowflake/get/k").wantRefusal(api.NotFound, "PUT /v1/snowflakes/leaf")
	c.must("POST /v1/unseal", `{"allow_create":true}`)
	c.must("GET /api/snowflake/get/k")
}

func TestTinyidBodiesAndErrors(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/test", `{"start":2}`)
	const get = "GET /tinyid/id/"
	c.do(get + "nextId?bizType=test&token=old").wantBody(`{"data":[2],"code":200,"message":""}`)
	c.do(get + "nextIdSimple?bizType=test&batchSize=3").wantBody("3,4,5")
	c.with("Content-Type", "application/x-www-form-urlencoded").
		do("POST /tinyid/id/nextId", "bizType=test&batchSize=2").wantBody(`{"data":[6,7],"code":200,"message":""}`)
	c.do(get + "nextSegmentId?bizType=test").
		wantBody(`{"data":{"currentId":7,"loadingId":2007,"maxId":10007,"delta":1,"remainder":0},"code":200,"message":""}` + "\n")
	if got := strings.Count(c.must(get+"nextIdSimple?bizType=test&batchSize=200000").body, ",") + 1; got != api.MaxCount {
		t.Errorf("an oversized batch gave %d IDs", got)
	}

	for query, code := range map[string]int{"bizType=tset": 5, "": 5, "bizType=test&batchSize=0": 6, "bizType=test&batchSize=x": 6} {
		for _, path := range []string{"nextId", "nextSegmentId"} {
			if r := c.must(get + path + "?" + query); !strings.HasPrefix(r.body, fmt.Sprintf(`{"data":null,"code":%d,`, code)) {
				t.Errorf("%s: %s, want code %d", r.request, r.body, code)
			}
			r := c.do(get + path + "Simple?" + query)
			if r.wantBody(""); r.header.Get("Raftid-Error") == "" {
				t.Errorf("%s gives no reason", r.request)
			}
		}
	}
}

func TestTinyidSegmentHoldsExactlyTheNumbersDrawn(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	for _, stripe := range []struct{ start, increment int64 }{{0, 1}, {1, 1}, {1, 2}, {0, 10}, {3, 10}, {1027, 10}} {
		name := fmt.Sprintf("s%d-%d", stripe.start, stripe.increment)
		c.must("PUT /v1/sequences/"+name, fmt.Sprintf(`{"start":%d,"increment":%d}`, stripe.start, stripe.increment))
		var got, want []int64
		for range 2 {
			var current, loading, highest, delta, remainder int64
			body := c.must("POST /tinyid/id/nextSegmentIdSimple?batchSize=10&bizType=" + name).body
			if _, err := fmt.Sscanf(body, "%d,%d,%d,%d,%d", &current, &loading, &highest, &delta, &remainder); err != nil {
				t.Fatalf("%q: %v", body, err)
			}
			if loading <= current || loading >= highest {
				t.Errorf("segment %s asks for a refill outside itself", body)
			}
			for id := current + 1; id <= highest; id++ {
				if id%delta == remainder {
					got = append(got, id)
				}
			}
		}
		for i := range int64(20) {
			want = append(want, stripe.start+i*stripe.increment)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the segments hold %v, want %v", name, got, want)
		}
		c.do("POST /v1/sequences/" + name + "/next").wantIDs(strconv.FormatInt(stripe.start+20*stripe.increment, 10))
	}

	c.must("PUT /v1/sequences/wide", `{"increment":4294967296}`)
	c.must("PUT /v1/sequences/high", `{"start":9223372036854775798}`)
	c.do("POST /tinyid/id/nextSegmentIdSimple?batchSize=10&bizType=wide").wantBody("")
	c.do("POST /tinyid/id/nextSegmentIdSimple?batchSize=10&bizType=high").wantBody("")
}

func TestTinyidTokenWorksAndIsNeverLoggedOrEchoed(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	c := startNode(t, withAdminToken, func(config *node.Config) {
		config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	c.as(adminToken).must("PUT /v1/sequences/test")
	token := c.as(adminToken).newToken(`{"name":"app","scope":"issue"}`)
	c.do("GET /tinyid/id/nextIdSimple?bizType=test&token=" + token).wantBody("1")
	c.do("GET /tinyid/id/nextIdSimple?bizType=test&token=wrong" + token).wantBody("")
	for _, path := range []string{
		"/tinyid/id/nextId?bizType=missing&token=", "/tinyid/id/nextId?bizType=test&token=%zz", "/tinyid/id/nextId?bizType=test&token=wrong",
		"/tinyid/id/nextId?token=a&token=", "/tinyid/id/nextid?token=", "/v1/sequences?token=",
	} {
		if r := c.do("GET " + path + token); strings.Contains(r.body, token) {
			t.Errorf("%s echoes the token", path)
		}
	}
	logged, err := os.ReadFile(log.Name())
	if err != nil || len(logged) == 0 || strings.Contains(string(logged), token) {
		t.Errorf("the log is empty or holds the token: %v\n%s", err, logged)
	}
}

func TestOldTinyidTokenIsNoWorseThanNone(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken, withAnonymousIssue)
	c.as(adminToken).must("PUT /v1/sequences/test")
	c.do("POST /tinyid/id/nextIdSimple?bizType=test&token=left-over").wantBody("1")
}
