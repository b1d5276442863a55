package sequence

// Range is Count counter values of one period: First, First+Step and so on.
type Range struct {
	First  int64  `cbor:"1,keyasint,omitempty"`
	Step   int64  `cbor:"2,keyasint,omitempty"`
	Count  int64  `cbor:"3,keyasint,omitempty"`
	Period Period `cbor:"4,keyasint,omitempty"`
}

// At returns the range's i-th value, counting from zero.
func (r Range) At(i int64) int64 { return r.First + i*r.Step }

// Last returns the highest value of a range that is not empty.
func (r Range) Last() int64 { return r.At(r.Count - 1) }

// Split returns the first n values, or all if there are fewer, and the others.
func (r Range) Split(n int64) (head, rest Range) {
	if n >= r.Count {
		return r, Range{}
	}
	head, rest = r, r
	head.Count = n
	rest.First, rest.Count = r.At(n), r.Count-n
	return head, rest
}

// Precedes reports whether next begins with the value that follows r's last.
func (r Range) Precedes(next Range) bool {
	return r.Period == next.Period && r.Step == next.Step && next.First-r.Last() == r.Step
}

// Demand is what a buffer asks of a reservation.
type Demand struct {
	// Least is the smallest count that is of any use.
	Least int64 `cbor:"1,keyasint,omitempty"`
	// Need is what callers are waiting for.
	Need int64 `cbor:"2,keyasint,omitempty"`
	// Ahead is what the buffer would like to hold beyond that.
	Ahead int64 `cbor:"3,keyasint,omitempty"`
}

// Share returns how many of the remaining numbers the demand is given, or zero
// if too few remain. Numbers fetched ahead are at most a sixteenth of what is
// left, so that one holder cannot hoard the end of a short sequence.
func (d Demand) Share(remaining int64) int64 {
	if remaining < d.Least {
		return 0
	}
	need := min(d.Need, remaining)
	return need + min(d.Ahead, (remaining-need)/16)
}
