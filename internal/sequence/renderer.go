package sequence

import (
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Renderer writes and reads the IDs of one sequence. It is safe for concurrent use.
type Renderer struct {
	definition Definition
	format     format
	zone       *time.Location
	scrambler  *scrambler // nil unless the sequence is scrambled
	recent     atomic.Pointer[span]
}

// NewRenderer returns the renderer for a definition. Only a scrambled one uses key.
func NewRenderer(d Definition, key Key) (*Renderer, error) {
	r := &Renderer{definition: d}
	var err error
	if r.format, err = parseFormat(d.Format); err != nil {
		return nil, err
	}
	if r.zone, err = loadZone(d.Timezone); err != nil {
		return nil, err
	}
	if d.Scramble {
		if r.scrambler, err = newScrambler(d, r.format.width, key); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Append appends the ID of one of the sequence's counter values. day, which
// comes from DayAt, must lie in the period that the value was drawn from.
func (r *Renderer) Append(dst []byte, day Day, counter int64) []byte {
	number := uint64(counter)
	if r.scrambler != nil {
		number = r.scrambler.permute(r.definition.periodOf(day), number, (*ff1).encrypt)
	}
	return r.format.append(dst, day, number)
}

// Texts returns the IDs of a range. They share one allocation.
func (r *Renderer) Texts(numbers Range, day Day) []string {
	if numbers.Count == 0 {
		return nil
	}
	// The last ID is the longest.
	id := r.Append(make([]byte, 0, r.format.fixed+maxWidth), day, numbers.Last())
	var all strings.Builder
	all.Grow(len(id) * int(numbers.Count))
	texts := make([]string, numbers.Count)
	last := len(texts) - 1
	all.Write(id)
	texts[last] = all.String()
	for i := range last {
		from := all.Len()
		all.Write(r.Append(id[:0], day, numbers.At(int64(i))))
		texts[i] = all.String()[from:]
	}
	return texts
}

// Parse returns the period and the counter value that Append writes as id.
// ok is false if there are none.
func (r *Renderer) Parse(id string) (period Period, counter int64, ok bool) {
	day, counter, ok := r.ParseDay(id)
	return r.definition.periodOf(day), counter, ok
}

// ParseDay is Parse, but returns a day with which Append gives id again. What
// the format does not spell of the date is taken from 2000-01-01.
func (r *Renderer) ParseDay(id string) (day Day, counter int64, ok bool) {
	day, number, ok := r.format.read(id)
	if !ok {
		return 0, 0, false
	}
	d := r.definition
	if r.scrambler != nil {
		number = r.scrambler.permute(d.periodOf(day), number, (*ff1).decrypt)
	}
	if number > uint64(d.Max) || (int64(number)-d.Start)%d.Increment != 0 {
		return 0, 0, false
	}
	return day, int64(number), true
}

func (f format) append(dst []byte, day Day, number uint64) []byte {
	y, m, d := day.date()
	from, check := len(dst), -1
	for _, p := range f.parts {
		switch p.field {
		case literal:
			dst = append(dst, p.text...)
		case counter:
			dst = appendPadded(dst, number, p.width)
		case year4:
			dst = appendPadded(dst, uint64(y%10000), p.width)
		case year2:
			dst = appendPadded(dst, uint64(y%100), p.width)
		case month:
			dst = appendPadded(dst, uint64(m), p.width)
		case dayOfMonth:
			dst = appendPadded(dst, uint64(d), p.width)
		case checkDigit:
			// No digit yet, so that the sum leaves it out.
			check, dst = len(dst), append(dst, '?')
		}
	}
	if check >= 0 {
		dst[check] = luhn(dst[from:])
	}
	return dst
}

// read undoes append.
func (f format) read(id string) (day Day, number uint64, ok bool) {
	if len(id) <= f.fixed || len(id) > f.fixed+maxWidth {
		return 0, 0, false
	}
	// A leap year and a long month, so that any day that the ID names exists.
	y, m, d := century, 1, 1
	rest := id
	for _, p := range f.parts {
		width := p.width
		if p.field == counter {
			width = len(id) - f.fixed
		}
		value, _ := strconv.ParseUint(rest[:width], 10, 64)
		rest = rest[width:]
		switch {
		case p.field == counter:
			number = value
		case p.field == year4:
			y = int(value)
		case p.field == year2 && !f.has(year4):
			y = century + int(value)
		case p.field == month:
			m = int(value)
		case p.field == dayOfMonth:
			d = int(value)
		}
	}
	if f.dated() {
		day = dayOf(newDay(max(y, 1), m, d).midnight())
	}
	// Whatever was wrong above, from a literal to the 31st of April, fails to reproduce the ID.
	return day, number, string(f.append(make([]byte, 0, 64), day, number)) == id
}

func appendPadded(dst []byte, number uint64, width int) []byte {
	var buffer [maxDigits + 1]byte
	digits := strconv.AppendUint(buffer[:0], number, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// luhn returns the check digit for the digits in text, whatever lies between them.
func luhn(text []byte) byte {
	sum, double := 0, true
	for i := len(text) - 1; i >= 0; i-- {
		digit := int(text[i] - '0')
		if digit > 9 {
			continue
		}
		if double {
			digit = digit*2%10 + digit/5
		}
		sum, double = sum+digit, !double
	}
	return '0' + byte(sum*9%10)
}
