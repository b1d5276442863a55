package store

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The index maps 64-bit hashes to references, and only grows. A B-tree would
// rewrite a whole page for each hash added, since hashes fall anywhere, and so
// slow down as it grew. Instead the hashes are split into shards, and a shard
// is a few sorted runs, one a level. New entries are merged into the small run
// at level 0, and a run that outgrows its level is merged into the next. A
// lookup searches one run a level, in place.
const (
	shardBits    = 8
	levelEntries = 192 // that level 0 of the first shard holds
	levelGrowth  = 8
	entrySize    = 8 + len(Ref{})
)

// Each level has a bucket, so that a page holds runs of like size. The last has no limit.
var levelBuckets = []Bucket{"index0", "index1", "index2", "index3", "index4", "index5"}

// Ref is what the index holds for a hash.
type Ref [12]byte

func shardOf(hash uint64) byte { return byte(hash >> (64 - shardBits)) }

// IndexBatch is entries to add to the index. The zero value is empty.
type IndexBatch struct {
	shards [1 << shardBits][]indexEntry
}

type indexEntry struct {
	hash uint64
	ref  Ref
}

// Add gives a hash one more reference.
func (b *IndexBatch) Add(hash uint64, ref Ref) {
	b.shards[shardOf(hash)] = append(b.shards[shardOf(hash)], indexEntry{hash, ref})
}

// Index adds a batch.
func (t *Tx) Index(batch *IndexBatch) error {
	var run []byte
	for shard, entries := range &batch.shards {
		if len(entries) == 0 {
			continue
		}
		slices.SortFunc(entries, func(a, b indexEntry) int { return cmp.Compare(a.hash, b.hash) })
		run = run[:0]
		for _, entry := range entries {
			run = append(binary.BigEndian.AppendUint64(run, entry.hash), entry.ref[:]...)
		}
		if err := t.addRun(byte(shard), run); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) addRun(shard byte, run []byte) error {
	key := []byte{shard}
	// Shards fill at the same rate. Unequal limits keep them from all merging at once.
	limit := entrySize * (levelEntries + levelEntries*int(shard)>>shardBits)
	for level := 0; ; level, limit = level+1, limit*levelGrowth {
		old, err := t.Get(levelBuckets[level], key)
		if err != nil {
			return err
		}
		if run = mergeRuns(old, run); len(run) <= limit || level == len(levelBuckets)-1 {
			return t.Put(levelBuckets[level], key, run)
		}
		if err := t.Delete(levelBuckets[level], key); err != nil {
			return err
		}
	}
}

func mergeRuns(a, b []byte) []byte {
	merged := make([]byte, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if binary.BigEndian.Uint64(a) > binary.BigEndian.Uint64(b) {
			a, b = b, a
		}
		merged, a = append(merged, a[:entrySize]...), a[entrySize:]
	}
	return append(append(merged, a...), b...)
}

// Lookup appends the references that a hash has. It is for a transaction that only reads.
func (t *Tx) Lookup(refs []Ref, hash uint64) []Ref {
	for _, run := range t.shardRuns(shardOf(hash)) {
		count := len(run) / entrySize
		at := func(i int) uint64 { return binary.BigEndian.Uint64(run[i*entrySize:]) }
		// Hashes are spread evenly, so a hash says roughly where it is, and the
		// one that is found there says how far off that was.
		place := func(hash uint64) int {
			guess, _ := bits.Mul64(hash<<shardBits, uint64(count))
			return int(guess)
		}
		i := place(hash)
		i = max(0, min(count, 2*i-place(at(i))))
		for i > 0 && at(i-1) >= hash {
			i--
		}
		for ; i < count && at(i) <= hash; i++ {
			if at(i) == hash {
				refs = append(refs, Ref(run[i*entrySize+8:]))
			}
		}
	}
	return refs
}

// shardRuns returns a shard's runs without checking them, which would read
// them whole. They are checked when they are merged.
func (t *Tx) shardRuns(shard byte) [][]byte {
	if runs, known := t.runs[shard]; known {
		return runs
	}
	runs := make([][]byte, 0, 4)
	for _, bucket := range levelBuckets {
		if sealed := t.getSealed(bucket, []byte{shard}); sealed != nil {
			runs = append(runs, sealed[:len(sealed)-checksumSize])
		}
	}
	if t.runs == nil {
		t.runs = map[byte][][]byte{}
	}
	t.runs[shard] = runs
	return runs
}
