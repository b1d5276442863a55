package sequence

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/raftid/raftid/internal/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func specOf(text string) (spec api.SequenceSpec) {
	err := json.Unmarshal([]byte(text), &spec)
	return must(spec, err)
}

func define(spec string) Definition { return must(Define(specOf(spec))) }

func renderer(spec string) *Renderer { return must(NewRenderer(define(spec), Key{1})) }

func TestDefaultsAreFilledInAndSurviveTheSpec(t *testing.T) {
	const top = math.MaxInt64
	for spec, want := range map[string]Definition{
		`{}`:                                  {api.Ordered, 1, 1, top, "", "", "", false},
		`{"mode":"cached","start":0,"max":0}`: {api.Cached, 0, 1, 0, "", "", "", false},
		`{"format":"A{seq:3}","max":5000}`:    {api.Ordered, 1, 1, 999, "A{seq:3}", "", "", false},
		`{"format":"{seq:18}"}`:               {api.Ordered, 1, 1, 1e18 - 1, "{seq:18}", "", "", false},
		`{"format":"{seq:19}"}`:               {api.Ordered, 1, 1, top, "{seq:19}", "", "", false},
		`{"format":"{mm}-{seq}"}`:             {api.Ordered, 1, 1, top, "{mm}-{seq}", "", "UTC", false},
		`{"format":"{yy}{seq:2}","reset":"yearly","timezone":"Etc/GMT+5","scramble":true}`: {api.Ordered, 1, 1, 99, "{yy}{seq:2}", "yearly", "Etc/GMT+5", true},
	} {
		got := define(spec)
		if got != want || must(Define(got.Spec())) != want {
			t.Errorf("%s defines %+v, want %+v both at once and through its spec", spec, got, want)
		}
		if difference := got.Differs(specOf(spec)) + got.Differs(got.Spec()); difference != "" {
			t.Errorf("%s differs from itself: %s", spec, difference)
		}
	}
}

func TestBadSpecsAreRefusedWithTheCause(t *testing.T) {
	for spec, cause := range map[string]string{
		`{"mode":"fast"}`:                   "ordered, cached or gapless",
		`{"start":-1}`:                      "start must be 0 or more",
		`{"increment":0}`:                   "increment must be 1 or more",
		`{"start":5,"max":4}`:               "above max",
		`{"start":1000,"format":"{seq:3}"}`: "does not fit",

		`{"format":"INV"}`:                 "would repeat",
		`{"format":"{yyyy}{check}"}`:       "would repeat",
		`{"format":"{seq}{seq:2}"}`:        "only once",
		`{"format":"{seq}{check}{check}"}`: "only once",
		`{"format":"{SEQ}"}`:               "{SEQ} is unknown",
		`{"format":"{seq"}`:                "unmatched",
		`{"format":"{seq}}"}`:              "unmatched",
		`{"format":"{seq:0}"}`:             "from 1 to 32",
		`{"format":"{seq:+4}"}`:            "from 1 to 32",
		`{"format":"{seq:33}"}`:            "from 1 to 32",
		`{"format":"a\n{seq}"}`:            "printable",
		`{"format":"\u001b[2J{seq}"}`:      "printable",
		`{"format":"\u202e{seq}"}`:         "printable",
		`{"format":"{seq} "}`:              "space",

		`{"format":"{seq}` + strings.Repeat("x", 124) + `"}`: "at most 128 bytes",

		`{"scramble":true}`:                     "width",
		`{"scramble":true,"format":"{seq:20}"}`: "width of at most 19",

		`{"reset":"hourly"}`:                        "daily, monthly or yearly",
		`{"reset":"yearly","timezone":"UTC"}`:       "would repeat",
		`{"reset":"yearly","format":"{yyyy}{seq}"}`: "needs a timezone",

		`{"reset":"yearly","timezone":"UTC","format":"{mm}{dd}{seq}"}`:                             "would repeat",
		`{"reset":"monthly","timezone":"UTC","format":"{mm}{seq}"}`:                                "would repeat",
		`{"reset":"monthly","timezone":"UTC","format":"{yyyy}{dd}{seq}"}`:                          "would repeat",
		`{"reset":"daily","timezone":"UTC","format":"{yyyy}{mm}{seq}"}`:                            "would repeat",
		`{"reset":"daily","timezone":"UTC","format":"{yyyy}{dd}{seq}"}`:                            "would repeat",
		`{"reset":"yearly","timezone":"UTC","format":"{yy}{seq}","start":0,"increment":9,"max":8}`: "later periods",

		`{"timezone":"Local"}`:          "node to node",
		`{"timezone":"localtime"}`:      "unknown",
		`{"timezone":"right/UTC"}`:      "unknown",
		`{"timezone":"Europe//Berlin"}`: "unknown",
		`{"timezone":"Europe"}`:         "unknown",
		`{"timezone":"+08:00"}`:         "unknown",
	} {
		if _, err := Define(specOf(spec)); !errors.Is(err, api.Invalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want a refusal that says %q", spec, err, cause)
		}
	}
}

