package chaos

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/chaos/hooks"
	"github.com/raftid/raftid/internal/localcluster"
)

// member is a node with its faults. Only the test's goroutine changes it.
type member struct {
	*localcluster.Node
	h      *harness
	source history.Source
	board  *hooks.Board
	redis  *redis.Client
	// active is set while the node belongs to the cluster.
	active atomic.Bool
	// life is odd from when the node is seen in service until just before the
	// harness takes it out, so a client can tell that a call met no stop.
	life atomic.Int64
	// wanted is set while an exit would be the node's own doing.
	wanted bool
}

func (h *harness) newMember(node *localcluster.Node, source history.Source) *member {
	path := node.DataDir + ".board"
	board, err := hooks.Open(path)
	h.must(err)
	board.ClockShift.Store(int64(h.shift))
	board.SnapshotEvery.Store(snapshotEvery)
	node.Env = append(node.Env, hooks.BoardVariable+"="+path)
	m := &member{Node: node, h: h, source: source, board: board}
	m.redis = newRedisClient(m)
	h.t.Cleanup(func() { h.must(m.redis.Close()) })
	return m
}

func (m *member) markUp() { m.life.Or(1) }

func (m *member) markDown() { m.life.Add(m.life.Load() & 1) }

// upSince reports whether the node has been in service ever since life was read.
func (m *member) upSince(life int64) bool { return life&1 == 1 && m.life.Load() == life }

// revive starts the node if it is down.
func (m *member) revive() {
	if m.Running() {
		return
	}
	m.accountForExit()
	m.h.note("start %s", m.Name)
	m.h.must(m.Start())
	m.wanted = true
}

// accountForExit reports a process that ended though no fault ended it.
func (m *member) accountForExit() {
	if m.Running() {
		return
	}
	if crashed := m.board.Crashed.Swap(false); m.wanted && !crashed {
		m.h.history.Report(history.Expected.Broken("%s ended by itself (%v); see %s", m.Name, m.Process().Wait(), m.LogFile))
	}
	m.wanted = false
	m.markDown()
}

// retire readies the node for an exit that the harness brings about.
func (m *member) retire(how string) {
	m.h.note("%s %s", how, m.Name)
	m.accountForExit()
	m.wanted = false
	m.markDown()
}

func (m *member) kill() {
	m.retire("kill")
	m.Kill()
}

func (m *member) stop() error {
	m.retire("stop")
	ctx, cancel := context.WithTimeout(m.h.t.Context(), patience)
	defer cancel()
	return m.Stop(ctx)
}

func (m *member) wipe() {
	m.kill()
	m.h.note("wipe %s", m.Name)
	m.h.must(os.RemoveAll(m.DataDir))
}

func (m *member) freeze() {
	m.h.note("freeze %s", m.Name)
	_ = m.Signal(syscall.SIGSTOP) // another fault may have killed it
}

func (m *member) thaw() { _ = m.Signal(syscall.SIGCONT) }

// crashAt makes the node kill itself before one of its next writes of a step.
func (m *member) crashAt(step string, after int) {
	m.h.note("%s is to crash before its %s write number %d", m.Name, step, after+1)
	m.board.CrashAt(step, after)
}

func (m *member) awaitCrash() {
	m.h.t.Helper()
	m.h.awaitTrue(m.Name+" to reach its crash", func() bool { return !m.Running() })
	m.accountForExit()
}

// cut stops bytes from this node to another, whichever of them has dialled.
func (m *member) cut(to *member) {
	m.h.note("cut %s -> %s", m.Name, to.Name)
	m.board.Cut[to.Ports.Peer].Or(hooks.Outbound)
	to.board.Cut[m.Ports.Peer].Or(hooks.Inbound)
}

func (m *member) isolate() {
	for _, other := range m.h.others(m) {
		m.cut(other)
		other.cut(m)
	}
}

// output returns all that the node has logged.
func (m *member) output() string {
	text, err := os.ReadFile(m.LogFile)
	m.h.must(err)
	return string(text)
}

func (m *member) stepClock(step time.Duration) {
	m.h.note("step the clock of %s by %s", m.Name, step)
	m.board.ClockStep.Store(int64(step))
}
