// Package cluster runs one Raft node: it founds or joins a cluster, agrees on
// the time with its peers, and gets each Call to the leader.
//
// While the node leads, it has a Term, through which commands are committed.
// A Term also holds the serving lease that lets the leader answer from memory.
//
// The invariants:
//
//  1. A node is its data directory. Its ID is made with the directory, and a
//     peer connection is refused unless both the cluster ID and the node ID are
//     the ones that the dialler expects.
//  2. A cluster is founded only when every founder has durably pledged the same
//     list of nodes. An empty node whose peers form a cluster joins it.
//  3. A leader answers from memory only within servingLease of a moment before
//     it proposed an entry that was then committed in its term.
//  4. A Term opens only once every earlier leader's lease has run out, or the
//     last of them has handed over.
//  5. The time that entries carry is one that a majority's clocks agree with,
//     or one continued from such a time by the monotonic clock.
package cluster
