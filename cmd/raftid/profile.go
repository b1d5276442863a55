//go:build profile

package main

import (
	"log"
	"os"

	"github.com/raftid/raftid/internal/bench/profile"
)

func init() {
	if address := os.Getenv(profile.AddressVariable); address != "" {
		go func() { log.Fatal(profile.Serve(address)) }()
	}
}
