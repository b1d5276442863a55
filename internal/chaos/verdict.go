package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/node"
)

// finish heals, sees every client served again, stops them and fails the test
// on any violation.
func (h *harness) finish() {
	h.t.Helper()
	h.heal()
	h.awaitTraffic(1)
	for _, holder := range h.holders {
		if holder.snowflakes.Load() == 0 {
			h.history.Report(history.Traffic.Broken("an application never minted"))
		}
	}
	h.stopClients()
	for _, l := range h.loads {
		if l.audit != nil {
			h.history.Report(l.audit(h))
		}
	}
	h.must(h.history.Check())
}

// checkReplicas stops the cluster and fails the test unless its nodes hold the
// same state.
func (h *harness) checkReplicas() {
	h.t.Helper()
	h.must(h.compareReplicas())
	h.must(h.history.Check())
}

type replica struct {
	applied uint64
	digest  string
}

// compareReplicas can compare only nodes that stopped at the same entry. They
// are cut off from each other first, so that stopping commits nothing, and it
// tries again if an entry slipped in before the cut.
func (h *harness) compareReplicas() (violation error) {
	h.t.Helper()
	h.await("the replicas to stop at one entry", func() error {
		h.heal()
		h.awaitTrue("the followers to apply the last entry", func() bool {
			return !slices.ContainsFunc(h.status().Nodes, func(member api.Node) bool { return member.Lag > 0 })
		})
		h.isolateAll()
		replicas := h.stopReplicas()
		if slices.ContainsFunc(replicas, func(r replica) bool { return r.applied != replicas[0].applied }) {
			return fmt.Errorf("they stopped at %+v", replicas)
		}
		if slices.ContainsFunc(replicas, func(r replica) bool { return r != replicas[0] }) {
			violation = history.Replicas.Broken("%+v", replicas)
		}
		return nil
	})
	return violation
}

func (h *harness) stopReplicas() (replicas []replica) {
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	for _, m := range h.members() {
		m.retire("stop")
	}
	if err := h.cluster.Stop(ctx); err != nil {
		h.t.Fatal(errors.Join(err, h.history.Check()))
	}
	for _, m := range h.members() {
		applied, digest, err := node.StateDigest(m.DataDir)
		h.must(err)
		replicas = append(replicas, replica{applied, digest})
	}
	return replicas
}
