package sequence

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"sync/atomic"
)

// Key is the secret of a scrambled sequence.
type Key [32]byte

// DeriveKey returns the key of the named sequence. It is derived from the
// cluster's root, not drawn at random, so that a restored cluster finds the key
// of a sequence that is newer than the backup.
func DeriveKey(root []byte, name string) Key { return Key(mac(root, "raftid scramble key "+name)) }

// ID returns a fingerprint that tells keys apart and reveals nothing of them.
func (k Key) ID() string { return hex.EncodeToString(mac(k[:], "raftid scramble key ID")[:8]) }

func mac(key []byte, message string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return h.Sum(nil)
}

// scrambler permutes those numbers of a stripe that fit the format's width.
// Staying inside the stripe keeps sites apart although their keys differ.
//
// IDs that are already issued depend on every choice made here: changing one
// would issue them again.
type scrambler struct {
	block cipher.Block
	// The stripe is first + i*step, for each index i below size.
	first, step, size uint64
	// An index is enciphered as length numerals of this radix.
	radix  uint64
	length int
	recent atomic.Pointer[periodCipher]
}

type periodCipher struct {
	ff1
	period Period
}

func newScrambler(d Definition, width int, key Key) (*scrambler, error) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	s := &scrambler{block: block, first: uint64(d.Start % d.Increment), step: uint64(d.Increment)}
	s.size = (power(10, width)-1-s.first)/s.step + 1

	// Decimal numerals fit an increment of 1 exactly. Binary ones fit any other
	// stripe to within a factor of two, which keeps the walk in permute short.
	highest := max(s.size, minDomain) - 1
	s.radix, s.length = 10, len(strconv.FormatUint(highest, 10))
	if length := bits.Len64(highest); length < 64 && 1<<length < power(10, s.length) {
		s.radix, s.length = 2, length
	}
	return s, nil
}

// permute maps a number in the direction of (*ff1).encrypt or (*ff1).decrypt.
// A number outside the stripe or the width stays as it is.
func (s *scrambler) permute(period Period, number uint64, direction func(*ff1, uint64, uint64) (uint64, uint64)) uint64 {
	index := (number - s.first) / s.step
	if number < s.first || index >= s.size || s.first+index*s.step != number {
		return number
	}
	f := s.cipherFor(period)
	left, right := index/f.moduli[1], index%f.moduli[1]
	// Cycle walking: the cipher's domain may be larger than the stripe, but the
	// cycle through an index leads back into it, at the latest to that index.
	for {
		left, right = direction(f, left, right)
		if index = left*f.moduli[1] + right; index < s.size {
			return s.first + index*s.step
		}
	}
}

// cipherFor uses the period as the tweak. Otherwise each day would issue the
// same numbers in the same order, and anyone could learn that order.
func (s *scrambler) cipherFor(period Period) *ff1 {
	c := s.recent.Load()
	if c == nil || c.period != period {
		c = &periodCipher{newFF1(s.block, s.radix, s.length, binary.BigEndian.AppendUint32(nil, uint32(period))), period}
		s.recent.Store(c)
	}
	return &c.ff1
}
