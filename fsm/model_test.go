package fsm_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

func TestMain(m *testing.M) {
	// Seeded, unless the command line says otherwise.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40"), flag.Set("rapid.steps", "80")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// counter is the model of a sequence that counts 3, 5, 7 up to modelMax.
type counter struct {
	next    int64
	deleted bool
	// held is the reservations that have not been handed back, and newest the serial that can be.
	held   []fsm.Result
	newest uint64
}

const modelMax = 201

var modelSpec = api.SequenceSpec{Start: new(api.Int64(3)), Increment: new(api.Int64(2)), Max: new(api.Int64(modelMax))}

// machine runs commands on a replica and on a plain model of it.
type machine struct {
	leader, follower *replica
	counters         map[string]*counter
	keys             []string // of the records, by number
	windowEnds       map[int64]int64
	leases           []heldLease
}

type heldLease struct {
	holder fsm.Holder
	worker int64
}

func TestStateFollowsTheModelThroughCrashesSnapshotsAndReplays(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{
			leader: openReplica(rt, t.TempDir()), follower: openReplica(rt, t.TempDir()),
			counters: map[string]*counter{}, windowEnds: map[int64]int64{},
		}
		defer m.leader.close()
		defer m.follower.close()
		m.leader.do(m.leader.create("ledger", api.SequenceSpec{Mode: api.Gapless}, 0))
		m.leader.do(m.leader.createNamespace("few", api.NamespaceSpec{Workers: &api.WorkerRange{Min: 0, Max: 2}}))
		rt.Repeat(rapid.StateMachineActions(m))

		m.follower.replay(m.leader.log)
		_, want, err := m.leader.Digest()
		must(rt, err)
		_, got, err := m.follower.Digest()
		must(rt, err)
		equal(rt, "the follower's digest", got, want)
	})
}

func (m *machine) pick(t *rapid.T) (string, *counter) {
	name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
	return name, m.counters[name]
}

func (m *machine) Create(t *rapid.T) {
	name, c := m.pick(t)
	equal(t, "created", m.leader.do(m.leader.create(name, modelSpec, 0)).Done, c == nil || c.deleted)
	if c == nil {
		m.counters[name] = &counter{next: 3}
	} else {
		c.deleted = false
	}
}

func (m *machine) Reserve(t *rapid.T) {
	name, c := m.pick(t)
	count := rapid.Int64Range(1, 20).Draw(t, "count")
	switch reserve := m.leader.reserve(name, 0, count); {
	case c == nil || c.deleted:
		m.leader.refuses(reserve, fsm.ErrStale)
	case c.next+2*(count-1) > modelMax:
		m.leader.refuses(reserve, api.Exhausted)
	default:
		got := m.leader.do(reserve)
		equal(t, "range", got.Range, sequence.Range{First: c.next, Step: 2, Count: count})
		c.next, c.held, c.newest = c.next+2*count, append(c.held, got), got.Serial
	}
}

func (m *machine) HandBack(t *rapid.T) {
	name, c := m.pick(t)
	if c == nil || len(c.held) == 0 {
		t.Skip("nothing is held")
	}
	held := c.held[max(0, len(c.held)-rapid.IntRange(1, 2).Draw(t, "from the end"))]
	_, unused := held.Range.Split(rapid.Int64Range(0, held.Range.Count-1).Draw(t, "used"))
	counts := held.Serial == c.newest
	equal(t, "handed back", m.leader.do(fsm.HandBack{Name: name, Serial: held.Serial, Unused: unused}).Done, counts)
	if counts {
		c.next, c.newest = unused.First, 0
	}
}

func (m *machine) Advance(t *rapid.T) {
	name, c := m.pick(t)
	raise := fsm.Raise{Name: name, Mark: rapid.Int64Range(0, 120).Draw(t, "above")}
	if c == nil || c.deleted {
		m.leader.refuses(raise, api.NotFound)
		return
	}
	m.leader.do(raise)
	for c.newest = 0; c.next <= raise.Mark; {
		c.next += 2
	}
}

func (m *machine) Delete(t *rapid.T) {
	name, c := m.pick(t)
	if c == nil || c.deleted {
		t.Skip("nothing to delete")
	}
	m.leader.do(fsm.Delete{Name: name, Request: m.leader.request()})
	c.deleted, c.newest = true, 0
}

// dataOf is large for some keys, so that a batch can fill several blocks.
func dataOf(key string) []byte { return bytes.Repeat([]byte(key), 1+int(key[len(key)-1]%3)*2500) }

