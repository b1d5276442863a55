package cluster_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/node/nodetest"
)

// The first message that a restarted node gets is the one that it missed first.
func TestANodeThatWasAwayIsNotReadyUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	away := c.Follower()
	away.Stop()
	leader := c.Leader()
	numbers := leader.Client().SequenceFrom("s", 1)
	_, err := numbers.Next(t.Context())
	must(t, err)
	for i := range int64(200) {
		_, err := numbers.Advance(t.Context(), 100+i)
		must(t, err)
	}
	time.Sleep(300 * time.Millisecond) // for the leader to try that message again

	var writing atomic.Bool
	release := make(chan struct{})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	away.Config.Seams.BeforeWrite = func(step string) error {
		if step == "log" {
			writing.Store(true)
			<-release
		}
		return nil
	}
	away.Start()
	nodetest.Eventually(t, func() error {
		if !writing.Load() {
			return errors.New("no entry has arrived")
		}
		if err := away.Ready(); err != nil && !strings.Contains(err.Error(), "catching up") {
			return err
		}
		return nil
	})
	if away.Ready() == nil {
		t.Error("it is ready before it has stored any of the entries that it missed")
	}
	letGo()
	c.WaitReady()
}
