// Package buffer hides the latency of a commit or a network call, for the
// server and the Go client alike. A Buffer holds reserved numbers and fetches
// more ahead of demand. A Coalescer makes concurrent requests share one call.
package buffer