func (m *machine) AddRecords(t *rapid.T) {
	add := fsm.AddRecords{Name: "ledger"}
	keys := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 90), strconv.Itoa), 1, 8).Draw(t, "keys")
	for _, key := range keys {
		add.Records.Add(key, dataOf(key))
	}
	if len(m.keys) > 0 && rapid.IntRange(0, 4).Draw(t, "clash") == 0 {
		add.Records.Add(m.keys[0], []byte(`"other"`))
		m.leader.refuses(add, api.Conflict)
		return
	}
	for i, record := range m.leader.do(add).Stamps {
		key := keys[i]
		if !slices.Contains(m.keys, key) {
			m.keys = append(m.keys, key)
		}
		equal(t, "number of "+key, record.Counter, int64(slices.Index(m.keys, key)+1))
	}
}

func (m *machine) ListRecords(t *rapid.T) {
	from := rapid.IntRange(0, len(m.keys)).Draw(t, "from")
	to := rapid.IntRange(from, len(m.keys)).Draw(t, "to")
	span := fsm.RecordSpan{From: fsm.Position{Counter: int64(from + 1)}, To: fsm.Position{Counter: int64(to + 1)}, Descending: rapid.Bool().Draw(t, "descending")}
	want := slices.Clone(m.keys[from:to])
	if span.Descending {
		slices.Reverse(want)
	}
	var got []string
	must(t, m.leader.Records(m.leader.Sequence("ledger").Life, span, func(record fsm.Record) bool {
		equal(t, "the data of "+record.Key, string(record.Data), string(dataOf(record.Key)))
		got = append(got, record.Key)
		return true
	}))
	equal(t, "keys", fmt.Sprint(got), fmt.Sprint(want))
}

func (m *machine) Acquire(t *rapid.T) {
	holder := fsm.HolderOf(fmt.Sprint(m.leader.request()))
	result := m.leader.commit(fsm.Acquire{Namespace: "few", Holder: holder, TTL: api.MinLeaseTTL})[0]
	if result.Err != nil {
		equal(t, "refusal", api.AsError(result.Err).Code, api.Exhausted)
		equal(t, "workers in use", len(m.windowEnds), 3)
		for worker, end := range m.windowEnds {
			equal(t, fmt.Sprint("worker ", worker, " is taken"), end >= m.leader.now, true)
		}
		return
	}
	if got := result.Lease; got.NotBefore.UnixMilli() <= m.windowEnds[got.Worker] {
		t.Fatalf("the window %+v overlaps one that ended at %d", got, m.windowEnds[got.Worker])
	}
	m.windowEnds[result.Lease.Worker] = result.Lease.NotAfter.UnixMilli()
	m.leases = append(m.leases, heldLease{holder, result.Lease.Worker})
}

func (m *machine) RenewOrRelease(t *rapid.T) {
	if len(m.leases) == 0 {
		t.Skip("there is no lease")
	}
	l := rapid.SampledFrom(m.leases).Draw(t, "lease")
	var command fsm.Command = fsm.Renew{Namespace: "few", Worker: l.worker, Holder: l.holder}
	release := rapid.Bool().Draw(t, "release")
	if release {
		command = fsm.Release{Namespace: "few", Worker: l.worker, Holder: l.holder, LastUsed: new(m.leader.now), Request: m.leader.request()}
	}
	result := m.leader.commit(command)[0]
	if result.Err != nil {
		equal(t, "refusal", api.AsError(result.Err).Code, api.LeaseLost)
		return
	}
	end := result.Lease.NotAfter.UnixMilli()
	equal(t, "the window still has all that may be used", end >= m.windowEnds[l.worker] || release && end >= m.leader.now, true)
	m.windowEnds[l.worker] = end
}

// StepClock moves the time either way: windows must not overlap even then.
func (m *machine) StepClock(t *rapid.T) {
	m.leader.now += rapid.Int64Range(-1000, 3000).Draw(t, "step")
}

func (m *machine) Flush(t *rapid.T) { must(t, m.leader.Flush()) }

func (m *machine) Crash(*rapid.T) { m.leader.crash() }

func (m *machine) Replicate(t *rapid.T) {
	m.follower.replay(m.leader.log[:rapid.IntRange(0, len(m.leader.log)).Draw(t, "up to")])
}

// InstallSnapshot also lets the receiver lead, so that what it installed is checked.
func (m *machine) InstallSnapshot(*rapid.T) {
	m.leader.sendSnapshot(m.follower)
	m.follower.log, m.follower.now = m.leader.log, m.leader.now
	m.leader, m.follower = m.follower, m.leader
}

func (m *machine) Check(t *rapid.T) {
	for name, c := range m.counters {
		q := m.leader.Sequence(name)
		equal(t, name+" deleted", q.Deleted, c.deleted)
		if remaining := q.Remaining(0); remaining.Count > 0 || c.next <= modelMax {
			equal(t, name+" next", remaining.First, c.next)
		}
	}
	equal(t, "records", m.leader.Sequence("ledger").Records, int64(len(m.keys)))
}
