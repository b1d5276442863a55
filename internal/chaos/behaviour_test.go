package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// lightPause paces the workloads of the directed tests.
const lightPause = 20 * time.Millisecond

// startLoaded returns a cluster in service with clients of each kind of sequence.
func startLoaded(t *testing.T) *harness {
	t.Helper()
	t.Parallel()
	h := start(t, binary)
	h.run(orderedSequence.next(10, lightPause), cachedSequence.next(10, lightPause),
		receiptSequence.records(lightPause), defaultNamespace.next(10, lightPause))
	return h
}

func (h *harness) memberNamed(name string) api.Node {
	nodes := h.status().Nodes
	return nodes[slices.IndexFunc(nodes, func(node api.Node) bool { return node.Name == name })]
}

func (h *harness) awaitSkew(m *member, step time.Duration) {
	h.t.Helper()
	h.await("status to show the skew of "+m.Name, func() error {
		if skew := time.Duration(h.memberNamed(m.Name).SkewMillis) * time.Millisecond; (skew - step).Abs() > clockTolerance {
			return fmt.Errorf("it shows %s, not %s", skew, step)
		}
		return nil
	})
}

func TestOneWrongClockChangesNothing(t *testing.T) {
	t.Parallel()
	h := start(t, binary)
	shortLeases := namespace{name: "short", workers: 1 << workerBits}
	h.run(datedSequence.next(10, lightPause), invoiceSequence.records(lightPause), dailyKeys(lightPause), expiringKeys(),
		shortLeases.next(10, lightPause), shortLeases.leases(5*lightPause))
	for _, step := range []time.Duration{16 * time.Millisecond, time.Hour, tenYears} {
		for _, step := range []time.Duration{step, -step} {
			wrong := h.leader
			wrong.stepClock(step)
			h.awaitSkew(wrong, step)
			h.awaitTraffic(10)
			h.transfer(h.follower())
			h.awaitTraffic(10)
			h.heal()
		}
	}
	// A node that has never known the right time takes over.
	wrong := h.follower()
	wrong.stepClock(tenYears)
	h.restart(wrong)
	h.transfer(wrong)
	h.awaitTraffic(10)
	h.finish()
	h.must(h.refusals())
}

func TestWipedNodeReplacesItsNamesake(t *testing.T) {
	h := startLoaded(t)
	cluster := h.status().ID
	for _, pick := range []func() *member{h.follower, func() *member { return h.leader }} {
		m := pick()
		before := h.memberNamed(m.Name).ID
		h.wipe(m)
		if h.memberNamed(m.Name).ID == before || h.status().ID != cluster {
			t.Errorf("%s was %s in cluster %s, and now the status is %+v", m.Name, before, cluster, h.status())
		}
	}
	h.finish()
	h.checkReplicas()
}

func TestFullDiskMakesANodeStepAside(t *testing.T) {
	h := startLoaded(t)
	full := h.leader
	full.board.DiskFull.Store(true)
	h.awaitTrue("/readyz to blame the disk", func() bool {
		err := full.Ready(t.Context())
		return err != nil && strings.Contains(err.Error(), "disk")
	})
	if log := full.output(); !strings.Contains(log, "disk is full") || !strings.Contains(log, full.DataDir) {
		t.Error("the log does not say which disk is full")
	}
	for _, m := range h.others(full) {
		h.await(m.Name+" to commit without it", func() error { return probeSequence.advanceBy(m, 1) })
	}
	h.finish() // which also fails if the node had to be restarted
}

func TestWithoutAQuorumOnlyOrderedCallsStop(t *testing.T) {
	h := startLoaded(t)
	h.awaitTraffic(100) // so that every node holds a buffer and a lease
	h.stopClients()
	h.isolateAll()
	for _, m := range h.members() {
		h.awaitTrue("/readyz to fail", func() bool { return m.Ready(t.Context()) != nil })
	}
	var checks sync.WaitGroup
	for _, m := range h.members() {
		checks.Go(func() {
			began := time.Now()
			if err := h.probe(m); !errors.Is(err, api.Unavailable) || time.Since(began) > 5*time.Second {
				t.Errorf("%s answered an ordered call after %s with %v", m.Name, time.Since(began), err)
			}
			for range 10 {
				_, err := h.draw(m, cachedSequence, 1)
				if err := errors.Join(err, defaultNamespace.draw(m, 100)); err != nil {
					t.Errorf("%s does not issue what it holds: %v", m.Name, err)
					return
				}
			}
		})
	}
	checks.Wait()
	h.heal()
	h.must(h.history.Check())
}

