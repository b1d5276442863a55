package sequence

import (
	"fmt"
	"slices"
	"testing"
)

func TestScrambleIsOneToOneOverTheStripe(t *testing.T) {
	for width := 1; width <= 4; width++ {
		for _, stripe := range [][2]int{{0, 1}, {1, 2}, {2, 3}, {7, 10}, {9, 7}, {5, 9999}} {
			spec := fmt.Sprintf(`{"format":"{seq:%d}","start":%d,"increment":%d`, width, stripe[0], stripe[1])
			plain, scrambled := renderer(spec+`}`), renderer(spec+`,"scramble":true}`)
			numbers := plain.definition.Above(-1, 0)
			want, got := plain.Texts(numbers, 0), scrambled.Texts(numbers, 0)
			if numbers.Count > 9 && slices.IsSorted(got) {
				t.Errorf("%s} is not scrambled", spec)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s} is not a permutation of its stripe", spec)
			}
		}
	}
}

func TestScrambleFillsTheWidthWhateverTheMax(t *testing.T) {
	r := renderer(`{"format":"{seq:19}","max":200,"scramble":true}`)
	leading := map[byte]bool{}
	for _, id := range r.Texts(r.definition.Above(0, 0), 0) {
		leading[id[0]] = true
	}
	if len(leading) != 10 {
		t.Errorf("200 IDs begin with only %d different digits", len(leading))
	}
}

func TestScrambleChangesWithKeyAndPeriodButNotWithinOne(t *testing.T) {
	d := define(`{"format":"{yyyy}{mm}{dd}{seq:9}","reset":"monthly","timezone":"UTC","scramble":true}`)
	first := func(root, name string, day Day) string {
		return string(must(NewRenderer(d, DeriveKey([]byte(root), name))).Append(nil, day, 1)[8:])
	}
	base := first("root", "a", 20270101)
	if later := first("root", "a", 20270131); later != base {
		t.Errorf("within a period, 1 is both %s and %s", base, later)
	}
	if others := []string{first("other", "a", 20270101), first("root", "b", 20270101), first("root", "a", 20270201)}; slices.Contains(others, base) {
		t.Errorf("another root, name or period also gives %s: %s", base, others)
	}
}

// A release that wrote these otherwise would issue its predecessor's IDs again.
func TestScrambledIDsNeverChangeBetweenReleases(t *testing.T) {
	key := DeriveKey([]byte("root"), "orders")
	if got, want := key.ID(), "72a23f06be6e5bf4"; got != want {
		t.Errorf("the key's ID is %s, want %s", got, want)
	}
	for spec, want := range map[string]string{
		`{"format":"{seq:8}","scramble":true}`:                                        "55111316",
		`{"format":"{seq:19}","scramble":true}`:                                       "9650118344842797090",
		`{"format":"{seq:1}","scramble":true}`:                                        "8",
		`{"format":"{seq:8}","scramble":true,"increment":3}`:                          "25779100",
		`{"format":"{yy}-{seq:6}","scramble":true,"reset":"yearly","timezone":"UTC"}`: "27-387640",
	} {
		if got := string(must(NewRenderer(define(spec), key)).Append(nil, 20270304, 7)); got != want {
			t.Errorf("%s writes 7 as %s, want %s", spec, got, want)
		}
	}
}
