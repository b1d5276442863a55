package fsm

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/fxamacker/cbor/v2"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
	"github.com/raftid/raftid/internal/sequence"
)

// entryVersion is the first byte of every entry.
const entryVersion = 1

// Entry is one log entry: the commands that were waiting when it was proposed.
// With none, it only proves that its proposer still leads.
type Entry struct {
	// Term is the term that it was meant for. In any other it does nothing,
	// because its proposer has not waited out that term's predecessor.
	Term uint64 `cbor:"1,keyasint"`
	// Now is the cluster's time in Unix milliseconds, or zero if none is agreed.
	Now      int64     `cbor:"2,keyasint,omitempty"`
	Commands []Command `cbor:"3,keyasint,omitempty"`
}

// Command is a change to the state. One that fails changes nothing.
type Command interface {
	apply(s *state) (Result, error)
}

// Result is a command's outcome. Which fields are set depends on the command.
type Result struct {
	Err error
	// Index is the entry's place in the log.
	Index uint64
	// Done reports that the command, or an earlier try of it, had its effect.
	Done bool
	// Range is the numbers that were reserved, and Serial names the reservation.
	Range  sequence.Range
	Serial uint64
	Change api.Change
	// Sequence is a copy of the sequence as the command left it.
	Sequence *Sequence
	Stamps   []Stamp
	Lease    api.Lease
}

// Failures that the proposer handles by trying again.
var (
	ErrWrongTerm = errors.New("leadership changed")
	ErrStale     = errors.New("the sequence has changed")
)

// ErrNoTime refuses a command that needs the time in an entry that has none.
var ErrNoTime = api.Errorf(api.Unavailable,
	"this call needs the time, and no majority of the nodes agrees on it; check their clocks with `raftid cluster status`")

// commands holds each command's CBOR tag, counting from firstTag. The tags are
// stored: add to the end, and never remove or reorder.
var commands = []Command{
	Init{}, Handover{}, Unseal{},
	Create{}, Reserve{}, HandBack{}, Raise{}, Delete{},
	SetKey{}, SetExpiry{}, Expire{},
	AddRecords{},
	CreateNamespace{}, Acquire{}, Renew{}, Release{},
	CreateToken{}, RevokeToken{},
}

const firstTag = 50_000

var entryCodec = func() codec.Codec {
	tags := cbor.NewTagSet()
	for i, command := range commands {
		options := cbor.TagOptions{EncTag: cbor.EncTagRequired, DecTag: cbor.DecTagRequired}
		if err := tags.Add(options, reflect.TypeOf(command), uint64(firstTag+i)); err != nil {
			panic(err)
		}
	}
	return codec.New(tags, cbor.ExtraDecErrorUnknownField)
}()

// Encode returns the entry as the log stores it.
func (e Entry) Encode() ([]byte, error) {
	body, err := entryCodec.Marshal(e)
	return append([]byte{entryVersion}, body...), err
}

func decodeEntry(data []byte) (entry Entry, err error) {
	if len(data) == 0 || data[0] != entryVersion {
		return entry, errors.New("it comes from a newer raftid; upgrade this node")
	}
	if err := entryCodec.Unmarshal(data[1:], &entry); err != nil {
		return entry, fmt.Errorf("it may come from a newer raftid; upgrade this node (%w)", err)
	}
	return entry, nil
}
