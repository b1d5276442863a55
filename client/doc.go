// Package client draws IDs from a raftid cluster and administers it.
//
//	c, err := client.New(client.Config{Servers: []string{"http://127.0.0.1:7701", "http://127.0.0.1:7702"}})
//	defer c.Close()
//	id, err := c.Sequence("order_no").Next(ctx)
//
// Make one Client and share it: it is safe for concurrent use, and sharing is
// what makes it fast. A cached sequence is served in-process from ranges that
// are fetched ahead, and concurrent calls on an ordered one share a request.
//
// A call moves to another node when one is down, slow or without a leader. It
// is sent twice only if that is harmless; the methods for which it is not say
// so. Test errors with errors.Is and the Err constants.
package client
