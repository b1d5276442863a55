// Package hooks injects faults into a node from inside. Only a binary built
// with the tag "chaos" links it.
//
// The harness and the node share a Board in a mapped file. A change takes
// effect at once, whether the node is running, frozen or yet to start.
package hooks

import (
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BoardVariable is the environment variable that names a node's board file.
const BoardVariable = "CHAOS_BOARD"

// pollInterval is how often a call that a fault holds up looks at the board.
const pollInterval = 5 * time.Millisecond

// Steps are the disk writes at which a node can be made to crash.
var Steps = []string{"log", "vote", "identity", "pledge", "state", "snapshot", "receive", "install"}

// The directions of a connection that can be cut.
const (
	Outbound uint32 = 1 << iota
	Inbound
)

// Board holds the faults of one node. Its zero value injects none.
type Board struct {
	// SnapshotEvery is read once, when the node starts.
	SnapshotEvery atomic.Uint64
	// ClockShift is the time that all nodes add to the wall clock, and ClockStep
	// what this one adds beyond that.
	ClockShift, ClockStep atomic.Int64
	// DiskDelay is the longest that a write is held up.
	DiskDelay atomic.Int64
	DiskFull  atomic.Bool
	// The percentages of forwarded calls that are delayed, that lose their
	// request or reply, and that arrive twice.
	DelayForwards, DropForwards, RepeatForwards atomic.Int32
	// Cut holds, for each port that the node may dial, the directions in which
	// no bytes pass.
	Cut [math.MaxUint16 + 1]atomic.Uint32

	// Crashed is set by the node just before it kills itself.
	Crashed atomic.Bool
	// crashStep is one more than an index into Steps.
	crashStep, crashAfter atomic.Int32
	writes                [8]atomic.Int64
}

// Open maps the board in a file, which it creates if need be.
func Open(path string) (*Board, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = unsafe.Sizeof(Board{})
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	memory, err := unix.MmapPtr(int(file.Fd()), 0, nil, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*Board)(memory), err
}

// CrashAt makes the node kill itself, once, before a write of the given step,
// after it has let that many of them pass.
func (b *Board) CrashAt(step string, after int) {
	b.crashAfter.Store(int32(after))
	b.crashStep.Store(int32(slices.Index(Steps, step)) + 1)
}

// Writes counts the writes of a step that the node has begun.
func (b *Board) Writes(step string) int64 { return b.writes[slices.Index(Steps, step)].Load() }

// Heal ends every fault.
func (b *Board) Heal() {
	b.crashStep.Store(0)
	b.ClockStep.Store(0)
	b.DiskDelay.Store(0)
	b.DiskFull.Store(false)
	b.DelayForwards.Store(0)
	b.DropForwards.Store(0)
	b.RepeatForwards.Store(0)
	for port := range b.Cut {
		b.Cut[port].Store(0)
	}
}
