// Package fsm is the replicated state: sequences, their records, snowflake
// leases and tokens, and the commands that change them.
//
// Applying an Entry is deterministic. The package reads no clock and no
// network; an entry carries the time, and a command names its period.
//
// Everything but records lives in memory. Changes are written behind to the
// state file, each flush atomic with the index that it reflects, since the
// Raft log is the durable copy.
//
// The invariants:
//
//  1. Within a period a sequence's mark only rises, except by HandBack of the
//     newest reservation, and never below its floor. Its period only rises.
//  2. Anything that makes buffers stale starts a new generation. A reservation
//     for an older generation is refused.
//  3. Only a key that was made through Redis is ever forgotten, by expiring.
//  4. A record's key and number belong together for ever.
//  5. The windows of one worker ID never share a tick.
//  6. While the state is sealed, nothing is reserved, numbered or leased.
package fsm
