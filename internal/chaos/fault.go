package chaos

import (
	"math/rand/v2"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/hooks"
)

// place is where a fault strikes. A round has at most one fault for each place,
// and injects them in this order, so that an operation meets a cluster that has
// all its nodes and data.
type place int

const (
	forwards place = iota
	clock
	operation
	applications
	disk
	network
	process
)

// fault is something that goes wrong. It lasts until the harness heals.
type fault struct {
	name   string
	place  place
	inject func(*harness, *rand.Rand)
}

const tenYears = 10 * 365 * 24 * time.Hour

var faults = []fault{
	{"delay forwards", forwards, onAll(func(b *hooks.Board) { b.DelayForwards.Store(30) })},
	{"drop forwards", forwards, onAll(func(b *hooks.Board) { b.DropForwards.Store(30) })},
	{"repeat forwards", forwards, onAll(func(b *hooks.Board) { b.RepeatForwards.Store(30) })},

	{"step a clock by 16 ms", clock, stepClock(16 * time.Millisecond)},
	{"step a clock by an hour", clock, stepClock(time.Hour)},
	{"step a clock by ten years", clock, stepClock(tenYears)},

	{"transfer leadership", operation, func(h *harness, r *rand.Rand) { h.transfer(h.anyFollower(r)) }},
	{"restart a node", operation, func(h *harness, r *rand.Rand) { h.restart(h.target(r)) }},
	{"join a node and remove another", operation, func(h *harness, r *rand.Rand) { h.replace(h.target(r), r.IntN(2) == 0) }},
	{"wipe a node", operation, func(h *harness, r *rand.Rand) { h.wipe(h.target(r)) }},
	{"change every address", operation, func(h *harness, _ *rand.Rand) { h.readdress() }},
	{"give a node the wrong secret", operation, func(h *harness, r *rand.Rand) { h.useWrongSecret(h.target(r)) }},
	{"point a node at another cluster", operation, func(h *harness, r *rand.Rand) { h.meetStranger(h.target(r)) }},
	{"kill during a snapshot", operation, func(h *harness, r *rand.Rand) { h.crashInSnapshot(h.target(r), oneOf(r, "state", "snapshot")) }},
	{"kill during a snapshot install", operation, func(h *harness, r *rand.Rand) {
		h.crashInInstall(h.anyFollower(r), oneOf(r, installSteps...))
	}},

	{"kill an application", applications, func(h *harness, r *rand.Rand) { oneOf(r, h.holders...).kill() }},
	{"freeze an application past its lease", applications, func(h *harness, r *rand.Rand) {
		oneOf(r, h.holders...).freeze()
		time.Sleep(api.MinLeaseTTL)
	}},

	{"slow a disk", disk, func(h *harness, r *rand.Rand) {
		h.target(r).board.DiskDelay.Store(int64(oneOf(r, 20*time.Millisecond, 200*time.Millisecond, time.Second)))
	}},
	{"fill a disk", disk, func(h *harness, r *rand.Rand) { h.target(r).board.DiskFull.Store(true) }},

	{"isolate a node", network, func(h *harness, r *rand.Rand) { h.target(r).isolate() }},
	{"isolate every node", network, func(h *harness, _ *rand.Rand) { h.isolateAll() }},
	{"cut a node off one way", network, cutOneWay},
	{"cut one link", network, func(h *harness, r *rand.Rand) {
		follower := h.anyFollower(r)
		h.leader.cut(follower)
		follower.cut(h.leader)
	}},

	{"kill the leader", process, func(h *harness, _ *rand.Rand) { h.leader.kill() }},
	{"kill a follower", process, func(h *harness, r *rand.Rand) { h.anyFollower(r).kill() }},
	{"kill every node", process, func(h *harness, _ *rand.Rand) { h.killAll() }},
	{"kill at a log write", process, func(h *harness, r *rand.Rand) { h.target(r).crashAt("log", r.IntN(10)) }},
	{"kill during an election", process, func(h *harness, r *rand.Rand) {
		h.anyFollower(r).crashAt("vote", r.IntN(2))
		h.leader.kill()
		h.leader.revive()
	}},
	{"freeze the leader past an election", process, func(h *harness, _ *rand.Rand) {
		h.leader.freeze()
		h.awaitSuccessor()
	}},
	{"freeze a follower", process, func(h *harness, r *rand.Rand) { h.anyFollower(r).freeze() }},
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (h *harness) anyFollower(r *rand.Rand) *member { return oneOf(r, h.others(h.leader)...) }

// target is the leader as often as not.
func (h *harness) target(r *rand.Rand) *member {
	m := oneOf(r, h.leader, h.anyFollower(r))
	h.note("the target is %s", m.Name)
	return m
}

func onAll(set func(*hooks.Board)) func(*harness, *rand.Rand) {
	return func(h *harness, _ *rand.Rand) {
		for _, m := range h.slots {
			set(m.board)
		}
	}
}

func stepClock(size time.Duration) func(*harness, *rand.Rand) {
	return func(h *harness, r *rand.Rand) { h.target(r).stepClock(oneOf(r, size, -size)) }
}

// cutOneWay leaves a node unable to send, to receive, or to dial.
func cutOneWay(h *harness, r *rand.Rand) {
	m, way := h.target(r), r.IntN(3)
	for _, other := range h.others(m) {
		switch way {
		case 0:
			m.cut(other)
		case 1:
			other.cut(m)
		default:
			h.note("%s cannot dial %s", m.Name, other.Name)
			m.board.Cut[other.Ports.Peer].Store(hooks.Outbound | hooks.Inbound)
		}
	}
}

func (h *harness) isolateAll() {
	for _, m := range h.members() {
		m.isolate()
	}
}

func (h *harness) killAll() {
	for _, m := range h.members() {
		m.kill()
	}
}

// electionWait bounds awaitSuccessor: another fault may rule an election out.
const electionWait = 3 * time.Second

// awaitSuccessor waits until the followers have elected one of themselves.
func (h *harness) awaitSuccessor() {
	deadline := h.now() + electionWait
	h.awaitTrue("an election", func() bool {
		status, err := h.follower().Status(h.t.Context())
		return h.now() > deadline || err == nil && status.Leader != "" && status.Leader != h.leader.Name
	})
}
