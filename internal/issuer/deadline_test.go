package issuer_test

import (
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestALeaderThatHoldsNumbersButLosesItsQuorumRefusesInTime(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	leader := c.Leader()
	r := redisAt(t, leader)
	c.Follower().Stop()
	last := c.Follower()
	// Enough to last, and few enough that no sweep hands them back at once.
	for range 8 {
		incr(t, r, "s")
	}
	last.Stop()
	time.Sleep(300 * time.Millisecond) // the serving lease runs out, long before Raft steps down

	began := time.Now()
	err := r.Incr(t.Context(), "s").Err()
	if took := time.Since(began); err == nil || !strings.HasPrefix(err.Error(), "TRYAGAIN") || took > api.MaxWait+700*time.Millisecond {
		t.Errorf("after %s: %v", took, err)
	}
}
