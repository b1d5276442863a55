package api

import (
	"encoding/json"
	"time"
)

// Mode is the promise that a sequence makes about its numbers.
type Mode string

// The modes.
const (
	// Ordered numbers rise in real time across all nodes.
	Ordered Mode = "ordered"
	// Cached numbers are unique, and rise on each node.
	Cached Mode = "cached"
	// Gapless numbers have no holes; each is committed with a record.
	Gapless Mode = "gapless"
)

// SequenceSpec defines a sequence. Every field is optional.
type SequenceSpec struct {
	Mode      Mode   `json:"mode,omitempty"`
	Start     *Int64 `json:"start,omitempty"`
	Increment *Int64 `json:"increment,omitempty"`
	Max       *Int64 `json:"max,omitempty"`
	Format    string `json:"format,omitempty"`
	Reset     string `json:"reset,omitempty"`
	Timezone  string `json:"timezone,omitempty"`
	Scramble  bool   `json:"scramble,omitempty"`
}

// Sequence is a sequence's definition, with its defaults filled in, and its state.
type Sequence struct {
	Name string `json:"name"`
	SequenceSpec
	// Period is the period that the counter belongs to: 2027, 2027-01 or 2027-01-02.
	Period string `json:"period,omitempty"`
	// Mark is the highest counter value that has been reserved or passed over.
	Mark Int64 `json:"mark"`
	// Last is the highest counter value that can have been issued so far. It is
	// below Mark while the leader holds ordered numbers that it has not issued.
	Last Int64 `json:"last"`
	// Remaining counts the numbers above Last.
	Remaining Int64     `json:"remaining"`
	Records   Int64     `json:"records,omitempty"`
	Gaps      []Gap     `json:"gaps,omitempty"`
	Redis     bool      `json:"redis,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Gap is a run of gapless numbers that was passed over after a restore.
type Gap struct {
	Period string `json:"period,omitempty"`
	First  Int64  `json:"first"`
	Last   Int64  `json:"last"`
}

// SequenceList is one page of sequences. Next, if set, is the after of the next page.
type SequenceList struct {
	Sequences []Sequence `json:"sequences"`
	Next      string     `json:"next,omitempty"`
}

// IDs is the reply to next.
type IDs struct {
	IDs []string `json:"ids"`
}

// Range is the reply to ranges: First, First+Increment and so on up to Last.
type Range struct {
	First     Int64 `json:"first"`
	Last      Int64 `json:"last"`
	Increment Int64 `json:"increment"`
}

// AdvanceRequest asks that no number up to Above be issued.
type AdvanceRequest struct {
	Above *Int64 `json:"above"`
}

// Record is a gapless number with what the caller stored under it. A request
// gives Key and Data. It gives ID and CreatedAt only to put a lost record back
// into a sealed cluster.
type Record struct {
	ID        string          `json:"id,omitempty"`
	Key       string          `json:"key,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	CreatedAt time.Time       `json:"created_at,omitzero"`
}

// RecordQuery selects records. After is a record's ID.
type RecordQuery struct {
	Page
	Key        string
	Period     string
	Descending bool
}

// RecordList is one page of records.
type RecordList struct {
	Records []Record `json:"records"`
	Next    string   `json:"next,omitempty"`
}
