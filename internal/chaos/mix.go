package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/raftid/raftid/internal/chaos/history"
)

const (
	maxFaultsPerRound = 3
	minHold           = 200 * time.Millisecond
	maxHold           = 2 * time.Second
	// One round in longHoldOdds outlasts a request's wait for a leader.
	longHold     = 6 * time.Second
	longHoldOdds = 15
	// checkEvery is the rounds between checks, each of which sorts the history.
	checkEvery = 10
	// minStepsPerFault is the least that every workload must get done.
	minStepsPerFault = 1
)

// everything is all the workloads, paced to leave two cores some room.
func everything() []workload {
	const brisk, steady, slow = 15 * time.Millisecond, 30 * time.Millisecond, 80 * time.Millisecond
	ordered := orderedSequence.next(2000, brisk)
	ordered.clients = 2
	return []workload{
		ordered, orderedSequence.ranges(), orderedSequence.advance(), increments(steady),
		cachedSequence.next(2000, steady), cachedSequence.ranges(), cachedSequence.advance(),
		datedSequence.next(100, steady), hiddenSequence.next(10, slow),
		receiptSequence.records(steady), invoiceSequence.records(slow),
		dailyKeys(steady), expiringKeys(),
		defaultNamespace.next(3000, steady), crowdedNamespace.next(100, slow), crowdedNamespace.leases(3 * slow),
	}
}

// round is faults that strike together.
type round struct {
	faults []fault
	hold   time.Duration
	// seed picks the faults' targets and sizes.
	seed uint64
}

func (r round) String() string {
	var names []string
	for _, f := range r.faults {
		names = append(names, f.name)
	}
	return strings.Join(names, " + ")
}

// schedule deals rounds from shuffled decks of all the faults, so that every
// fault has struck before any strikes again.
type schedule struct {
	random *rand.Rand
	deck   []fault
}

func (s *schedule) next() round {
	if len(s.deck) == 0 {
		s.deck = slices.Clone(faults)
		s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
	}
	r := round{hold: minHold + time.Duration(s.random.Int64N(int64(maxHold-minHold))), seed: s.random.Uint64()}
	if s.random.IntN(longHoldOdds) == 0 {
		r.hold = longHold
	}
	size := 1 + s.random.IntN(maxFaultsPerRound)
	s.deck = slices.DeleteFunc(s.deck, func(f fault) bool {
		if len(r.faults) == size || slices.ContainsFunc(r.faults, func(dealt fault) bool { return dealt.place == f.place }) {
			return false
		}
		r.faults = append(r.faults, f)
		return true
	})
	slices.SortFunc(r.faults, func(a, b fault) int { return cmp.Compare(a.place, b.place) })
	return r
}

// mix runs all workloads under rounds of faults until it has had enough faults
// and IDs, and checks the history.
func (h *harness) mix(seed uint64, minFaults int, minIDs int64) {
	s := schedule{random: rand.New(rand.NewPCG(seed, 0))}
	h.foundWithCrash(oneOf(s.random, h.members()...), oneOf(s.random, foundingSteps...))
	h.addHolder(crowdedNamespace)
	h.addHolder(crowdedNamespace)
	h.run(everything()...)

	struck := 0
	for rounds := 1; struck < minFaults || h.ids() < minIDs; rounds++ {
		r, began := s.next(), h.now()
		h.play(r)
		struck += len(r.faults)
		h.t.Logf("%4d faults, %9d IDs: %s (%.1fs)", struck, h.ids(), r, (h.now() - began).Seconds())
		if rounds%checkEvery == 0 {
			h.must(h.history.Check())
		}
	}
	h.finish()
	h.checkReplicas()

	var tally strings.Builder
	for _, l := range h.loads {
		fmt.Fprintf(&tally, "\n%-20s %9d succeeded %7d failed %10d IDs", l.name, l.succeeded.Load(), l.failed.Load(), l.ids.Load())
		if l.succeeded.Load() < int64(minStepsPerFault*struck) {
			h.t.Error(history.Traffic.Broken("%s succeeded only %d times in %d faults", l.name, l.succeeded.Load(), struck))
		}
	}
	h.t.Logf("seed %d: %d faults and %d IDs in %s%s", seed, struck, h.ids(), h.now().Round(time.Second), &tally)
}

func (h *harness) play(r round) {
	random := rand.New(rand.NewPCG(r.seed, 0))
	for _, f := range r.faults {
		h.note("FAULT %s", f.name)
		f.inject(h, random)
	}
	time.Sleep(r.hold)
	h.heal()
}
