package bench

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestLedgerCountsExactlyTheRepeats(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := []int64{0, 1 << 40, math.MaxInt64 - 5000}[seed%3]
		var ledger Ledger
		var tallies [3]Tally
		seen := make(map[[2]int64]bool)
		var repeats int64
		for range random.IntN(200) {
			tally, sequence := &tallies[random.IntN(len(tallies))], random.IntN(2)
			first, count := base+random.Int64N(4800), 1+random.Int64N(200)>>random.IntN(9)
			tally.AddRange(sequence, first, count)
			for i := range count {
				id := [2]int64{int64(sequence), first + i}
				if seen[id] {
					repeats++
				}
				seen[id] = true
			}
			if random.IntN(10) == 0 {
				ledger.Take(tally)
			}
		}
		for i := range tallies {
			ledger.Take(&tallies[i])
		}
		if got := ledger.Duplicates(); got != repeats {
			t.Errorf("seed %d: the ledger counts %d repeats, and a plain set %d", seed, got, repeats)
		}
	}
}

func TestRepliesAreCheckedIDByID(t *testing.T) {
	for _, test := range []struct {
		reply      string
		ok         bool
		duplicates int64
	}{
		{`{"ids":["1","9223372036854775807"]}`, true, 0},
		{`{"ids":["7","7"]}`, true, 1},
		{`{"ids":["ORD-20270102-000007","ORD-20270103-000007"]}`, true, 1},
		{`[{"id":"1","key":"9","data":` + RecordData + `},{"id":"2","key":"9"}]`, true, 0},
		{`{"ids":["1"]}`, false, 0},
		{`{"ids":["1","2","3"]}`, false, 0},
		{`{"ids":["1","-2"]}`, false, 0},
		{`{"ids":["1","9223372036854775808"]}`, false, 0},
		{`{"ids":["1",""]}`, false, 0},
		{`{"ids":["1","2`, false, 0},
		{`<html>`, false, 0},
	} {
		var tally Tally
		var ledger Ledger
		err := tally.Expect(2, func() error { return tally.AddJSON(0, []byte(test.reply)) })
		ledger.Take(&tally)
		if (err == nil) != test.ok || ledger.Duplicates() != test.duplicates {
			t.Errorf("%s: error %v and %d duplicates", test.reply, err, ledger.Duplicates())
		}
	}
}

func FuzzParseID(f *testing.F) {
	for _, seed := range []string{"", "0", "-1", "T-000042", "9223372036854775807", "18446744073709551617"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		digits := text[len(strings.TrimRight(text, "0123456789")):]
		want, wantErr := strconv.ParseInt(digits, 10, 64)
		if got, err := ParseID(text); err == nil && (wantErr != nil || got != want) {
			t.Errorf("%q gave %d", text, got)
		}
	})
}
