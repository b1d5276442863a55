// Package resp is the Redis front door: it speaks RESP2 and RESP3, and turns
// Redis's counter commands into calls to the issuer.
//
// Each connection has one goroutine, which reads, runs all the requests that
// have arrived whole, and answers them in one write. A command on a single key
// is not run when it is parsed. It joins the connection's batch, and a place is
// kept for its reply. The batch then runs in rounds, each of which takes the
// next step of every key at once, so that different keys share commits while
// each key sees its commands in order. Neighbouring increments of a key are one
// step. A command that could observe the batch, such as SCAN or AUTH, settles
// it first.
package resp
