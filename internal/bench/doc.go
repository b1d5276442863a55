// Package bench is the load generator behind `raftid bench` and `make bench`.
//
// A Workload says what to draw. It gives an Opener for each interface, and Run
// drives one Caller from it on each connection, times every call and checks
// every ID for repeats. The generator may share its cores with the servers, so
// it speaks HTTP and the Redis protocol over raw connections.
//
// The peers, the comparisons and their report are in packages below this one,
// which the raftid binary does not link.
package bench
