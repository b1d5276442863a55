package fsm

import (
	"iter"

	"github.com/raftid/raftid/internal/sequence"
)

// blockBytes bounds a block, unless one record is larger. Reading a record reads its whole block.
const blockBytes = 16 << 10

// Contents is the keys and data of some records. They are packed, so that a
// batch is encoded, stored and collected as three values and not as hundreds.
type Contents struct {
	_          struct{} `cbor:",toarray"`
	Keys, Data []byte
	// Sizes has each record's key size and then its data size.
	Sizes []uint32
}

// Add appends a record's key and data.
func (c *Contents) Add(key string, data []byte) {
	c.Keys, c.Data = append(c.Keys, key...), append(c.Data, data...)
	c.Sizes = append(c.Sizes, uint32(len(key)), uint32(len(data)))
}

// Len counts the records.
func (c *Contents) Len() int { return len(c.Sizes) / 2 }

// Bytes is the size of the keys and data.
func (c *Contents) Bytes() int { return len(c.Keys) + len(c.Data) }

func (c *Contents) dropFirst() {
	c.Keys, c.Data, c.Sizes = c.Keys[c.Sizes[0]:], c.Data[c.Sizes[1]:], c.Sizes[2:]
}

// all yields each record with only its Key and Data set.
func (c *Contents) all() iter.Seq2[int, Record] {
	return func(yield func(int, Record) bool) {
		keys, data := string(c.Keys), c.Data
		for i := range c.Len() {
			keySize, dataSize := c.Sizes[2*i], c.Sizes[2*i+1]
			if !yield(i, Record{Key: keys[:keySize], Data: data[:dataSize:dataSize]}) {
				return
			}
			keys, data = keys[keySize:], data[dataSize:]
		}
	}
}

// block is consecutive records that one command added. It is stored under the
// position of its last, so that seeking any of them finds it.
type block struct {
	Numbers   sequence.Range `cbor:"1,keyasint"`
	CreatedAt int64          `cbor:"2,keyasint"`
	Day       sequence.Day   `cbor:"3,keyasint,omitempty"`
	Contents  Contents       `cbor:"4,keyasint"`
}

func (b *block) first() Position { return Position{b.Numbers.Period, b.Numbers.First} }
func (b *block) last() Position  { return Position{b.Numbers.Period, b.Numbers.Last()} }

// takes reports whether a record can be the block's next.
func (b *block) takes(record *Record) bool {
	return record.Period == b.Numbers.Period && record.Counter-b.Numbers.Last() == b.Numbers.Step &&
		record.CreatedAt == b.CreatedAt && record.Day == b.Day &&
		b.Contents.Bytes()+len(record.Key)+len(record.Data) <= blockBytes
}

// within returns the block's records that lie in the span, in rising order.
func (b *block) within(span RecordSpan) (records []Record) {
	for i, record := range b.Contents.all() {
		record.Stamp = Stamp{Position{b.Numbers.Period, b.Numbers.At(int64(i))}, b.CreatedAt, b.Day}
		if span.Holds(record.Position) {
			records = append(records, record)
		}
	}
	return records
}
