package cluster_test

import (
	"sync"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/node/nodetest"
)

// The first message that a restarted node gets is the one that it missed first.
func TestANodeThatWasAwayIsNotReadyUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	leader, away := c.Leader(), c.Follower()
	away.Stop()
	numbers := leader.Client().SequenceFrom("s", 1)
	_, err := numbers.Next(t.Context())
	must(t, err)
	for i := range int64(200) {
		_, err := numbers.Advance(t.Context(), 100+i)
		must(t, err)
	}
	time.Sleep(300 * time.Millisecond) // for the leader to try that message again

	reached, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(reached); <-release })
	away.Config.Seams.BeforeWrite = func(step string) error {
		if step == "log" {
			hold()
		}
		return nil
	}
	away.Start()
	<-reached
	if away.Ready() == nil {
		t.Error("it is ready before it has stored any of the entries that it missed")
	}
	close(release)
	c.WaitReady()
}
