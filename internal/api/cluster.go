package api

import "time"

// Cluster is one node's view of the cluster.
type Cluster struct {
	ID string `json:"id"`
	// Node is the name of the node that answered.
	Node string `json:"node"`
	// Leader is empty when there is none.
	Leader string `json:"leader"`
	Term   uint64 `json:"term"`
	// Time is the time that a majority agrees on, if there is one.
	Time time.Time `json:"time,omitzero"`
	Recovery
	Nodes []Node `json:"nodes"`
}

// Node is a member of the cluster.
type Node struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	Address   string `json:"address"`
	Voter     bool   `json:"voter"`
	Leader    bool   `json:"leader"`
	Reachable bool   `json:"reachable"`
	Version   string `json:"version,omitempty"`
	// Applied is the index of the last log entry that the node has applied,
	// and Lag how far that is behind the most advanced node.
	Applied uint64 `json:"applied"`
	Lag     uint64 `json:"lag"`
	// SkewMillis is how far the node's clock is ahead of the cluster's time.
	SkewMillis int64 `json:"skew_ms"`
	// Problem says why the node is not ready.
	Problem string `json:"problem,omitempty"`
}

// JoinRequest names the peer address of an empty node that is waiting to join.
type JoinRequest struct {
	Address string `json:"address"`
}

// TransferRequest names the next leader. With no name the leader picks one.
type TransferRequest struct {
	Name string `json:"name,omitempty"`
}
