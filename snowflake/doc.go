// Package snowflake mints 64-bit IDs made of a time, a worker ID and a
// sequence number, and takes them apart again.
//
// A Layout says where those fields lie. A Generator mints under leases. A
// lease is a worker ID plus a window of ticks, and the windows of one worker
// ID never share a tick. A Generator keeps three invariants:
//
//  1. Every ID's tick lies in the window of the lease on its worker ID. The
//     tick is checked, not the moment of minting, so no pause and no wrong
//     clock can make two holders collide.
//  2. IDs rise. Ticks are opened in rising order, each once, and the worker
//     IDs that serve a tick are fixed when it is opened.
//  3. No tick is opened before the cluster's time has reached it. That time
//     comes from grants and advances with the monotonic clock; the host's wall
//     clock is never read.
//
// Applications get a Generator from package client, which supplies the Leaser.
package snowflake
