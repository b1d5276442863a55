package snowflake

import (
	"cmp"
	"time"

	"github.com/raftid/raftid/internal/api"
)

const (
	day = 24 * time.Hour
	// leastLife is how long a new namespace must be able to mint.
	leastLife = 365 * day
	// longestMaxTTL bounds how long a restored cluster has to hold leases back.
	longestMaxTTL = 30 * day
)

// Definition is a valid namespace with its defaults filled in.
type Definition struct {
	// Preset is empty for a custom layout.
	Preset    string `cbor:"1,keyasint,omitempty"`
	Layout    Layout `cbor:"2,keyasint"`
	MinWorker int64  `cbor:"3,keyasint,omitempty"`
	MaxWorker int64  `cbor:"4,keyasint,omitempty"`
	// Above is an ID that all of the namespace's IDs exceed.
	Above  int64         `cbor:"5,keyasint,omitempty"`
	MaxTTL time.Duration `cbor:"6,keyasint,omitempty"`
}

// Define checks a spec for a namespace that is created at the given time. An
// empty spec gives the default layout.
func Define(spec NamespaceSpec, now time.Time) (Definition, error) {
	layout, err := LayoutOf(spec)
	if err != nil {
		return Definition{}, err
	}
	d := Definition{
		Preset:    spec.Layout,
		Layout:    layout,
		MaxWorker: layout.MaxWorker(),
		Above:     int64(spec.Above),
		MaxTTL:    cmp.Or(time.Duration(spec.MaxTTL), api.DefaultMaxTTL),
	}
	if d.Preset == "" && layout == Default() {
		d.Preset = defaultPreset
	}
	if spec.Workers != nil {
		d.MinWorker, d.MaxWorker = spec.Workers.Min, spec.Workers.Max
	}
	if err := d.check(now); err != nil {
		return Definition{}, err
	}
	return d, nil
}

func (d Definition) check(now time.Time) error {
	l := d.Layout
	switch {
	case l.EpochMillis > now.UnixMilli():
		return api.Errorf(api.Invalid, "epoch %s is in the future; choose one that has passed", timeText(l.EpochMillis))
	case l.LastUsable().Before(now.Add(leastLife)):
		return api.Errorf(api.Invalid, "this layout's time bits last only until %s, and a new namespace needs a year; "+
			"choose a later epoch, a longer tick or more time_bits", l.LastUsable().Format(time.DateOnly))
	case d.MinWorker < 0 || d.MinWorker > d.MaxWorker || d.MaxWorker > l.MaxWorker():
		return api.Errorf(api.Invalid, "workers must be a range within 0 to %d in this layout, not %d to %d", l.MaxWorker(), d.MinWorker, d.MaxWorker)
	case d.MaxTTL < api.MinLeaseTTL || d.MaxTTL > longestMaxTTL:
		return api.Errorf(api.Invalid, "max_ttl must be from %s to %s, not %s", api.MinLeaseTTL, longestMaxTTL, d.MaxTTL)
	}
	above, err := l.Decode(d.Above)
	switch {
	case err != nil:
		return api.Errorf(api.Invalid, "above: %v", err)
	case above.Time.After(now.Add(day)):
		return api.Errorf(api.Invalid, "this layout passes above (%d) only at %s, more than a day from now; use the layout and epoch that made that ID",
			d.Above, timeText(above.UnixMillis))
	}
	return nil
}

// Spec returns the definition with every field filled in.
func (d Definition) Spec() NamespaceSpec {
	l := d.Layout
	spec := NamespaceSpec{
		Layout:         d.Preset,
		Epoch:          api.Time(l.EpochMillis),
		Tick:           Duration(l.tick()),
		TimeBits:       l.TimeBits,
		DatacenterBits: l.DatacenterBits,
		WorkerBits:     l.WorkerBits,
		SequenceBits:   l.SequenceBits,
		WorkerLast:     l.WorkerLast,
		Workers:        &WorkerRange{Min: d.MinWorker, Max: d.MaxWorker},
		Above:          Int64(d.Above),
		MaxTTL:         Duration(d.MaxTTL),
	}
	if l.FixedDatacenter {
		spec.Datacenter = &l.Datacenter
	}
	return spec
}

// FirstTick returns the first tick whose IDs all exceed Above, or 0 without one.
func (d Definition) FirstTick() int64 {
	if d.Above == 0 {
		return 0
	}
	return d.Above>>d.Layout.timeShift() + 1
}

// LayoutOf returns the layout that a spec describes, however much of it is
// used up. What a custom layout leaves out is as in the default one, except
// that the time gets all the bits that remain.
func LayoutOf(spec NamespaceSpec) (Layout, error) {
	base, err := Preset(cmp.Or(spec.Layout, defaultPreset))
	if err != nil {
		return Layout{}, err
	}
	tick := time.Duration(spec.Tick)
	if tick%time.Millisecond != 0 || spec.Epoch.Nanosecond()%int(time.Millisecond) != 0 {
		return Layout{}, api.Errorf(api.Invalid, "epoch and tick must be whole milliseconds")
	}
	l := base
	if !spec.Epoch.IsZero() {
		l.EpochMillis = spec.Epoch.UnixMilli()
	}
	l.TickMillis = cmp.Or(tick.Milliseconds(), base.TickMillis)
	l.DatacenterBits = cmp.Or(spec.DatacenterBits, base.DatacenterBits)
	l.WorkerBits = cmp.Or(spec.WorkerBits, base.machineBits()-l.DatacenterBits)
	l.SequenceBits = cmp.Or(spec.SequenceBits, base.SequenceBits)
	l.TimeBits = cmp.Or(spec.TimeBits, base.TimeBits+base.timeShift()-l.timeShift())
	l.WorkerLast = spec.WorkerLast || base.WorkerLast
	if spec.Layout != "" && l != base {
		return Layout{}, api.Errorf(api.Invalid, "layout %q has its own epoch, tick and bit widths; leave those out, or leave layout out and give them all", spec.Layout)
	}
	if spec.Datacenter != nil {
		l.FixedDatacenter, l.Datacenter = true, *spec.Datacenter
	}
	if err := l.check(); err != nil {
		return Layout{}, err
	}
	return l, nil
}
