package issuer_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestAFloorForAPeriodThatItsSequenceHasLeftCancelsNoSkip(t *testing.T) {
	t.Parallel()
	clockAt := func(day int) func() time.Time {
		began := time.Now()
		return func() time.Time {
			return time.Date(2030, time.March, day, 12, 0, 0, 0, time.UTC).Add(time.Since(began))
		}
	}
	c, ctx := nodetest.Start(t, 1, func(config *node.Config) { config.Seams.Wall = clockAt(2) }), t.Context()
	n := c.Nodes[0]
	daily := n.Client().Sequence("daily")
	_, _, err := daily.Create(ctx, client.SequenceSpec{Format: "{yyyy}{mm}{dd}-{seq}", Reset: "daily", Timezone: "UTC"})
	must(t, err)
	_, err = daily.Texts(ctx, 1)
	must(t, err)
	n.Stop()
	var backup bytes.Buffer
	must(t, node.BackupOffline(n.Config.DataDir, &backup))

	// A restored node has only its own clock, and this one's is a day behind.
	n.Config.DataDir, n.Config.Seams.Wall = filepath.Join(n.Config.DataDir, "restored"), clockAt(1)
	must(t, node.Restore(n.Config.DataDir, &backup))
	n.Start()
	c.WaitReady()
	_, err = n.Client().Import(ctx, client.ImportRequest{Floors: []api.Floor{{Name: "daily", Period: "2030-03-01", Mark: new(api.Int64(500))}}})
	must(t, err)
	if _, err := n.Client().Unseal(ctx, client.UnsealRequest{}); !errors.Is(err, api.Invalid) {
		t.Errorf("with no floor for the day that it issues in, unsealing gave %v", err)
	}
	_, err = n.Client().Import(ctx, client.ImportRequest{Floors: []api.Floor{{Name: "daily", Period: "2030-03-02", Mark: new(api.Int64(700))}}})
	must(t, err)
	_, err = n.Client().Unseal(ctx, client.UnsealRequest{})
	must(t, err)
	if got, err := n.Client().Sequence("daily").Texts(ctx, 1); err != nil || got[0] != "20300302-701" {
		t.Errorf("after a floor for that day it issued %q (%v)", got, err)
	}
}
