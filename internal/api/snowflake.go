package api

import "time"

// DefaultNamespace always exists.
const DefaultNamespace = "default"

// NamespaceSpec defines a snowflake namespace: a preset in Layout, or Epoch,
// Tick and the bit widths. Every field is optional.
type NamespaceSpec struct {
	Layout         string    `json:"layout,omitempty"`
	Epoch          time.Time `json:"epoch,omitzero"`
	Tick           Duration  `json:"tick,omitempty"`
	TimeBits       int       `json:"time_bits,omitempty"`
	DatacenterBits int       `json:"datacenter_bits,omitempty"`
	WorkerBits     int       `json:"worker_bits,omitempty"`
	SequenceBits   int       `json:"sequence_bits,omitempty"`
	// WorkerLast puts the worker field below the sequence field, as Sonyflake does.
	WorkerLast bool `json:"worker_last,omitempty"`
	// Datacenter fixes the datacenter field. Left out, its bits count as worker bits.
	Datacenter *int64       `json:"datacenter,omitempty"`
	Workers    *WorkerRange `json:"workers,omitempty"`
	Above      Int64        `json:"above,omitempty"`
	MaxTTL     Duration     `json:"max_ttl,omitempty"`
}

// WorkerRange is the worker IDs that a namespace may lease, both ends included.
type WorkerRange struct {
	Min int64 `json:"min"`
	Max int64 `json:"max"`
}

// Namespace is a namespace's definition, with every field filled in, and its state.
type Namespace struct {
	Name string `json:"name"`
	NamespaceSpec
	LastUsable time.Time `json:"last_usable"`
	// Leased counts the worker IDs whose window has not ended.
	Leased int `json:"leased"`
}

// NamespaceList is one page of namespaces.
type NamespaceList struct {
	Namespaces []Namespace `json:"namespaces"`
	Next       string      `json:"next,omitempty"`
}

// Decoded is a snowflake taken apart.
type Decoded struct {
	Time       time.Time `json:"time"`
	UnixMillis int64     `json:"unix_ms"`
	Datacenter int64     `json:"datacenter"`
	Worker     int64     `json:"worker"`
	Sequence   int64     `json:"sequence"`
}

// LeaseRequest asks for a worker ID. Module and Host are labels for people.
type LeaseRequest struct {
	Module string   `json:"module,omitempty"`
	Host   string   `json:"host,omitempty"`
	TTL    Duration `json:"ttl,omitempty"`
}

// Lease is a worker ID and the window in which its holder may mint: the ticks
// that hold NotBefore and NotAfter, and those between.
type Lease struct {
	Worker int64  `json:"worker"`
	Token  string `json:"token,omitempty"`
	// Now is the cluster's time when the lease was granted or renewed.
	Now       time.Time `json:"now"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
}

// RenewRequest extends a lease by TTL, or else by the TTL that it was granted with.
type RenewRequest struct {
	Token string   `json:"token"`
	TTL   Duration `json:"ttl,omitempty"`
}

// ReleaseRequest ends a lease. With LastUsed, the time of the last ID minted,
// the worker ID is free right after that; without, when the window ends.
type ReleaseRequest struct {
	Token    string    `json:"token"`
	LastUsed time.Time `json:"last_used,omitzero"`
}

// Worker is a lease as others see it.
type Worker struct {
	Worker    int64     `json:"worker"`
	Module    string    `json:"module"`
	Host      string    `json:"host"`
	CreatedAt time.Time `json:"created_at"`
	RenewedAt time.Time `json:"renewed_at"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// Released is set when the holder has given the lease up before its window ends.
	Released bool `json:"released,omitempty"`
}

// WorkerList is one page of the leases whose window has not ended.
type WorkerList struct {
	Workers []Worker `json:"workers"`
	Next    string   `json:"next,omitempty"`
}
