package issuer_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestSnowflakeCallsThatOutrunTheLayoutAreRefusedAndDoNotPileUp(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	_, _, err := n.Client().CreateNamespace(t.Context(), "slow",
		client.NamespaceSpec{Tick: api.Duration(time.Second), TimeBits: 41, WorkerBits: 10, SequenceBits: 4})
	must(t, err)
	// Each batch is four ticks' worth, and together they are more than a minute's.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var callers sync.WaitGroup
	var refused atomic.Int64
	for range 20 {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL+"/v1/snowflakes/slow/next?count=64", nil)
		must(t, err)
		callers.Go(func() {
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if response.StatusCode == http.StatusServiceUnavailable {
				refused.Add(1)
			}
		})
	}
	callers.Wait()
	if refused.Load() == 0 {
		t.Fatal("no call was refused")
	}
	_, err = n.Client().Snowflakes(ctx, "slow", 1)
	must(t, err)
}
