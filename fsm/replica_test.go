package fsm_test

import (
	"errors"
	"io"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
	"github.com/raftid/raftid/snowflake"
	"github.com/raftid/raftid/store"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// newYear is 2027-01-01T00:00:00Z.
const newYear = 1_798_761_600_000

// replica is an FSM on a real directory, with a fake clock and no Raft.
type replica struct {
	*fsm.FSM
	t    tester
	path string
	dir  *store.Dir
	log  []*raft.Log
	now  int64
}

func newReplica(t *testing.T) *replica {
	t.Helper()
	r := openReplica(t, t.TempDir())
	t.Cleanup(r.close)
	return r
}

func openReplica(t tester, path string) *replica {
	r := &replica{t: t, path: path, now: newYear}
	r.open()
	must(t, r.dir.Log.SaveIdentity("identity", []byte("test")))
	return r
}

func (r *replica) open() {
	var err error
	r.dir, err = store.Open(r.path, store.Options{})
	must(r.t, err)
	r.FSM, err = fsm.Open(r.dir)
	must(r.t, err)
}

func (r *replica) close() { must(r.t, errors.Join(r.Close(), r.dir.Close())) }

// crash loses what was not flushed, and replays the whole log, as Raft may.
func (r *replica) crash() {
	must(r.t, r.dir.Close())
	r.open()
	r.replay(r.log)
}

func (r *replica) replay(log []*raft.Log) {
	for _, entry := range log {
		r.Apply(entry)
	}
}

// sendSnapshot does what Raft does to bring another replica up to date.
func (r *replica) sendSnapshot(to *replica) {
	snapshot, err := r.Snapshot()
	must(r.t, err)
	own, err := r.dir.Snapshots.Create(raft.SnapshotVersionMax, uint64(len(r.log)), 1, raft.Configuration{}, 1, nil)
	must(r.t, err)
	must(r.t, errors.Join(snapshot.Persist(own), own.Close()))

	meta, file, err := r.dir.Snapshots.Open(own.ID())
	must(r.t, err)
	sink, err := to.dir.Snapshots.Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	must(r.t, err)
	_, err = io.Copy(sink, file)
	must(r.t, errors.Join(err, file.Close(), sink.Close()))
	_, received, err := to.dir.Snapshots.Open(sink.ID())
	must(r.t, err)
	must(r.t, to.Restore(received))
}

func (r *replica) append(entry fsm.Entry) any {
	data, err := entry.Encode()
	must(r.t, err)
	r.log = append(r.log, &raft.Log{Index: uint64(len(r.log) + 1), Term: 1, Data: data})
	return r.Apply(r.log[len(r.log)-1])
}

// commit applies commands in one entry.
func (r *replica) commit(commands ...fsm.Command) []fsm.Result {
	r.t.Helper()
	response := r.append(fsm.Entry{Term: 1, Now: r.now, Commands: commands})
	results, ok := response.([]fsm.Result)
	if !ok {
		r.t.Fatalf("the entry failed: %v", response)
	}
	return results
}

// do applies a command that must succeed.
func (r *replica) do(command fsm.Command) fsm.Result {
	r.t.Helper()
	result := r.commit(command)[0]
	if result.Err != nil {
		r.t.Fatalf("%T: %v", command, result.Err)
	}
	return result
}

// refuses applies a command that must fail in the given way.
func (r *replica) refuses(command fsm.Command, want error) {
	r.t.Helper()
	if err := r.commit(command)[0].Err; !errors.Is(err, want) {
		r.t.Fatalf("%T: got %v, want %v", command, err, want)
	}
}

// request returns a number that no earlier request had.
func (r *replica) request() uint64 { return uint64(len(r.log) + 1) }

func define(t tester, spec api.SequenceSpec) sequence.Definition {
	definition, err := sequence.Define(spec)
	must(t, err)
	return definition
}

func (r *replica) create(name string, spec api.SequenceSpec, period sequence.Period) fsm.Create {
	return fsm.Create{Name: name, Definition: define(r.t, spec), Period: period, Request: r.request()}
}

func (r *replica) reserve(name string, period sequence.Period, count int64) fsm.Reserve {
	reserve := fsm.Reserve{Name: name, Period: period, Demand: sequence.Demand{Least: count, Need: count}}
	if q := r.Sequence(name); q != nil {
		reserve.Generation = q.Generation
	}
	return reserve
}

// next reserves one number.
func (r *replica) next(name string, period sequence.Period) int64 {
	r.t.Helper()
	return r.do(r.reserve(name, period, 1)).Range.First
}

func (r *replica) createNamespace(name string, spec api.NamespaceSpec) fsm.CreateNamespace {
	definition, err := snowflake.Define(spec, api.Time(r.now))
	must(r.t, err)
	return fsm.CreateNamespace{Name: name, Definition: definition, Request: r.request()}
}

// keyed returns one record that has no data.
func keyed(key string) (contents fsm.Contents) {
	contents.Add(key, nil)
	return contents
}

func equal[T comparable](t tester, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
