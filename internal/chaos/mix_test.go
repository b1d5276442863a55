package chaos

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestMix(t *testing.T) {
	if testing.Short() {
		t.Skip("the mix plays every fault in real time")
	}
	for *seed == 0 {
		*seed = uint64(rand.Uint32())
	}
	t.Logf("to repeat these faults: go test ./internal/chaos -v -run TestMix -seed %d -faults %d -ids %d", *seed, *minFaults, *minIDs)
	newHarness(t, binary).mix(*seed, *minFaults, *minIDs)
}

func TestScheduleFollowsItsSeedAndDealsEveryFault(t *testing.T) {
	one, twin := schedule{random: rand.New(rand.NewPCG(7, 0))}, schedule{random: rand.New(rand.NewPCG(7, 0))}
	seen, sizes := map[string]bool{}, map[int]bool{}
	for len(seen) < len(faults) {
		r, again := one.next(), twin.next()
		if r.String() != again.String() || r.seed != again.seed || r.hold != again.hold {
			t.Fatalf("one seed gave %q and %q", r, again)
		}
		sizes[len(r.faults)] = true
		for _, f := range r.faults {
			if seen[f.name] {
				t.Fatalf("%q came again before every fault had struck", f.name)
			}
			seen[f.name] = true
		}
	}
	if len(sizes) != maxFaultsPerRound {
		t.Errorf("the rounds had only the sizes %v", sizes)
	}
}

func TestReleaseBinaryHasNoHooks(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/raftid/raftid/cmd/raftid").Output()
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(packages), "internal/chaos") {
		t.Error("raftid links a package of the fault tests without the chaos tag")
	}
}
