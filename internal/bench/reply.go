package bench

import (
	"bytes"
	"fmt"
	"math"
)

// ParseID returns the number that an ID ends with.
func ParseID[Text string | []byte](id Text) (int64, error) {
	const maxDigits = 19
	var number uint64
	at := len(id)
	for scale := uint64(1); at > 0 && id[at-1]-'0' <= 9; at, scale = at-1, scale*10 {
		number += uint64(id[at-1]-'0') * scale
	}
	if digits := len(id) - at; digits == 0 || digits > maxDigits || number > math.MaxInt64 || at == 1 && id[0] == '-' {
		return 0, fmt.Errorf("%.80q is not an ID", string(id))
	}
	return int64(number), nil
}

// AddText notes an ID that is given as text.
func (t *Tally) AddText(sequence int, id []byte) error {
	number, err := ParseID(id)
	if err == nil {
		t.Add(sequence, number)
	}
	return err
}

// Expect calls draw, and fails unless it notes exactly count IDs.
func (t *Tally) Expect(count int, draw func() error) error {
	before := t.count
	if err := draw(); err != nil {
		return err
	}
	if got := t.count - before; got != int64(count) {
		return fmt.Errorf("the reply holds %d IDs instead of %d", got, count)
	}
	return nil
}

// AddJSON notes the IDs in the reply to next, or in records.
func (t *Tally) AddJSON(sequence int, reply []byte) error {
	opening := []byte(`"id":"`)
	if ids, ok := bytes.CutPrefix(reply, []byte(`{"ids":[`)); ok {
		reply, opening = ids, []byte(`"`)
	}
	for {
		_, rest, found := bytes.Cut(reply, opening)
		if !found {
			return nil
		}
		end := bytes.IndexByte(rest, '"')
		if end < 0 {
			return fmt.Errorf("the reply ends inside an ID: %.80q", rest)
		}
		if err := t.AddText(sequence, rest[:end]); err != nil {
			return err
		}
		reply = rest[end+1:]
	}
}
