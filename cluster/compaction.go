package cluster

import (
	"cmp"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// Raft counts entries, but an entry is anything from 20 bytes to 4 MiB, so the
// node itself decides when to take a snapshot and how much log to keep.
const (
	snapshotEntries = 4096
	snapshotBytes   = 16 << 20
	// keptBytes of log let a follower that was away catch up without a snapshot.
	keptBytes = 64 << 20
)

type compactor struct {
	node    *Node
	raft    *raft.Raft
	running atomic.Bool
	// index and bytes are where the log stood at the last snapshot.
	index uint64
	bytes int64
}

func (c *compactor) check() {
	dir, every := c.node.config.Dir, cmp.Or(c.node.config.SnapshotEvery, snapshotEntries)
	if c.index == 0 {
		c.index = 1
		if list, err := dir.Snapshots.List(); err == nil && len(list) > 0 {
			c.index = list[0].Index
		}
	}
	applied, appended := c.node.config.FSM.Applied(), dir.Log.AppendedBytes()
	if applied <= c.index || dir.Snapshots.Sending() || c.running.Load() {
		return
	}
	entries, bytes := applied-c.index, uint64(appended-c.bytes)
	if entries < every && bytes < snapshotBytes {
		return
	}
	// Whoever was sent the last snapshot needs all that followed it.
	config := c.raft.ReloadableConfig()
	config.TrailingLogs = max(entries+entries/4+16, min(every, entries*keptBytes/(bytes+1)))
	c.index, c.bytes = applied, appended
	c.running.Store(true)
	c.node.tasks.Go(func() {
		defer c.running.Store(false)
		if err := c.raft.ReloadConfig(config); err == nil {
			_, _ = await(c.node.ctx, c.raft.Snapshot) // Raft logs a failure, and the next one makes up for it
		}
	})
}
