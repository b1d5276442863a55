package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// garbagePercent is half of Go's default, so that a node with many sequences
	// does not need twice their memory.
	garbagePercent = 50
	// heapFloorBytes is memory that a node allocates and never touches. A small
	// node's live heap is a few megabytes, which under load Go would collect dozens
	// of times a second; counting this as live, it waits for more garbage.
	heapFloorBytes = 28 << 20
)

// withTunedHeap runs serve with these settings, unless the operator has chosen others.
func withTunedHeap(serve func() error) error {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(garbagePercent)
		defer runtime.KeepAlive(make([]byte, heapFloorBytes))
	}
	return serve()
}
