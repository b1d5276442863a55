package client_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/backup"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func collectAll[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		noError(t, err)
		all = append(all, item)
	}
	return all
}

func createSequence(t *testing.T, c *client.Client, name string, spec client.SequenceSpec) *client.Sequence {
	t.Helper()
	_, created, err := c.Sequence(name).Create(t.Context(), spec)
	if !created || err != nil {
		t.Fatalf("create %s: %v, %v", name, created, err)
	}
	return c.Sequence(name)
}

func TestDrawsAndRecordsSurviveTheLossOfTheirNode(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	leader := cluster.Leader()
	c := connectTo(t, append([]string{leader.URL}, cluster.URLs()...)...)
	ordered := createSequence(t, c, "ordered", client.SequenceSpec{})
	cached := createSequence(t, c, "cached", client.SequenceSpec{Mode: client.Cached})
	gapless := createSequence(t, c, "gapless", client.SequenceSpec{Mode: client.Gapless})

	stopped := make(chan struct{})
	var group sync.WaitGroup
	// repeat calls f while the node stops, and then some more.
	repeat := func(f func() error) {
		group.Go(func() {
			for more := 20; more > 0; {
				if err := f(); err != nil {
					t.Error(err)
					return
				}
				select {
				case <-stopped:
					more--
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	var orderedIDs, cachedIDs, recordIDs []int64
	repeat(func() error {
		id, err := ordered.Next(t.Context())
		orderedIDs = append(orderedIDs, id)
		return err
	})
	repeat(func() error {
		ids, err := cached.Batch(t.Context(), 300)
		cachedIDs = append(cachedIDs, ids...)
		return err
	})
	repeat(func() error {
		record, err := gapless.AddRecord(t.Context(), "", nil)
		id, _ := strconv.ParseInt(record.ID, 10, 64)
		recordIDs = append(recordIDs, id)
		return err
	})
	leader.Stop()
	close(stopped)
	group.Wait()

	slices.Sort(cachedIDs)
	for name, ids := range map[string][]int64{"ordered": orderedIDs, "cached": cachedIDs} {
		if count := len(ids); !slices.IsSorted(ids) || len(slices.Compact(ids)) != count {
			t.Errorf("the %s numbers repeat or fall", name)
		}
	}
	wantOneTo(t, len(collectAll(t, gapless.Records(t.Context(), client.RecordQuery{}))), recordIDs)
}

func TestEveryRouteOnARealNode(t *testing.T) {
	t.Parallel()
	const admin = "an admin token that is long enough for a node"
	servers := nodetest.Start(t, 1, func(config *node.Config) { config.Token = admin }).URLs()
	c, ctx := connectWith(t, client.Config{Servers: servers, Token: admin, Timeout: time.Minute}), t.Context()

	t.Run("the end of a sequence", func(t *testing.T) {
		for _, mode := range bufferedModes {
			s := createSequence(t, c, "short-"+string(mode), client.SequenceSpec{Mode: mode, Max: new(client.Int64(3000))})
			wantOneTo(t, 3000, drawAll(t, s, 100, 3001))
		}
	})

	t.Run("stripes and first use", func(t *testing.T) {
		s := createSequence(t, c, "..", client.SequenceSpec{Start: new(client.Int64(2)), Increment: new(client.Int64(10))})
		if got, err := s.Range(ctx, 3); got != (client.Range{First: 2, Last: 22, Increment: 10}) {
			t.Error(got, err)
		}
		_, err := s.Advance(ctx, 100)
		noError(t, err)
		if got, err := s.Batch(ctx, 2); !slices.Equal(got, []int64{102, 112}) {
			t.Error(got, err)
		}
		noError(t, s.Delete(ctx, false))
		if _, err := s.Next(ctx); !errors.Is(err, client.ErrNotFound) {
			t.Error(err)
		}
		if id, err := c.SequenceFrom("new", 0).Next(ctx); id != 0 || err != nil {
			t.Error(id, err)
		}
	})

	t.Run("formats", func(t *testing.T) {
		s := createSequence(t, c, "formatted", client.SequenceSpec{Format: "A-{seq:3}"})
		if id, err := s.Next(ctx); err == nil {
			t.Errorf("Next gave %d", id)
		}
		if id, err := s.NextText(ctx); id != "A-001" {
			t.Error(id, err)
		}
	})

	t.Run("listings of several pages", func(t *testing.T) {
		floors := make([]client.Floor, 1100)
		for i := range floors {
			floors[i] = client.Floor{Name: fmt.Sprintf("many-%04d", i), Mark: new(client.Int64(5))}
		}
		_, err := c.Import(ctx, client.ImportRequest{Floors: floors})
		noError(t, err)
		listing := c.Sequences(ctx, "many-")
		if once, again, exported := collectAll(t, listing), collectAll(t, listing), collectAll(t, c.Export(ctx)); len(once) != 1100 || len(again) != 1100 || len(exported) < 1100 {
			t.Error(len(once), len(again), len(exported))
		}

		s := createSequence(t, c, "records", client.SequenceSpec{Mode: client.Gapless})
		for range 2 {
			_, err := s.AddRecords(ctx, make([]client.Record, 600))
			noError(t, err)
		}
		if got := collectAll(t, s.Records(ctx, client.RecordQuery{Descending: true, Limit: 1050})); len(got) != 1050 || got[1049].ID != "151" {
			t.Errorf("%d records", len(got))
		}
	})

	t.Run("leases", func(t *testing.T) {
		_, _, err := c.CreateNamespace(ctx, "ns", client.NamespaceSpec{Layout: "twitter"})
		noError(t, err)
		lease, err := c.Acquire(ctx, "ns", client.LeaseRequest{Module: "m"})
		noError(t, err)
		_, err = c.Renew(ctx, "ns", lease.Worker, client.RenewRequest{Token: lease.Token})
		noError(t, err)
		if workers := collectAll(t, c.Workers(ctx, "ns")); len(workers) != 1 || workers[0].Module != "m" {
			t.Error(workers)
		}
		noError(t, c.Release(ctx, "ns", lease.Worker, client.ReleaseRequest{Token: lease.Token}))
		if _, err := c.Renew(ctx, "ns", lease.Worker, client.RenewRequest{Token: lease.Token}); !errors.Is(err, client.ErrLeaseLost) {
			t.Error(err)
		}
	})

	t.Run("tokens", func(t *testing.T) {
		token, err := c.CreateToken(ctx, client.TokenSpec{Name: "viewer", Scope: client.ScopeRead})
		noError(t, err)
		viewer := connectWith(t, client.Config{Servers: servers, Token: token.Secret})
		if _, err := viewer.Snowflakes(ctx, client.DefaultNamespace, 1); !errors.Is(err, client.ErrForbidden) {
			t.Error(err)
		}
		_, err = c.RevokeToken(ctx, "viewer")
		noError(t, err)
		if _, err := viewer.Cluster(ctx); !errors.Is(err, client.ErrUnauthorized) {
			t.Error(err)
		}
	})

	t.Run("documents", func(t *testing.T) {
		noError(t, c.Alive(ctx))
		file, _, err := c.Backup(ctx)
		noError(t, err)
		noError(t, errors.Join(backup.Extract(io.Discard, file), file.Close()))
		if text, err := c.Metrics(ctx); len(text) == 0 {
			t.Error(err)
		}
		if text, err := c.OpenAPI(ctx); len(text) == 0 {
			t.Error(err)
		}
	})
}
