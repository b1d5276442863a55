package snowflake

import "github.com/raftid/raftid/internal/api"

// The wire types in this package's signatures. Package client has the same
// ones under the same names, and the errors to compare with.
type (
	// NamespaceSpec defines a namespace. Every field is optional.
	NamespaceSpec = api.NamespaceSpec
	// WorkerRange is the worker IDs that a namespace may lease.
	WorkerRange = api.WorkerRange
	// Decoded is a snowflake taken apart.
	Decoded = api.Decoded
	// LeaseRequest asks for a worker ID.
	LeaseRequest = api.LeaseRequest
	// Lease is a worker ID and the window in which its holder may mint.
	Lease = api.Lease
	// RenewRequest extends a lease.
	RenewRequest = api.RenewRequest
	// ReleaseRequest ends a lease.
	ReleaseRequest = api.ReleaseRequest
	// Int64 is a number that JSON carries as a string.
	Int64 = api.Int64
	// Duration is a time.Duration that JSON carries as text.
	Duration = api.Duration
)

// ErrLeaseLost is what a Leaser's error matches when the lease has ended.
const ErrLeaseLost = api.LeaseLost
