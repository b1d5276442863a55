package sequence

import (
	"math"
	"testing"

	"github.com/raftid/raftid/internal/api"
)

func TestIDsAreWrittenAsTheFormatSays(t *testing.T) {
	for _, c := range []struct {
		format  string
		counter int64
		want    string
	}{
		{"", math.MaxInt64, "9223372036854775807"},
		{"ORD-{yyyy}{mm}{dd}-{seq:6}", 42, "ORD-20270304-000042"},
		{"发票 {yy}/{seq}", 4813, "发票 27/4813"},
		{"{seq:22}", 7, "0000000000000000000007"},
		// Well-known Luhn numbers: 79927398713, and the test card 4111 1111 1111 1111.
		{"{seq}{check}", 7992739871, "79927398713"},
		{"{check}:{seq}", 7992739871, "3:7992739871"},
		{"4111 1111-{seq}{check}", 1111111, "4111 1111-11111111"},
		{"799{yy}{seq}{check}", 39871, "79927398713"},
	} {
		r := must(NewRenderer(must(Define(api.SequenceSpec{Format: c.format})), Key{}))
		if got := string(r.Append([]byte("9 "), 20270304, c.counter)); got != "9 "+c.want {
			t.Errorf("%q: got %q, want %q after what was there", c.format, got, c.want)
		}
		if _, counter, ok := r.Parse(c.want); !ok || counter != c.counter {
			t.Errorf("%q: %q is read as %d, %t", c.format, c.want, counter, ok)
		}
	}
}

func TestCheckDigitCatchesEveryMistypedDigit(t *testing.T) {
	r := renderer(`{"format":"{yyyy}-{seq:5}{check}"}`)
	id := r.Append(nil, 20270101, 90817)
	for i, right := range string(id) {
		for id[i] = '0'; id[i] <= '9'; id[i]++ {
			if _, _, ok := r.Parse(string(id)); ok != (id[i] == byte(right)) {
				t.Errorf("%s: accepted is %t", id, ok)
			}
		}
		id[i] = byte(right)
	}
}

func TestParseRefusesWhatIsNeverIssued(t *testing.T) {
	r := renderer(`{"format":"A{yyyy}{mm}{dd}/{seq:3}","reset":"monthly","timezone":"UTC","increment":2,"max":500}`)
	if period, counter, ok := r.Parse("A20280229/007"); period != 20280201 || counter != 7 || !ok {
		t.Errorf("got %d, %d, %t", period, counter, ok)
	}
	for _, id := range []string{"", "7", "a20280229/007", "A20270229/007", "A20281301/007", "A00000101/007", "A20280229/07",
		"A20280229/0007", "A20280229/+07", "A20280229/008", "A20280229/501", "A20280229/1001", "A20280229/007 "} {
		if _, _, ok := r.Parse(id); ok {
			t.Errorf("%q is accepted", id)
		}
	}
	for _, id := range []string{"01", "-1", "9223372036854775808", "18446744073709551615", "18446744073709551616"} {
		if _, _, ok := renderer(`{}`).Parse(id); ok {
			t.Errorf("the plain %q is accepted", id)
		}
	}
}

func TestTextsAreAppendForEachNumber(t *testing.T) {
	r := renderer(`{"format":"{dd}-{seq}{check}"}`)
	for _, count := range []int64{0, 1, 500} {
		numbers := Range{First: 1, Step: 3, Count: count}
		texts := r.Texts(numbers, 20270304)
		if len(texts) != int(count) {
			t.Fatalf("got %d texts, want %d", len(texts), count)
		}
		for i, text := range texts {
			if want := string(r.Append(nil, 20270304, numbers.At(int64(i)))); text != want {
				t.Fatalf("text %d is %q, want %q", i, text, want)
			}
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { r.Texts(Range{First: 1, Step: 1, Count: 1000}, 20270304) }); allocations > 3 {
		t.Errorf("a range takes %v allocations", allocations)
	}
}

// If Parse undoes Append, no two pairs of period and counter share an ID.
func FuzzParseIsTheInverseOfAppend(f *testing.F) {
	f.Add("ORD-{yyyy}{mm}{dd}-{seq:6}", uint8(1), false, int64(1), int64(42), uint16(9000), "ORD-20270102-000001")
	f.Add("{seq}{yy}{mm}{check}", uint8(2), false, int64(7), int64(math.MaxInt64-9), uint16(36524), "127011")
	f.Add("{yy}{check}{seq:19}{yyyy}", uint8(3), true, int64(1), int64(math.MaxInt64-1), uint16(59), "")
	f.Add("{dd}1{seq:1}", uint8(0), true, int64(4), int64(3), uint16(30), "3115")
	f.Add("{mm}{dd}{seq:12}", uint8(0), true, int64(1000), int64(0), uint16(59), "0229000000000001")
	f.Fuzz(func(t *testing.T, format string, reset uint8, scramble bool, increment, mark int64, days uint16, other string) {
		d, err := Define(api.SequenceSpec{Format: format, Reset: []string{"", daily, monthly, yearly}[reset%4], Timezone: "UTC",
			Scramble: scramble, Increment: new(api.Int64(increment))})
		if err != nil {
			return
		}
		r := must(NewRenderer(d, Key{2}))
		if day, counter, ok := r.ParseDay(other); ok && string(r.Append(nil, day, counter)) != other {
			t.Errorf("%q is read as %d on %d, which is written otherwise", other, counter, day)
		}
		now := Day(20000101).midnight().AddDate(0, 0, int(days)).UnixMilli()
		period, _, err := r.PeriodAt(now)
		numbers := d.Above(max(mark, -1), period)
		if err != nil || numbers.Count == 0 {
			return
		}
		id := string(r.Append(nil, r.DayAt(now, period), numbers.First))
		if gotPeriod, counter, ok := r.Parse(id); !ok || gotPeriod != period || counter != numbers.First {
			t.Errorf("%d of period %d is %q, which is read as %d of %d, %t", numbers.First, period, id, counter, gotPeriod, ok)
		}
		if r.format.width > 0 && len(id) != r.format.fixed+r.format.width {
			t.Errorf("%q has outgrown %q", id, format)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	for name, spec := range map[string]string{
		"dated":            `{"format":"ORD-{yyyy}{mm}{dd}-{seq:8}{check}"}`,
		"scrambled":        `{"format":"{seq:8}","scramble":true}`,
		"scrambled-wide":   `{"format":"{seq:19}","scramble":true}`,
		"scrambled-stripe": `{"format":"{seq:8}","scramble":true,"increment":3}`,
	} {
		b.Run(name, func(b *testing.B) {
			r, id := renderer(spec), make([]byte, 0, 64)
			numbers := r.definition.Above(0, 0)
			b.ReportAllocs()
			for i := int64(0); b.Loop(); i++ {
				r.Append(id, 20270102, numbers.At(i%1_000_000))
			}
		})
	}
}
