package node

import (
	"errors"
	"fmt"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/store"
)

// StateDigests returns a hash of each stopped node's state, which is equal on
// replicas that agree. Followers learn of a commit with the next entry, so they
// seldom stop where the leader does. Each first applies what the furthest has.
func StateDigests(dataDirs []string) (digests []string, err error) {
	var states []*fsm.FSM
	var furthest *store.Log
	var last uint64
	for _, dataDir := range dataDirs {
		dir, state, openErr := openStopped(dataDir)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, dir.Close()) }()
		if states = append(states, state); state.Applied() >= last {
			furthest, last = dir.Log, state.Applied()
		}
	}
	for i, state := range states {
		if err := replay(state, furthest, last); err != nil {
			return nil, err
		}
		applied, digest, err := state.Digest()
		if err != nil {
			return nil, err
		}
		if applied != last {
			return nil, fmt.Errorf("%s cannot be brought from entry %d to %d", dataDirs[i], applied, last)
		}
		digests = append(digests, digest)
	}
	return digests, nil
}
