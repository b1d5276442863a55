package fsm_test

import (
	"errors"
	"math"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

var daily = api.SequenceSpec{Start: new(api.Int64(500)), Format: "{yyyy}{mm}{dd}-{seq}", Reset: "daily", Timezone: "UTC"}

func TestOnlyTheNewestReservationOfAnEntryCanBeHandedBack(t *testing.T) {
	r := newReplica(t)
	r.do(r.create("s", api.SequenceSpec{}, 0))
	both := r.commit(r.reserve("s", 0, 10), r.reserve("s", 0, 10))
	equal(t, "the older", r.do(fsm.HandBack{Name: "s", Serial: both[0].Serial, Unused: both[0].Range}).Done, false)
	equal(t, "the newer", r.do(fsm.HandBack{Name: "s", Serial: both[1].Serial, Unused: both[1].Range}).Done, true)
	equal(t, "the older, once it ends at the mark", r.do(fsm.HandBack{Name: "s", Serial: both[0].Serial, Unused: both[0].Range}).Done, false)
	equal(t, "next", r.next("s", 0), 11)
}

func TestAChangeThatMovesNoMarkStillVoidsTheReservation(t *testing.T) {
	for name, change := range map[string][]fsm.Command{
		"advance": {fsm.Raise{Name: "s", Mark: 50}},
		"import":  {fsm.Raise{Name: "s", Mark: 50, Import: &fsm.Import{Definition: fsm.KeyDefinition}}},
		"delete":  {fsm.Delete{Name: "s", Request: 98}, fsm.Create{Name: "s", Definition: fsm.KeyDefinition, Request: 99}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplica(t)
			r.do(r.create("s", api.SequenceSpec{}, 0))
			again := r.reserve("s", 0, 100)
			held := r.do(again)
			for _, command := range change {
				r.do(command)
			}
			equal(t, "handed back", r.do(fsm.HandBack{Name: "s", Serial: held.Serial, Unused: held.Range}).Done, false)
			r.refuses(again, fsm.ErrStale)
			equal(t, "next", r.next("s", 0), 101)
		})
	}
}

func TestADeletedSequenceComesBackOnlyAsItWasAndContinues(t *testing.T) {
	r := newReplica(t)
	spec := api.SequenceSpec{Start: new(api.Int64(7))}
	r.do(r.create("s", spec, 0))
	r.next("s", 0)
	r.do(fsm.Delete{Name: "s", Request: r.request()})
	r.crash()
	r.refuses(r.create("s", api.SequenceSpec{}, 0), api.Conflict)
	r.refuses(fsm.Create{Name: "s", Definition: fsm.KeyDefinition, Draw: 1, Request: r.request()}, api.Conflict)
	r.refuses(fsm.SetKey{Name: "s", IfMissing: true, MayCreate: true, MayAdvance: true, Request: r.request()}, api.Conflict)

	onFirstUse := r.create("s", spec, 0)
	onFirstUse.Draw = 1
	equal(t, "numbers drawn on the way", r.do(onFirstUse).Sequence.First.Count, 0)
	equal(t, "next", r.next("s", 0), 8)
}

func TestNumbersNeverWrap(t *testing.T) {
	r := newReplica(t)
	r.do(r.create("s", api.SequenceSpec{Start: new(api.Int64(math.MaxInt64 - 2))}, 0))
	r.refuses(r.reserve("s", 0, 4), api.Exhausted)
	equal(t, "last", r.do(r.reserve("s", 0, 3)).Range.Last(), math.MaxInt64)
	r.refuses(r.reserve("s", 0, 1), api.Exhausted)
}

func TestAPeriodNeverGoesBack(t *testing.T) {
	r := newReplica(t)
	r.do(r.create("s", daily, 20270101))
	yesterday := r.do(r.reserve("s", 20270101, 10))
	equal(t, "the first period's first", yesterday.Range.First, 500)
	equal(t, "the next period's first", r.next("s", 20270102), 1)
	equal(t, "from a proposer that is behind", r.do(r.reserve("s", 20270101, 1)).Range, sequence.Range{First: 2, Step: 1, Count: 1, Period: 20270102})
	equal(t, "handed back", r.do(fsm.HandBack{Name: "s", Serial: yesterday.Serial, Unused: yesterday.Range}).Done, false)

	r.do(fsm.Raise{Name: "s", Period: 20270101, Mark: 900})
	equal(t, "after a floor for a past period", r.next("s", 20270102), 3)
	r.do(fsm.Raise{Name: "s", Period: 20270101, Mark: 900, Current: true})
	equal(t, "after an advance from a proposer that is behind", r.next("s", 20270102), 901)
}

func TestARetryOfTheCreatingDrawGetsTheSameNumbers(t *testing.T) {
	r := newReplica(t)
	first := fsm.Create{Name: "k", Definition: fsm.KeyDefinition, Draw: 1, Redis: true, Request: 41}
	r.do(first)
	equal(t, "someone else's number", r.next("k", 0), 2)
	r.crash()
	retry := r.do(first)
	equal(t, "recognised", retry.Done, true)
	equal(t, "the retry's number", retry.Sequence.First.First, 1)
	first.Request = 43
	equal(t, "another request recognised", r.do(first).Done, false)
}

