// Package store keeps a node's data directory, which holds two bbolt files.
//
// raft.db is the Raft log, the node's votes and its identity. state.db is the
// state that applying the log has produced, up to the index stored with it.
//
// The state file is also the only Raft snapshot. Taking a snapshot notes, in
// that file, how much of the log is no longer needed, so it costs the same
// however large the state is. Sending one streams the file as it is then. It
// may hold more than the note says, which is harmless: the FSM skips entries
// that the file already reflects.
package store
