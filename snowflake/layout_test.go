package snowflake

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
)

var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	// -rapid.seed on the command line overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func TestPresetsDecodeKnownIDs(t *testing.T) {
	for _, known := range []struct {
		preset                               string
		id                                   int64
		millis, datacenter, worker, sequence int64
	}{
		{"twitter", 1050118621198921728, 1539202764211, 10, 27, 0},
		{"leaf", 1050118621198921728, 1539202764211, 0, 347, 0},
		{"discord", 175928847299117063, 1462015105796, 1, 0, 7},
		{"sonyflake", 5<<24 | 200<<16 | 40000, 1409529600050, 0, 40000, 200},
		{"cosid", 5<<22 | 1000<<12 | 9, 1577203200005, 0, 1000, 9},
		{"js53", 5<<12 | 63<<6 | 9, 1767225600005, 0, 63, 9},
		{"default", 5<<22 | 3<<12 | 7, 1767225600005, 0, 3, 7},
	} {
		want := Decoded{Time: api.Time(known.millis), UnixMillis: known.millis, Datacenter: known.datacenter, Worker: known.worker, Sequence: known.sequence}
		if got, err := presets[known.preset].Decode(known.id); err != nil || got != want {
			t.Errorf("%s decodes %d as %+v, %v; want %+v", known.preset, known.id, got, err, want)
		}
	}
}

func TestJS53IsExactInJavaScriptForSixtyYears(t *testing.T) {
	layout := presets["js53"]
	if last, err := layout.Decode(1<<53 - 1); err != nil || last.Time.Before(today.AddDate(60, 0, 0)) {
		t.Errorf("2^53-1 is %+v, %v", last, err)
	}
	for _, id := range []int64{1 << 53, -1, math.MinInt64} {
		if _, err := layout.Decode(id); !errors.Is(err, api.Invalid) {
			t.Errorf("Decode(%d): %v", id, err)
		}
	}
}

func TestTicksRoundDownBeforeTheEpochToo(t *testing.T) {
	layout := presets["sonyflake"]
	for elapsed, want := range map[int64]int64{-11: -2, -10: -1, -1: -1, 0: 0, 9: 0, 10: 1} {
		if got := layout.TickAt(layout.EpochMillis + elapsed); got != want {
			t.Errorf("%d ms after the epoch is tick %d, want %d", elapsed, got, want)
		}
	}
}

func TestDefineFillsInDefaults(t *testing.T) {
	got, err := Define(NamespaceSpec{}, today)
	if want := (Definition{Preset: "default", Layout: Default(), MaxWorker: 1023, MaxTTL: 2 * time.Hour}); err != nil || got != want {
		t.Errorf("an empty spec gives %+v, %v", got, err)
	}
	got, err = Define(NamespaceSpec{DatacenterBits: 3, SequenceBits: 10}, today)
	if l := got.Layout; err != nil || got.Preset != "" || l.TimeBits != 43 || l.WorkerBits != 7 {
		t.Errorf("a partial layout gives %+v, %v", got, err)
	}
}

func TestDatacenterBitsCountAsWorkerBitsUnlessFixed(t *testing.T) {
	free, _ := Define(NamespaceSpec{Layout: "twitter"}, today)
	if datacenter, worker := free.Layout.Fields(347); free.MaxWorker != 1023 || datacenter != 10 || worker != 27 {
		t.Errorf("workers end at %d, and 347 is %d and %d", free.MaxWorker, datacenter, worker)
	}
	for _, site := range []int64{0, 31} {
		fixed, _ := Define(NamespaceSpec{Layout: "twitter", Datacenter: &site}, today)
		if datacenter, worker := fixed.Layout.Fields(27); fixed.MaxWorker != 31 || datacenter != site || worker != 27 {
			t.Errorf("in datacenter %d workers end at %d, and 27 is %d and %d", site, fixed.MaxWorker, datacenter, worker)
		}
	}
}