func TestOnlyRedisKeysExpireAndTheirBuffersDieWithThem(t *testing.T) {
	r := newReplica(t)
	inASecond := &fsm.Expiry{Millis: 1000}
	r.refuses(fsm.SetExpiry{Name: "s", Expiry: inASecond, Life: r.do(r.create("s", api.SequenceSpec{}, 0)).Sequence.Life}, api.Conflict)

	create := fsm.Create{Name: "k", Definition: fsm.KeyDefinition, Draw: 1, Redis: true, Request: 1}
	expire := fsm.SetExpiry{Name: "k", Expiry: inASecond, Life: r.do(create).Sequence.Life}
	r.do(expire)
	oldLife := r.reserve("k", 0, 5)
	r.now += 999
	r.do(fsm.Expire{})
	r.do(oldLife)
	r.now++
	equal(t, "due", r.ExpiryDue(r.now), true)
	r.do(fsm.Expire{})
	must(t, r.Flush())
	r.crash()
	equal(t, "the key", r.Sequence("k"), nil)

	create.Request = 2
	equal(t, "the new life's first", r.do(create).Sequence.First.First, 1)
	r.refuses(oldLife, fsm.ErrStale)
	equal(t, "a late expiry of the old life", r.do(expire).Done, false)
}

func TestRecordKeysSpanPeriodsAndOutliveDeletion(t *testing.T) {
	r := newReplica(t)
	spec := daily
	spec.Mode = api.Gapless
	r.do(r.create("g", spec, 20270101))
	add := func(period sequence.Period, key string) fsm.Stamp {
		return r.do(fsm.AddRecords{Name: "g", Period: period, Day: sequence.Day(period), Records: keyed(key)}).Stamps[0]
	}
	add(20270101, "a")
	must(t, r.Flush())
	equal(t, "a new key after midnight", add(20270102, "b").Position, fsm.Position{Period: 20270102, Counter: 1})
	equal(t, "the day of a proposer that is behind", add(20270101, "c").Day, 20270102)

	r.refuses(fsm.Delete{Name: "g", Request: r.request()}, api.Conflict)
	r.do(fsm.Delete{Name: "g", Force: true, Request: r.request()})
	r.do(r.create("g", spec, 20270103))
	equal(t, "the old key", add(20270103, "a").Position, fsm.Position{Period: 20270101, Counter: 500})
	r.refuses(fsm.Raise{Name: "g", Period: 20270103, Mark: 9}, api.Conflict)
}

func TestAHandoverCountsOnlyWhileNothingFollowsIt(t *testing.T) {
	r := newReplica(t)
	r.do(fsm.Handover{})
	must(t, r.Flush())
	r.crash()
	equal(t, "after a handover", r.Meta().HandedOver, true)
	r.commit()
	equal(t, "after a lease entry", r.Meta().HandedOver, false)
	r.commit(fsm.Handover{}, fsm.Expire{})
	equal(t, "with a command after it", r.Meta().HandedOver, false)
}

func TestAnEntryMeantForAnotherTermDoesNothing(t *testing.T) {
	r := newReplica(t)
	err, _ := r.append(fsm.Entry{Term: 7, Now: r.now, Commands: []fsm.Command{r.create("s", api.SequenceSpec{}, 0), fsm.Handover{}}}).(error)
	equal(t, "refused", errors.Is(err, fsm.ErrWrongTerm), true)
	equal(t, "the sequence", r.Sequence("s"), nil)
	equal(t, "handed over", r.Meta().HandedOver, false)
}

func TestAnEntryFromANewerVersionStopsTheFSM(t *testing.T) {
	for name, data := range map[string][]byte{
		"version": {2, 0xa0},
		"field":   {1, 0xa2, 0x01, 0x01, 0x09, 0x01},
		"command": {1, 0xa2, 0x01, 0x01, 0x03, 0x81, 0xd9, 0xff, 0x00, 0xa0},
	} {
		t.Run(name, func(t *testing.T) {
			r := openReplica(t, t.TempDir())
			defer func() { must(t, r.dir.Close()) }()
			r.log = append(r.log, &raft.Log{Index: 1, Term: 1, Data: data})
			r.replay(r.log)
			equal(t, "failed", r.Failed().Err() != nil, true)
			r.append(fsm.Entry{Term: 1, Now: r.now, Commands: []fsm.Command{r.create("s", api.SequenceSpec{}, 0)}})
			equal(t, "applied", r.Applied(), 0)
		})
	}
}

func TestWithoutATimeOnlyCommandsThatNeedOneAreRefused(t *testing.T) {
	r := newReplica(t)
	r.do(r.create("s", api.SequenceSpec{}, 0))
	r.do(r.createNamespace("n", api.NamespaceSpec{}))
	r.now = 0
	equal(t, "next", r.next("s", 0), 1)
	r.refuses(fsm.Acquire{Namespace: "n"}, fsm.ErrNoTime)
	r.refuses(fsm.Expire{}, fsm.ErrNoTime)
}

func TestAKeyThatWasMadePermanentDoesNotExpire(t *testing.T) {
	r := newReplica(t)
	soon := &fsm.Expiry{Millis: 1000}
	for _, name := range []string{"recreated", "imported"} {
		r.do(fsm.SetKey{Name: name, Value: 5, Expiry: soon, MayCreate: true, Request: r.request()})
	}
	r.do(fsm.Delete{Name: "recreated", Request: r.request()})
	life := r.do(r.create("recreated", api.SequenceSpec{}, 0)).Sequence.Life
	r.refuses(fsm.SetExpiry{Name: "recreated", Expiry: soon, Life: life}, api.Conflict)
	r.do(fsm.Raise{Name: "imported", Mark: 5, Import: &fsm.Import{Definition: fsm.KeyDefinition, Redis: true}})

	r.now += 5000
	r.do(fsm.Expire{})
	equal(t, "recreated", r.next("recreated", 0), 6)
	equal(t, "imported", r.next("imported", 0), 6)
}
