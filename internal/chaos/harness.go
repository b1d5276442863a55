package chaos

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/localcluster"
)

const (
	adminToken = "chaos-admin-token-0123456789abcdef"
	voters     = 3
	// patience bounds every wait for something that must happen.
	patience = 45 * time.Second
	// untilMidnight is how soon after a harness starts its nodes' date changes.
	untilMidnight = 4 * time.Second
	// snapshotEvery is low, so that snapshots and installs happen all the time.
	snapshotEvery = 256
	zoneName      = "Asia/Tokyo"
)

var zone = time.FixedZone(zoneName, 9*60*60)

// harness is one cluster, its clients and what they have seen.
type harness struct {
	t       *testing.T
	binary  string
	dir     string
	cluster *localcluster.Cluster
	// slots holds the members and one spare, which takes a removed one's place.
	slots []*member
	// leader is the leader as of the last awaitService.
	leader *member

	started time.Time
	// shift is how far the nodes' correct clocks are ahead of this machine's.
	shift    time.Duration
	timeline *log.Logger
	http     *http.Client
	history  *history.History
	loads    []*load
	holders  []*holder
	sources  atomic.Int32
}

// newHarness lays out a cluster and starts nothing. The directory with its logs
// and data is kept if the test fails.
func newHarness(t *testing.T, binary string) *harness {
	t.Helper()
	h := &harness{t: t, binary: binary, started: time.Now(), history: history.New()}
	h.http = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	year, month, day := h.started.In(zone).Date()
	h.shift = time.Date(year, month, day+1, 0, 0, 0, 0, zone).Sub(h.started) - untilMidnight

	var err error
	h.dir, err = os.MkdirTemp("", "raftid-chaos-")
	h.must(err)
	timeline, err := os.Create(filepath.Join(h.dir, "timeline.log"))
	h.must(err)
	h.timeline = log.New(timeline, "", log.Ltime|log.Lmicroseconds)
	h.cluster, err = localcluster.New(localcluster.Config{Binary: binary, Dir: h.dir, Nodes: voters, Token: adminToken})
	h.must(err)
	_, err = h.cluster.Add()
	h.must(err)
	for i, node := range h.cluster.Nodes() {
		h.slots = append(h.slots, h.newMember(node, h.newSource()))
		h.slots[i].active.Store(i < voters)
	}
	t.Cleanup(func() {
		h.cluster.Kill()
		h.stopClients()
		h.http.CloseIdleConnections()
		h.must(timeline.Close())
		if t.Failed() {
			t.Logf("logs and data are in %s", h.dir)
		} else {
			h.must(os.RemoveAll(h.dir))
		}
	})
	return h
}

// start returns a harness whose cluster is in service.
func start(t *testing.T, binary string) *harness {
	t.Helper()
	h := newHarness(t, binary)
	h.heal()
	return h
}

// useDefaultSnapshots makes nodes that start later snapshot as rarely as a release does.
func (h *harness) useDefaultSnapshots() {
	for _, m := range h.slots {
		m.board.SnapshotEvery.Store(0)
	}
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// now is the clock of the history.
func (h *harness) now() time.Duration { return time.Since(h.started) }

// clusterTime is what a correct node's clock shows at a time of the history.
func (h *harness) clusterTime(at time.Duration) time.Time { return h.started.Add(h.shift + at) }

// newSource numbers a node or a client. The nodes come first: n1 is 1.
func (h *harness) newSource() history.Source { return history.Source(h.sources.Add(1)) }

func (h *harness) note(format string, args ...any) {
	h.timeline.Printf("%9.4fs %s", h.now().Seconds(), fmt.Sprintf(format, args...))
}

// members returns the nodes that belong to the cluster, running or not.
func (h *harness) members() []*member {
	return slices.DeleteFunc(slices.Clone(h.slots), func(m *member) bool { return !m.active.Load() })
}

func (h *harness) others(than *member) []*member {
	return slices.DeleteFunc(h.members(), func(m *member) bool { return m == than })
}

func (h *harness) follower() *member { return h.others(h.leader)[0] }

// await waits for a condition, and fails the test if it does not come about.
func (h *harness) await(what string, condition func() error) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	if err := localcluster.Poll(ctx, condition); err != nil {
		h.note("gave up waiting for %s: %v", what, err)
		h.t.Fatal(errors.Join(history.Available.Broken("waiting for %s: %v", what, err), h.history.Check()))
	}
}

// awaitTrue is await for a condition that has nothing to explain.
func (h *harness) awaitTrue(what string, condition func() bool) {
	h.t.Helper()
	h.await(what, func() error {
		if !condition() {
			return errors.New("not yet")
		}
		return nil
	})
}

// heal ends every fault and waits until service has resumed.
func (h *harness) heal() {
	h.t.Helper()
	h.note("heal")
	for _, m := range h.slots {
		m.board.Heal()
		m.thaw()
	}
	for _, holder := range h.holders {
		holder.revive()
	}
	h.awaitService()
	// A clock that is still thought wrong would make the next wrong one the second.
	h.await("the clocks to agree", func() error {
		for _, m := range h.members() {
			status, err := m.Status(h.t.Context())
			if err != nil {
				return err
			}
			for _, node := range status.Nodes {
				if skew := time.Duration(node.SkewMillis) * time.Millisecond; skew.Abs() > clockTolerance {
					return fmt.Errorf("%s sees %s off by %s", m.Name, node.Name, skew)
				}
			}
		}
		return nil
	})
}

// awaitService starts the members that are down, and waits until each of them
// votes, issues ordered numbers and holds all that was committed before.
func (h *harness) awaitService() {
	h.t.Helper()
	var committed uint64
	h.await("service to resume", func() error {
		for _, m := range h.members() {
			m.revive()
		}
		for _, m := range h.members() {
			if err := m.Ready(h.t.Context()); err != nil {
				return fmt.Errorf("%s: %w", m.Name, err)
			}
			// After many refused dials go-redis repeats the last refusal for up to a
			// second, which must not be held against a node that is in service.
			if err := errors.Join(h.probe(m), m.redis.Ping(h.t.Context()).Err()); err != nil {
				return fmt.Errorf("%s: %w", m.Name, err)
			}
		}
		status, err := h.members()[0].Status(h.t.Context())
		if err != nil {
			return err
		}
		if committed == 0 {
			for _, node := range status.Nodes {
				committed = max(committed, node.Applied)
			}
		}
		return h.acceptStatus(status, committed)
	})
	for _, m := range h.members() {
		m.markUp()
	}
	h.note("in service, led by %s", h.leader.Name)
}

func (h *harness) acceptStatus(status api.Cluster, committed uint64) error {
	members := h.members()
	leader := slices.IndexFunc(members, func(m *member) bool { return m.Name == status.Leader })
	lagging := slices.ContainsFunc(status.Nodes, func(node api.Node) bool {
		return !node.Voter || !node.Reachable || node.Applied < committed
	})
	if leader < 0 || lagging || len(status.Nodes) != len(members) {
		return fmt.Errorf("want %d voters at index %d and a leader, have %+v", len(members), committed, status)
	}
	h.leader = members[leader]
	return nil
}

// probe draws one ordered number.
func (h *harness) probe(m *member) error {
	_, err := h.draw(m, probeSequence, 1)
	return err
}

func (h *harness) status() (status api.Cluster) {
	h.t.Helper()
	h.await("the cluster's status", func() (err error) {
		status, err = h.leader.Status(h.t.Context())
		return err
	})
	return status
}
