package client

import (
	"errors"

	"github.com/raftid/raftid/internal/api"
)

// The kinds of failure, for errors.Is.
const (
	ErrInvalid      = api.Invalid      // the request is malformed or past a limit
	ErrUnauthorized = api.Unauthorized // the token is missing, wrong or revoked
	ErrForbidden    = api.Forbidden    // the token lacks the right
	ErrNotFound     = api.NotFound     // nothing has that name
	ErrConflict     = api.Conflict     // the request disagrees with what exists
	ErrExhausted    = api.Exhausted    // too few numbers or worker IDs remain
	ErrLeaseLost    = api.LeaseLost    // the lease has ended
	ErrSealed       = api.Sealed       // the cluster was restored and awaits Unseal
	ErrTooLarge     = api.TooLarge     // the request's body is past its limit
	ErrUnavailable  = api.Unavailable  // no node could serve the call in time
	ErrInternal     = api.Internal     // the server failed, or is not raftid
)

// ErrClosed is what a Client answers after Close.
var ErrClosed = errors.New("the raftid client is closed")

// The modes of a sequence.
const (
	Ordered = api.Ordered // rising in real time across all nodes and clients
	Cached  = api.Cached  // unique, and rising on each node
	Gapless = api.Gapless // without holes; each number is committed with a record
)

// The scopes of a token.
const (
	ScopeIssue = api.ScopeIssue // draws IDs, adds records and holds leases
	ScopeRead  = api.ScopeRead  // sees everything and changes nothing
	ScopeAdmin = api.ScopeAdmin // does everything
)

// What a Change did to its sequence.
const (
	Created   = api.Created
	Raised    = api.Raised
	Unchanged = api.Unchanged
)

// DefaultNamespace is the snowflake namespace that always exists.
const DefaultNamespace = api.DefaultNamespace

// Limits on one call.
const (
	MaxCount          = api.MaxCount          // IDs from Batch, Texts or Snowflakes
	MaxRangeCount     = api.MaxRangeCount     // numbers in a Range
	MaxRecordsPerCall = api.MaxRecordsPerCall // records given to AddRecords
	MaxFloorsPerCall  = api.MaxFloorsPerCall  // floors given to Import
)

type (
	// Error is a refusal, with its Code and a Message that says what to do.
	Error = api.Error
	// Code is the type of the Err constants.
	Code = api.Code
	// Int64 is a number that JSON carries as a string. Fill an optional field
	// with new(client.Int64(100)).
	Int64 = api.Int64
	// Duration is a time.Duration that JSON carries as text.
	Duration = api.Duration

	// Mode is the promise that a sequence makes about its numbers.
	Mode = api.Mode
	// SequenceSpec defines a sequence. Every field is optional.
	SequenceSpec = api.SequenceSpec
	// SequenceInfo is a sequence's definition and state.
	SequenceInfo = api.Sequence
	// Gap is a run of gapless numbers that was passed over after a restore.
	Gap = api.Gap
	// Record is a gapless number with the key and JSON data stored under it.
	Record = api.Record

	// NamespaceSpec defines a snowflake namespace. Every field is optional.
	NamespaceSpec = api.NamespaceSpec
	// WorkerRange is the worker IDs that a namespace may lease.
	WorkerRange = api.WorkerRange
	// Namespace is a namespace's definition and state.
	Namespace = api.Namespace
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
	// Worker is a lease as others see it.
	Worker = api.Worker

	// Cluster is one node's view of the cluster.
	Cluster = api.Cluster
	// Node is a member of the cluster.
	Node = api.Node

	// Scope is what a token may do.
	Scope = api.Scope
	// TokenSpec defines a token.
	TokenSpec = api.TokenSpec
	// Token describes a token.
	Token = api.Token
	// Revocation names the nodes that have yet to confirm that a token is revoked.
	Revocation = api.Revocation

	// Floor says that a sequence must never issue Mark or less.
	Floor = api.Floor
	// ImportRequest raises marks.
	ImportRequest = api.ImportRequest
	// ImportReply has one Change for each floor.
	ImportReply = api.ImportReply
	// Change is the effect of one floor or skip.
	Change = api.Change
	// Action is what a Change did.
	Action = api.Action
	// UnsealRequest lets a restored cluster issue again.
	UnsealRequest = api.UnsealRequest
	// UnsealReply says what Unseal changed, or would.
	UnsealReply = api.UnsealReply
	// Recovery is what a restored cluster still holds back.
	Recovery = api.Recovery
)
