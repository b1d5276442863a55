package sequence

import (
	"cmp"
	"fmt"
	"math"

	"github.com/raftid/raftid/internal/api"
)

// Definition is a sequence's spec, checked and with its defaults filled in.
type Definition struct {
	Mode      api.Mode `cbor:"1,keyasint,omitempty"`
	Start     int64    `cbor:"2,keyasint,omitempty"`
	Increment int64    `cbor:"3,keyasint,omitempty"`
	Max       int64    `cbor:"4,keyasint,omitempty"`
	Format    string   `cbor:"5,keyasint,omitempty"`
	Reset     string   `cbor:"6,keyasint,omitempty"`
	Timezone  string   `cbor:"7,keyasint,omitempty"`
	Scramble  bool     `cbor:"8,keyasint,omitempty"`
}

// Define checks a spec and fills in its defaults. Max is lowered to what the
// format's width can hold.
func Define(spec api.SequenceSpec) (Definition, error) {
	f, err := parseFormat(spec.Format)
	if err != nil {
		return Definition{}, err
	}
	d := Definition{
		Mode:      cmp.Or(spec.Mode, api.Ordered),
		Start:     valueOr(spec.Start, 1),
		Increment: valueOr(spec.Increment, 1),
		Max:       min(valueOr(spec.Max, math.MaxInt64), f.largest()),
		Format:    spec.Format,
		Reset:     spec.Reset,
		Timezone:  spec.Timezone,
		Scramble:  spec.Scramble,
	}
	if d.Reset == "" && f.dated() {
		d.Timezone = cmp.Or(d.Timezone, "UTC")
	}
	if err := d.check(f); err != nil {
		return Definition{}, err
	}
	return d, nil
}

func valueOr(value *api.Int64, otherwise int64) int64 {
	if value == nil {
		return otherwise
	}
	return int64(*value)
}

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, format, args...) }

func (d Definition) check(f format) error {
	switch {
	case d.Mode != api.Ordered && d.Mode != api.Cached && d.Mode != api.Gapless:
		return invalid("mode must be ordered, cached or gapless, not %.40q", d.Mode)
	case d.Start < 0:
		return invalid("start must be 0 or more, not %d", d.Start)
	case d.Increment < 1:
		return invalid("increment must be 1 or more, not %d", d.Increment)
	case d.Start > f.largest():
		return invalid("start %d does not fit in {seq:%d}; give the format a larger width", d.Start, f.width)
	case d.Start > d.Max:
		return invalid("start %d is above max %d", d.Start, d.Max)
	case d.Scramble && (f.width == 0 || f.width > maxDigits):
		return invalid("scramble needs a format with a width of at most %d, such as {seq:8}", maxDigits)
	}
	if err := d.checkReset(f); err != nil {
		return err
	}
	_, err := loadZone(d.Timezone)
	return err
}

func (d Definition) checkReset(f format) error {
	var needs string
	spelled := f.has(year4) || f.has(year2)
	switch d.Reset {
	case "":
		return nil
	case yearly:
		needs = "{yyyy} or {yy}"
	case monthly:
		needs, spelled = "{yyyy} or {yy}, and {mm}", spelled && f.has(month)
	case daily:
		needs, spelled = "{yyyy} or {yy}, {mm} and {dd}", spelled && f.has(month) && f.has(dayOfMonth)
	default:
		return invalid("reset must be daily, monthly or yearly, not %.40q", d.Reset)
	}
	switch {
	case !spelled:
		return invalid("a %s reset needs a format with %s, or its IDs would repeat", d.Reset, needs)
	case d.Timezone == "":
		return invalid(`a %s reset needs a timezone that says when midnight is, such as "UTC" or "Europe/Berlin"`, d.Reset)
	case d.Above(0, 0).Count == 0:
		return invalid("later periods would begin at %d, which is above max %d", d.Increment, d.Max)
	}
	return nil
}

// Spec returns the spec that defines d, with every default spelled out.
func (d Definition) Spec() api.SequenceSpec {
	return api.SequenceSpec{
		Mode:      d.Mode,
		Start:     new(api.Int64(d.Start)),
		Increment: new(api.Int64(d.Increment)),
		Max:       new(api.Int64(d.Max)),
		Format:    d.Format,
		Reset:     d.Reset,
		Timezone:  d.Timezone,
		Scramble:  d.Scramble,
	}
}

// Differs describes the first field that is set in spec and disagrees with d.
// It returns "" if there is none.
func (d Definition) Differs(spec api.SequenceSpec) string {
	f, _ := parseFormat(d.Format) // Define has accepted it
	// The format comes before max, which follows from it unless it was given.
	return cmp.Or(
		difference("mode", string(d.Mode), string(cmp.Or(spec.Mode, d.Mode))),
		difference("start", d.Start, valueOr(spec.Start, d.Start)),
		difference("increment", d.Increment, valueOr(spec.Increment, d.Increment)),
		difference("format", d.Format, cmp.Or(spec.Format, d.Format)),
		difference("max", d.Max, min(valueOr(spec.Max, d.Max), f.largest())),
		difference("reset", d.Reset, cmp.Or(spec.Reset, d.Reset)),
		difference("timezone", d.Timezone, cmp.Or(spec.Timezone, d.Timezone)),
		difference("scramble", d.Scramble, spec.Scramble || d.Scramble),
	)
}

func difference[T comparable](field string, has, asked T) string {
	if has == asked {
		return ""
	}
	return fmt.Sprintf("its %s is %#v, not %#v", field, has, asked)
}

// Dated reports whether the format has a date part.
func (d Definition) Dated() bool {
	f, _ := parseFormat(d.Format) // Define has accepted it
	return f.dated()
}

// Above returns the numbers of the stripe that exceed mark, which is -1 or
// more. A new sequence has the mark Start-1, and each later period the mark 0.
// A Count of 2^63 is given as one less.
func (d Definition) Above(mark int64, period Period) Range {
	numbers := Range{Step: d.Increment, Period: period}
	if mark >= d.Max {
		return numbers
	}
	// Distances are compared, because sums could overflow.
	next := mark + 1
	gap := (d.Start - next) % d.Increment
	if gap < 0 {
		gap += d.Increment
	}
	if gap <= d.Max-next {
		numbers.First = next + gap
		numbers.Count = min((d.Max-numbers.First)/d.Increment, math.MaxInt64-1) + 1
	}
	return numbers
}
