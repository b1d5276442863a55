package sequence

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

const (
	ff1Rounds = 10
	// minDomain is the fewest values that FF1 is defined for.
	minDomain = 100
)

// ff1 is the format-preserving cipher FF1 of NIST SP 800-38G, for one key, one
// tweak and one length. It takes the two halves of a numeral string as numbers,
// which must be below 2^56. Letters in comments are the standard's.
type ff1 struct {
	block cipher.Block
	// moduli are radix^u and radix^v: how many values each half can have.
	moduli [2]uint64
	// halfBits is 8b: the room that a half has at the end of Q.
	halfBits int
	// high and low are the last input to the CBC-MAC of P || Q, with the round
	// number and the half left zero. Nothing before those two ever changes, so a
	// round costs one AES block.
	high, low uint64
}

// blocks holds scratch space: what is passed to a cipher.Block escapes to the heap.
var blocks = sync.Pool{New: func() any { return new([aes.BlockSize]byte) }}

func newFF1(block cipher.Block, radix uint64, length int, tweak []byte) ff1 {
	u := length / 2
	f := ff1{block: block, moduli: [2]uint64{power(radix, u), power(radix, length-u)}}
	b := (bits.Len64(f.moduli[1]-1) + 7) / 8
	f.halfBits = 8 * b

	p := []byte{1, 2, 1, byte(radix >> 16), byte(radix >> 8), byte(radix), ff1Rounds, byte(u)}
	p = binary.BigEndian.AppendUint32(p, uint32(length))
	p = binary.BigEndian.AppendUint32(p, uint32(len(tweak)))
	q := make([]byte, (len(tweak)+1+b+aes.BlockSize-1)/aes.BlockSize*aes.BlockSize)
	copy(q, tweak)

	state := p
	for next := range slices.Chunk(q, aes.BlockSize) {
		block.Encrypt(state, state)
		subtle.XORBytes(state, state, next)
	}
	f.high, f.low = binary.BigEndian.Uint64(state), binary.BigEndian.Uint64(state[8:])
	return f
}

// round returns y modulo radix^m for round i.
func (f *ff1) round(scratch *[aes.BlockSize]byte, i int, half uint64) uint64 {
	binary.BigEndian.PutUint64(scratch[:], f.high)
	binary.BigEndian.PutUint64(scratch[8:], f.low^uint64(i)<<f.halfBits^half)
	f.block.Encrypt(scratch[:], scratch[:])
	// y is the first d bytes: 8 if b is at most 4, and else 12.
	if f.halfBits <= 32 {
		return binary.BigEndian.Uint64(scratch[:]) % f.moduli[i&1]
	}
	return bits.Rem64(uint64(binary.BigEndian.Uint32(scratch[:])), binary.BigEndian.Uint64(scratch[4:]), f.moduli[i&1])
}

func (f *ff1) encrypt(left, right uint64) (uint64, uint64) {
	scratch := blocks.Get().(*[aes.BlockSize]byte)
	for i := range ff1Rounds {
		left, right = right, reduce(left+f.round(scratch, i, right), f.moduli[i&1])
	}
	blocks.Put(scratch)
	return left, right
}

func (f *ff1) decrypt(left, right uint64) (uint64, uint64) {
	scratch := blocks.Get().(*[aes.BlockSize]byte)
	for i := ff1Rounds - 1; i >= 0; i-- {
		left, right = reduce(right+f.moduli[i&1]-f.round(scratch, i, left), f.moduli[i&1]), left
	}
	blocks.Put(scratch)
	return left, right
}

// reduce is x % modulus for an x below twice the modulus, without the division.
func reduce(x, modulus uint64) uint64 { return min(x, x-modulus) }
