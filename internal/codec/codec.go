// Package codec is the one binary encoding, CBOR (RFC 8949), of everything
// that raftid stores or sends between nodes.
package codec

import "github.com/fxamacker/cbor/v2"

// Codec encodes and decodes with raftid's settings.
type Codec struct {
	cbor.UserBufferEncMode
	cbor.DecMode
}

var (
	// Strict refuses a field that it does not know: skipping what a newer
	// version wrote would make replicas differ.
	Strict = New(cbor.NewTagSet(), cbor.ExtraDecErrorUnknownField)
	// Lenient skips such fields, so that nodes of different versions can greet each other.
	Lenient = New(cbor.NewTagSet(), cbor.ExtraDecErrorNone)
)

// New returns a Codec that can decode the tagged types into interfaces.
func New(tags cbor.TagSet, unknownFields cbor.ExtraDecErrorCond) Codec {
	encoder, err := cbor.EncOptions{
		Time:      cbor.TimeRFC3339Nano,
		OmitEmpty: cbor.OmitEmptyGoValue,
	}.UserBufferEncModeWithTags(tags)
	if err != nil {
		panic(err)
	}
	// Whatever was encoded must decode, or one odd request would stop every node.
	decoder, err := cbor.DecOptions{
		ExtraReturnErrors: unknownFields,
		MaxArrayElements:  1 << 30,
		UTF8:              cbor.UTF8DecodeInvalid,
	}.DecModeWithTags(tags)
	if err != nil {
		panic(err)
	}
	return Codec{encoder, decoder}
}
