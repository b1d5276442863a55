package cluster

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/store"
)

func TestANewLeaderOutwaitsItsPredecessorsLease(t *testing.T) {
	const whole, election = servingLease + driftMargin, 100 * time.Millisecond
	handover, lease := fsm.Entry{Term: 1, Commands: []fsm.Command{fsm.Handover{}}}, fsm.Entry{Term: 1}
	for name, c := range map[string]struct {
		received []fsm.Entry
		silence  time.Duration
		want     time.Duration
	}{
		"a lease entry":                 {[]fsm.Entry{lease}, election, whole - election},
		"a lease entry long ago":        {[]fsm.Entry{lease}, time.Minute, 0},
		"a release":                     {[]fsm.Entry{lease, handover}, election, 0},
		"a lease entry after a release": {[]fsm.Entry{handover, lease}, election, whole - election},
		"nothing since the start":       {nil, election, whole - election},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir, err := store.Open(t.TempDir(), store.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer dir.Close()
			state, err := fsm.Open(dir)
			if err != nil {
				t.Fatal(err)
			}
			for i, entry := range c.received {
				time.Sleep(time.Second)
				data, err := entry.Encode()
				log := &raft.Log{Index: uint64(i + 1), Term: 1, Data: data}
				if err := errors.Join(err, dir.Log.StoreLog(log)); err != nil {
					t.Fatal(err)
				}
				state.Apply(log)
			}
			time.Sleep(c.silence)
			// The new term's own first entry does not restart the wait.
			if err := dir.Log.StoreLog(&raft.Log{Index: uint64(len(c.received) + 1), Term: 2, Type: raft.LogNoop}); err != nil {
				t.Fatal(err)
			}
			term := &Term{node: &Node{config: Config{Dir: dir, FSM: state}}, number: 2, ctx: t.Context()}
			began := time.Now()
			if err := term.outwaitPredecessor(); err != nil || time.Since(began) != c.want {
				t.Errorf("after %s: waited %s, want %s (%v)", name, time.Since(began), c.want, err)
			}
		})
	}
}
