package main

import "runtime"

// heapFloorBytes is memory that a node allocates and never touches. A node's
// live heap is a few megabytes, which under load Go would collect dozens of
// times a second; counting this as live, it waits for that much more garbage.
const heapFloorBytes = 12 << 20

// withHeapFloor runs serve with the floor in place.
func withHeapFloor(serve func() error) error {
	defer runtime.KeepAlive(make([]byte, heapFloorBytes))
	return serve()
}
