// Package peer starts the systems that raftid is measured against, on loopback
// and in directories of their own, and drives each as its users would.
package peer
