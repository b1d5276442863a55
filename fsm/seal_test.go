package fsm_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

func TestASealedStateIssuesNothingUntilEverySequenceHasAFloor(t *testing.T) {
	r := newReplica(t)
	r.do(r.create("s", api.SequenceSpec{}, 0))
	held := r.do(r.reserve("s", 0, 10))
	must(t, r.Seal())
	r.crash()

	r.refuses(r.reserve("s", 0, 1), api.Sealed)
	r.refuses(r.create("lost", api.SequenceSpec{}, 0), api.Sealed)
	equal(t, "handed back", r.do(fsm.HandBack{Name: "s", Serial: held.Serial, Unused: held.Range}).Done, false)
	r.refuses(fsm.Unseal{}, api.Invalid)
	r.do(fsm.Raise{Name: "s", Mark: 70, Import: &fsm.Import{Definition: fsm.KeyDefinition}})
	r.do(fsm.Unseal{})
	equal(t, "next", r.next("s", 0), 71)

	onFirstUse := fsm.Create{Name: "lost", Definition: fsm.KeyDefinition, Draw: 1, Request: 5}
	r.refuses(onFirstUse, api.Sealed)
	r.refuses(fsm.SetKey{Name: "lost", MayCreate: true, Request: 6}, api.Sealed)
	r.do(fsm.Unseal{AllowCreate: true})
	r.do(onFirstUse)
}

func TestNoWindowIsGrantedAfterARestoreWhileOldOnesMayBeInUse(t *testing.T) {
	for _, attested := range []bool{false, true} {
		t.Run(fmt.Sprint("holders stopped: ", attested), func(t *testing.T) {
			r := withWorkers(t, 4)
			r.do(acquire("old", time.Hour))
			must(t, r.Seal())
			r.refuses(acquire("new", time.Minute), api.Sealed)
			r.do(fsm.Unseal{})
			r.refuses(fsm.Renew{Namespace: "n", Holder: fsm.HolderOf("old")}, api.LeaseLost)

			r.now += (59 * time.Minute).Milliseconds()
			r.refuses(acquire("new", time.Minute), api.Sealed)
			if attested {
				r.do(fsm.Unseal{HoldersStopped: true})
			} else {
				r.now += time.Minute.Milliseconds()
			}
			equal(t, "the window's start", r.do(acquire("new", time.Minute)).Lease.NotBefore, api.Time(r.now+1))
		})
	}
}

func TestAGaplessSequenceTakesLostRecordsBackAndNotesTheRest(t *testing.T) {
	r := newReplica(t)
	definition := r.do(r.create("g", api.SequenceSpec{Mode: api.Gapless}, 0)).Sequence.Definition
	add := func(key string, lost *fsm.LostRecord) fsm.Command {
		return fsm.AddRecords{Name: "g", Records: keyed(key), Lost: map[int]*fsm.LostRecord{0: lost}}
	}
	r.do(add("a", nil))
	r.refuses(add("b", &fsm.LostRecord{Counter: 2}), api.Invalid)
	must(t, r.Seal())

	r.refuses(add("b", nil), api.Sealed)
	r.do(add("b", &fsm.LostRecord{Counter: 2}))
	r.do(add("b", &fsm.LostRecord{Counter: 2}))
	r.refuses(add("x", &fsm.LostRecord{Counter: 2}), api.Conflict)
	r.refuses(add("b", &fsm.LostRecord{Counter: 3}), api.Conflict)
	r.do(add("e", &fsm.LostRecord{Counter: 5}))
	r.do(fsm.Raise{Name: "g", Mark: 8, Import: &fsm.Import{Definition: definition}})
	r.do(fsm.Unseal{})
	r.do(add("i", nil))

	q := r.Sequence("g")
	equal(t, "gaps", fmt.Sprint(q.Gaps), fmt.Sprint([]sequence.Range{{First: 3, Step: 1, Count: 2}, {First: 6, Step: 1, Count: 3}}))
	var listed string
	must(t, r.Records(q.Life, fsm.RecordSpan{To: fsm.EndOfRecords}, func(record fsm.Record) bool {
		listed += fmt.Sprint(record.Key, record.Counter, " ")
		return true
	}))
	equal(t, "records", listed, "a1 b2 e5 i9 ")
}

func TestAFloorForAPeriodThatIsOverIsNoFloorForToday(t *testing.T) {
	r := newReplica(t)
	definition := r.do(r.create("known", daily, 20270101)).Sequence.Definition
	must(t, r.Seal())
	for _, name := range []string{"known", "lost"} {
		r.do(fsm.Raise{Name: name, Period: 20270101, Mark: 900, Import: &fsm.Import{Definition: definition, Past: true}})
		r.refuses(fsm.Unseal{}, api.Invalid)
		r.do(fsm.Raise{Name: name, Period: 20270102, Mark: 40, Import: &fsm.Import{Definition: definition}})
	}
	r.do(fsm.Unseal{})
	equal(t, "today's next", r.next("lost", 20270102), 41)
}
