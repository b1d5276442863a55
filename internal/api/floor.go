package api

import "time"

// Floor says that a sequence must never issue Mark or less. It is what export
// writes and import reads. A missing sequence is created from the spec. For an
// existing one, the fields of the spec that are set must agree with it.
type Floor struct {
	Name string `json:"name"`
	SequenceSpec
	Period string `json:"period,omitempty"`
	Mark   *Int64 `json:"mark"`
	// KeyID identifies the key of a scrambled sequence without revealing it.
	KeyID     string    `json:"key_id,omitempty"`
	Redis     bool      `json:"redis,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Deleted   bool      `json:"deleted,omitempty"`
}

// FloorList is one page of an export.
type FloorList struct {
	Floors []Floor `json:"floors"`
	Next   string  `json:"next,omitempty"`
}

// ImportRequest raises marks. Every floor is checked before any is applied.
type ImportRequest struct {
	Floors []Floor `json:"floors"`
	// Headroom is how many further numbers each sequence passes over.
	Headroom Int64 `json:"headroom,omitempty"`
	DryRun   bool  `json:"dry_run,omitempty"`
}

// Action is what a floor does to its sequence.
type Action string

// The actions.
const (
	Created   Action = "created"
	Raised    Action = "raised"
	Unchanged Action = "unchanged"
)

// Change is the effect of one floor or skip.
type Change struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	Period string `json:"period,omitempty"`
	From   Int64  `json:"from"`
	To     Int64  `json:"to"`
	// Past is set for a floor whose period is over. After a restore, its sequence still needs a skip.
	Past bool `json:"past,omitempty"`
}

// ImportReply has one Change for each floor, in order.
type ImportReply struct {
	Changes []Change `json:"changes"`
}

// UnsealRequest lets a restored cluster issue again. Floors are supplied first,
// by import; Skip covers every sequence that got none. It may be sent again
// later to set HoldersStopped or AllowCreate.
type UnsealRequest struct {
	Skip           *Int64 `json:"skip,omitempty"`
	HoldersStopped bool   `json:"holders_stopped,omitempty"`
	AllowCreate    bool   `json:"allow_create,omitempty"`
	DryRun         bool   `json:"dry_run,omitempty"`
}

// UnsealReply says what was changed, or would be.
type UnsealReply struct {
	// Changes has the sequences that had no floor. A dry run without Skip lists
	// them as Unchanged; a real one is refused.
	Changes []Change `json:"changes"`
	Recovery
}

// Recovery is what a restored cluster still holds back.
type Recovery struct {
	Sealed bool `json:"sealed"`
	// CreateOff is set while creation on first use is refused.
	CreateOff bool `json:"create_off,omitempty"`
	// WindowsHeldSince is set while a namespace grants no lease until its
	// max_ttl has passed since this time.
	WindowsHeldSince time.Time `json:"windows_held_since,omitzero"`
}
