package httpapi_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestIdenticalLeaseRequestsGetDifferentWorkerIDs(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	const leases = 200
	workers := map[int64]bool{}
	for i := range leases {
		c := callerOf(t, cluster.Nodes[i%3].URL)
		workers[parse[api.Lease](c.must("POST /v1/snowflakes/default/workers", `{"module":"billing","host":"web"}`)).Worker] = true
	}
	if len(workers) != leases {
		t.Errorf("%d requests got %d worker IDs", leases, len(workers))
	}
	listed := parse[api.WorkerList](callerOf(t, cluster.Follower().URL).must("GET /v1/snowflakes/default/workers?limit=1000"))
	for _, worker := range listed.Workers {
		if worker.Module == "billing" && worker.Host == "web" {
			delete(workers, worker.Worker)
		}
	}
	if len(workers) > 0 {
		t.Errorf("the list lacks %v", workers)
	}
}

func TestLeaseIsRenewedAndReleasedOnlyWithItsToken(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.do("PUT /v1/snowflakes/one", `{"workers":{"min":7,"max":7}}`).wantStatus(http.StatusCreated)
	lease := parse[api.Lease](c.must("POST /v1/snowflakes/one/workers", `{"ttl":"1m"}`))
	c.do("POST /v1/snowflakes/one/workers").wantError(api.Exhausted, "one")

	const worker = "POST /v1/snowflakes/one/workers/7"
	c.do(worker+"/renew", `{"token":"another"}`).wantError(api.LeaseLost)
	renewed := parse[api.Lease](c.must(worker+"/renew", fmt.Sprintf(`{"token":%q,"ttl":"1h"}`, lease.Token)))
	if gained := renewed.NotAfter.Sub(lease.NotAfter); gained < 58*time.Minute {
		t.Errorf("renewal gained %v", gained)
	}
	token := fmt.Sprintf(`{"token":%q}`, lease.Token)
	c.do(worker+"/release", token).wantStatus(http.StatusNoContent)
	c.do(worker+"/renew", token).wantError(api.LeaseLost)
}

func TestSnowflakesRiseAndDecodeToNow(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	ids := parse[struct{ IDs []api.Int64 }](c.must("POST /v1/snowflakes/default/next?count=5000")).IDs
	if len(ids) != 5000 {
		t.Fatalf("got %d IDs", len(ids))
	}
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			t.Fatalf("%d follows %d", ids[i], ids[i-1])
		}
	}
	decoded := parse[api.Decoded](c.must("GET /v1/snowflakes/default/decode/" + ids[0].String()))
	if age := time.Since(decoded.Time).Abs(); age > time.Minute {
		t.Errorf("the ID is dated %v", decoded.Time)
	}

	c.must("PUT /v1/snowflakes/tweets", `{"layout":"twitter","datacenter":10}`)
	c.do("GET /v1/snowflakes/tweets/decode/1050118621198921728").
		wantBody(`{"time":"2018-10-10T20:19:24.211Z","unix_ms":1539202764211,"datacenter":10,"worker":27,"sequence":0}` + "\n")
}
