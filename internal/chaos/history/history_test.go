package history

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func expect(t *testing.T, got error, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStreamFindsEachKindOfViolation(t *testing.T) {
	early, late := Span{1, 2}, Span{3, 4}
	for name, test := range map[string]struct {
		order Order
		draws []draw
		want  error
	}{
		"gaps":               {Total, []draw{{Run{1, 5}, early, 1}, {Run{9, 9}, late, 2}}, nil},
		"concurrent":         {Total, []draw{{Run{9, 9}, Span{1, 3}, 1}, {Run{1, 5}, late, 2}}, nil},
		"shared end":         {Unordered, []draw{{Run{5, 9}, early, 1}, {Run{1, 5}, late, 2}}, Unique},
		"inside a range":     {Unordered, []draw{{Run{1, 99}, Untimed, 1}, {Run{100, 100}, late, 1}, {Run{7, 7}, late, 2}}, Unique},
		"falls across nodes": {Total, []draw{{Run{9, 9}, early, 1}, {Run{1, 1}, late, 2}}, Rising},
		"nodes differ":       {PerSource, []draw{{Run{9, 9}, early, 1}, {Run{1, 1}, late, 2}}, nil},
		"falls on a node":    {PerSource, []draw{{Run{9, 9}, early, 1}, {Run{5, 5}, late, 2}, {Run{1, 1}, late, 1}}, Rising},
		"held by a client":   {Total, []draw{{Run{9, 9}, early, 1}, {Run{1, 1}, Untimed, 2}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := New()
			for _, d := range test.draws {
				expect(t, h.Check(), nil)
				h.Stream("s", test.order).Add(d.source, d.Span, d.Run)
			}
			expect(t, h.Check(), test.want)
		})
	}
}

func TestOneReplyMustRise(t *testing.T) {
	stream := New().Stream("s", PerSource)
	stream.Add(1, Span{1, 2}, Runs([]int64{7, 8, 3})...)
	expect(t, stream.Check(), Rising)
}

func TestRunsJoinOnlyAdjacentNumbers(t *testing.T) {
	if got, want := Runs([]int64{1, 2, 2, 3, 5}), []Run{{1, 2}, {2, 3}, {5, 5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAdvanceBindsOnlyLaterDraws(t *testing.T) {
	stream := New().Stream("s", PerSource)
	stream.Advanced(Span{2, 4}, 10)
	stream.Add(1, Span{3, 6}, Run{5, 5})
	stream.Add(1, Span{7, 8}, Run{11, 11})
	expect(t, stream.Check(), nil)
	stream.Add(2, Span{5, 6}, Run{10, 10})
	expect(t, stream.Check(), Advanced)
}

func TestOrderCheckAgreesWithPorcupine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	verdicts := map[bool]int{}
	for range 2000 {
		stream := New().Stream("s", Total)
		for i := range 6 {
			call := time.Duration(1 + 2*i + random.IntN(8))
			span, number := Span{call, call + time.Duration(random.IntN(6))}, int64(8*i+random.IntN(12))
			if random.IntN(5) == 0 {
				stream.Advanced(span, number)
			} else {
				stream.Add(1, span, Run{number, number + random.Int64N(2)})
			}
		}
		quick, thorough := stream.Check(), stream.Linearize()
		if (quick == nil) != (thorough == nil) {
			t.Fatalf("%+v: Check says %v, porcupine %v", stream.opening, quick, thorough)
		}
		verdicts[quick == nil]++
	}
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("the histories are too one-sided: %v", verdicts)
	}
}

func TestWindowsFollowRenewalAndRelease(t *testing.T) {
	windows, first := New().Windows("ns"), Lease{Holder: 1, Worker: 3, From: 10, To: 20}
	windows.Granted(first)
	expect(t, windows.Minted(1, 3, 21), InWindow)
	expect(t, windows.Minted(2, 3, 15), InWindow)
	windows.Granted(Lease{Holder: 1, Worker: 3, From: 10, To: 30})
	expect(t, windows.Minted(1, 3, 21), nil)
	windows.Granted(Lease{Holder: 2, Worker: 3, From: 30, To: 40})
	expect(t, windows.Check(), Disjoint)
	expect(t, windows.Released(first, 29), nil)
	expect(t, windows.Check(), nil)
	expect(t, windows.Released(first, 20), InWindow)
}

func TestListedWindowCountsAsFarAsItWasUsed(t *testing.T) {
	windows := New().Windows("ns")
	windows.Listed(Lease{Holder: 1, From: 10, To: 100})
	windows.Listed(Lease{Holder: 2, From: 50, To: 150})
	expect(t, windows.Check(), nil)
	expect(t, windows.Minted(1, 0, 50), nil)
	expect(t, windows.Check(), Disjoint)
}

func TestLedgerFindsHolesTwinsAndLosses(t *testing.T) {
	told := Entry{1, 1, "a", "A"}
	ledger := NewLedger("invoices")
	expect(t, ledger.Acknowledged(told), nil)
	expect(t, ledger.Acknowledged(Entry{1, 2, "a", "A"}), Gapless)
	expect(t, ledger.Audit([]Entry{told, {1, 2, "b", "B"}, {2, 1, "c", "C"}}), nil)
	for name, stored := range map[string][]Entry{
		"hole":          {told, {1, 3, "b", "B"}},
		"late start":    {told, {2, 2, "b", "B"}},
		"key twice":     {told, {1, 2, "a", "B"}},
		"request twice": {told, {1, 2, "b", "B"}, {1, 3, "c", "B"}},
		"lost":          {{1, 1, "b", "B"}},
		"renumbered":    {{1, 1, "b", "B"}, {1, 2, "a", "A"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, ledger.Audit(stored), Gapless) })
	}
}
