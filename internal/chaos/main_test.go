package chaos

import (
	"context"
	"flag"
	"log"
	"os"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/raftid/raftid/internal/localcluster"
)

var (
	seed      = flag.Uint64("seed", 0, "the seed of the mix's faults; 0 picks one")
	minFaults = flag.Int("faults", len(faults), "the least number of faults in the mix")
	minIDs    = flag.Int64("ids", 500_000, "the least number of IDs in the mix")
	stability = flag.Duration("stability", 0, "how long TestBusyMachineCausesNoElection runs; 0 skips it")
)

// binary is raftid with the fault hooks.
var binary string

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	if settings := os.Getenv(applicationVariable); settings != "" {
		return runApplication(settings)
	}
	logging.Disable() // go-redis would log every refused connection
	dir, err := os.MkdirTemp("", "raftid-chaos-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = localcluster.Build(context.Background(), dir, "-tags=chaos"); err != nil {
		return err
	}
	m.Run()
	return nil
}
