package chaos

import (
	"context"
	"errors"
	"slices"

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

// compareReplicas cuts the nodes off from each other before it stops them, so
// that none gets far ahead. Healing has seen each of them catch up.
func (h *harness) compareReplicas() (violation error) {
	h.t.Helper()
	h.heal()
	h.isolateAll()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	var dataDirs []string
	for _, m := range h.members() {
		m.retire("stop")
		dataDirs = append(dataDirs, m.DataDir)
	}
	if err := h.cluster.Stop(ctx); err != nil {
		h.t.Fatal(errors.Join(err, h.history.Check()))
	}
	digests, err := node.StateDigests(dataDirs)
	h.must(err)
	if slices.ContainsFunc(digests, func(digest string) bool { return digest != digests[0] }) {
		return history.Replicas.Broken("their digests are %v", digests)
	}
	return nil
}
