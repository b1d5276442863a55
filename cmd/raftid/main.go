// Command raftid runs a node of a raftid cluster, and is its command-line client.
package main

import (
	"os"

	// Dated sequences need time zones where the system has none, as in a scratch image.
	_ "time/tzdata"
)

func main() { os.Exit(run(os.Args[1:])) }
