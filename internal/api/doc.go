// Package api holds what a raftid server and its clients agree on: the JSON
// shapes, the error codes and the limits. It imports nothing else of raftid,
// so every package may import it.
package api