func TestRollingRestartSkipsNoNumberAndFailsNoRequest(t *testing.T) {
	h := startLoaded(t)
	h.run(increments(lightPause))
	for _, m := range append(h.members(), h.members()...) {
		h.restart(m)
		h.awaitTraffic(10)
	}
	h.finish()
	h.must(h.refusals())
	if skipped := orderedSequence.stream(h).Skipped(); skipped != 0 {
		t.Errorf("%d ordered numbers were skipped", skipped)
	}
}

func TestKilledLeaderFailsNoRequestOnTheOthers(t *testing.T) {
	h := startLoaded(t)
	h.run(dailyKeys(lightPause))
	for range 3 {
		h.leader.kill()
		h.awaitTraffic(10)
		h.heal()
	}
	h.finish()
	h.must(h.refusals())
}

func TestWrongSecretKeepsANodeOut(t *testing.T) {
	h := startLoaded(t)
	m := h.follower()
	logged := len(m.output())
	m.kill()
	m.Secret = "not " + m.Secret
	h.must(m.Start())
	h.awaitTrue("the node to blame the secret", func() bool { return strings.Contains(strings.ToLower(m.output()[logged:]), "secret") })
	h.awaitOutsider(m)
	m.kill()
	m.Secret = h.leader.Secret
	h.finish()
}

func TestClustersThatShareASecretStayApart(t *testing.T) {
	h := startLoaded(t)
	h.meetStranger(h.leader)
	h.finish()
}

func TestEveryAddressMayChangeAtOnce(t *testing.T) {
	h := startLoaded(t)
	h.readdress()
	for _, m := range h.members() {
		h.awaitTrue("status to show the new address", func() bool { return h.memberNamed(m.Name).Address == m.PeerAddress() })
	}
	h.finish()
}

func TestNodesJoinAndLeaveUnderLoad(t *testing.T) {
	h := startLoaded(t)
	h.replace(h.follower(), true)
	h.replace(h.leader, false)
	h.finish()
	h.must(h.refusals())
}

func TestFoundingSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, step := range foundingSteps {
		t.Run(step, func(t *testing.T) {
			h := newHarness(t, binary)
			h.foundWithCrash(h.members()[0], step)
			for _, m := range h.members() {
				if status, err := m.Status(t.Context()); err != nil || status.ID != h.status().ID {
					t.Errorf("%s is in cluster %q and the leader in %q (%v)", m.Name, status.ID, h.status().ID, err)
				}
			}
			h.finish()
		})
	}
}

func TestSnapshotsSurviveAKillAtEveryStep(t *testing.T) {
	h := startLoaded(t)
	h.crashInSnapshot(h.leader, "state")
	h.crashInSnapshot(h.follower(), "snapshot")
	for _, step := range installSteps {
		h.crashInInstall(h.follower(), step)
	}
	h.finish()
	h.checkReplicas()
}

// passWorkerOn freezes the holder of a namespace's only worker ID until another
// has minted with it, and then lets the first carry on.
func passWorkerOn(h *harness) {
	single := namespace{name: "single", workers: 1}
	first := h.addHolder(single)
	first.awaitSnowflakes()
	first.freeze()
	second := h.addHolder(single)
	second.awaitSnowflakes()
	first.revive()
	for range 10 {
		second.awaitSnowflakes()
	}
	second.kill()
	first.awaitSnowflakes()
}

func TestFrozenHolderStaysInsideItsWindow(t *testing.T) {
	t.Parallel()
	h := start(t, binary)
	passWorkerOn(h)
	h.finish()
}