func TestDiffersNamesOnlyFieldsThatAreSet(t *testing.T) {
	d := define(`{"mode":"cached","start":3,"format":"A{seq:4}"}`)
	for spec, want := range map[string]string{
		`{}`:                                "",
		`{"max":123456}`:                    "",
		`{"mode":"gapless"}`:                `its mode is "cached", not "gapless"`,
		`{"start":0}`:                       "its start is 3, not 0",
		`{"increment":2}`:                   "its increment is 1, not 2",
		`{"max":50}`:                        "its max is 9999, not 50",
		`{"format":"B{seq:2}","max":99}`:    `its format is "A{seq:4}", not "B{seq:2}"`,
		`{"reset":"daily"}`:                 `its reset is "", not "daily"`,
		`{"timezone":"UTC"}`:                `its timezone is "", not "UTC"`,
		`{"mode":"cached","scramble":true}`: "its scramble is false, not true",
	} {
		if got := d.Differs(specOf(spec)); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

// Every combination of values near 0 and near 2^63, against unbounded integers.
func TestAboveNeverOverflows(t *testing.T) {
	const top = math.MaxInt64
	values := []int64{0, 1, 2, 3, 7, 10, top / 2, top/2 + 1, top - 7, top - 2, top - 1, top}
	for _, start := range values {
		for _, increment := range values[1:] {
			for _, highest := range values {
				for _, mark := range append(values, -1) {
					d := Definition{Start: start, Increment: increment, Max: highest}
					if got, want := d.Above(mark, 7), exactlyAbove(d, mark, 7); start <= highest && got != want {
						t.Fatalf("%+v above %d: got %+v, want %+v", d, mark, got, want)
					}
				}
			}
		}
	}
}

func exactlyAbove(d Definition, mark int64, period Period) Range {
	start, step := big.NewInt(d.Start), big.NewInt(d.Increment)
	stepsTo := func(n int64) *big.Int {
		steps := big.NewInt(n)
		return steps.Div(steps.Sub(steps, start), step)
	}
	numbers := Range{Step: d.Increment, Period: period}
	if count := new(big.Int).Sub(stepsTo(d.Max), stepsTo(mark)); count.Sign() > 0 {
		first := stepsTo(mark)
		numbers.First = first.Add(first.Mul(first.Add(first, big.NewInt(1)), step), start).Int64()
		if numbers.Count = math.MaxInt64; count.IsInt64() {
			numbers.Count = count.Int64()
		}
	}
	return numbers
}

func TestLaterPeriodsBeginAtTheStripesSmallestPositiveNumber(t *testing.T) {
	for spec, want := range map[string]int64{
		`{"start":4813}`:               1,
		`{"start":0}`:                  1,
		`{"start":103,"increment":10}`: 3,
		`{"start":100,"increment":10}`: 10,
	} {
		if got := define(spec).Above(0, 20280101).First; got != want {
			t.Errorf("%s begins at %d, want %d", spec, got, want)
		}
	}
}