func TestDefineSaysWhatIsWrong(t *testing.T) {
	inTwoDays := Default().TickAt(today.Add(2*day).UnixMilli()) << 22
	baidu := time.Date(2016, 5, 20, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		spec NamespaceSpec
		says string
	}{
		{NamespaceSpec{Layout: "tweeter"}, "the presets are"},
		{NamespaceSpec{Layout: "twitter", SequenceBits: 10}, "has its own"},
		{NamespaceSpec{Layout: "twitter", Epoch: today}, "has its own"},
		{NamespaceSpec{TimeBits: 42}, "add up to 64"},
		{NamespaceSpec{WorkerBits: 40, SequenceBits: 40}, "time_bits"},
		{NamespaceSpec{WorkerBits: -1}, "worker_bits"},
		{NamespaceSpec{SequenceBits: math.MaxInt}, "sequence_bits"},
		{NamespaceSpec{Tick: Duration(1500 * time.Microsecond)}, "whole milliseconds"},
		{NamespaceSpec{Tick: Duration(-time.Second)}, "tick must be"},
		{NamespaceSpec{Tick: Duration(time.Minute)}, "tick must be"},
		{NamespaceSpec{Epoch: today.Add(time.Second)}, "in the future"},
		{NamespaceSpec{Epoch: time.Unix(-1, 0)}, "from 1970"},
		{NamespaceSpec{Epoch: baidu, Tick: Duration(time.Second), TimeBits: 28, WorkerBits: 22, SequenceBits: 13}, "only until 2024-11-20"},
		{NamespaceSpec{TimeBits: 35}, "only until 2027-02-02"},
		{NamespaceSpec{Datacenter: new(int64(0))}, "no datacenter field"},
		{NamespaceSpec{Layout: "twitter", Datacenter: new(int64(32))}, "from 0 to 31"},
		{NamespaceSpec{Layout: "twitter", Datacenter: new(int64(1)), Workers: &WorkerRange{Max: 32}}, "within 0 to 31"},
		{NamespaceSpec{Workers: &WorkerRange{Min: 5, Max: 4}}, "workers must be"},
		{NamespaceSpec{Workers: &WorkerRange{Min: -1, Max: 4}}, "workers must be"},
		{NamespaceSpec{Above: -1}, "above"},
		{NamespaceSpec{Above: Int64(inTwoDays)}, "more than a day"},
		{NamespaceSpec{Layout: "js53", Above: 1 << 53}, "above"},
		{NamespaceSpec{MaxTTL: Duration(time.Second)}, "max_ttl"},
		{NamespaceSpec{MaxTTL: math.MaxInt64}, "max_ttl"},
	} {
		if _, err := Define(c.spec, today); !errors.Is(err, api.Invalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("Define(%+v): %v; want it to say %q", c.spec, err, c.says)
		}
	}
}

func TestFirstTickIsTheFirstAboveTheFloor(t *testing.T) {
	const above = 1050118621198921728
	d, err := Define(NamespaceSpec{Layout: "twitter", Above: above}, today)
	if first := d.FirstTick(); err != nil || first<<22 <= above || (first-1)<<22 > above {
		t.Errorf("the first tick is %d, %v", first, err)
	}
}

// anyDefinition draws a preset or a custom layout.
func anyDefinition(t *rapid.T) Definition {
	spec := NamespaceSpec{Layout: rapid.SampledFrom(Presets()).Draw(t, "preset")}
	if rapid.Bool().Draw(t, "custom") {
		spec = NamespaceSpec{
			Epoch:          time.UnixMilli(rapid.Int64Range(0, today.UnixMilli()).Draw(t, "epoch")),
			Tick:           Duration(rapid.SampledFrom([]int64{1, 3, 10, 1000}).Draw(t, "tick") * int64(time.Millisecond)),
			DatacenterBits: rapid.IntRange(0, 4).Draw(t, "datacenter bits"),
			WorkerBits:     rapid.IntRange(1, 8).Draw(t, "worker bits"),
			SequenceBits:   rapid.IntRange(1, 10).Draw(t, "sequence bits"),
			WorkerLast:     rapid.Bool().Draw(t, "worker last"),
		}
		if spec.DatacenterBits > 0 && rapid.Bool().Draw(t, "fixed") {
			spec.Datacenter = new(rapid.Int64Range(0, mask(spec.DatacenterBits)).Draw(t, "datacenter"))
		}
	}
	d, err := Define(spec, today)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestDefinitionsSurviveJSONAndStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := anyDefinition(t)
		text, err := json.Marshal(api.Namespace{NamespaceSpec: d.Spec(), LastUsable: d.Layout.LastUsable()})
		var shown api.Namespace
		if err := errors.Join(err, json.Unmarshal(text, &shown)); err != nil {
			t.Fatal(err)
		}
		if again, err := Define(shown.NamespaceSpec, today); err != nil || again != d {
			t.Fatalf("%s defines %+v, %v; want %+v", text, again, err, d)
		}
		stored, err := codec.Strict.Marshal(d)
		var loaded Definition
		if err := errors.Join(err, codec.Strict.Unmarshal(stored, &loaded)); err != nil || loaded != d {
			t.Fatalf("loaded %+v, %v; want %+v", loaded, err, d)
		}
	})
}

func TestLastTickHasNoNegativeID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := anyDefinition(t).Layout
		r := newRoster(l, []int64{l.machine(l.MaxWorker())})
		r.open(l.LastTick(), 0, r.size-1, 1)
		last := r.claim(0, 2)
		got, err := l.Decode(r.id(last.tick, last.position))
		if err != nil || last.count != 1 || !got.Time.Equal(l.LastUsable()) || got.Sequence != mask(l.SequenceBits) {
			t.Fatalf("the last %d IDs begin with %+v, %v", last.count, got, err)
		}
	})
}
