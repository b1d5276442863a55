package client_test

import (
	"errors"
	"fmt"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/snowflake"
)

func createNamespace(t *testing.T, c *client.Client, spec client.NamespaceSpec) {
	t.Helper()
	_, _, err := c.CreateNamespace(t.Context(), "events", spec)
	noError(t, err)
}

func newGenerator(t *testing.T, c *client.Client, config client.GeneratorConfig) *client.Generator {
	t.Helper()
	g, err := c.Generator(t.Context(), "events", config)
	noError(t, err)
	return g
}

func mint(t *testing.T, g *client.Generator) int64 {
	t.Helper()
	id, err := g.Next(t.Context())
	noError(t, err)
	return id
}

func heldLeases(t *testing.T, c *client.Client) []client.Worker {
	t.Helper()
	return slices.DeleteFunc(collectAll(t, c.Workers(t.Context(), "events")), func(w client.Worker) bool { return w.Released })
}

func TestGeneratorMintsByItsNamespaceInEveryPreset(t *testing.T) {
	t.Parallel()
	c := connectTo(t, nodetest.Start(t, 1).URLs()...)
	for _, preset := range snowflake.Presets() {
		_, _, err := c.CreateNamespace(t.Context(), "in-"+preset, client.NamespaceSpec{Layout: preset, Workers: &client.WorkerRange{Min: 40, Max: 40}})
		noError(t, err)
		g, err := c.Generator(t.Context(), "in-"+preset, client.GeneratorConfig{})
		noError(t, err)
		got, err := c.Decode(t.Context(), "in-"+preset, mint(t, g))
		if err != nil || got.Datacenter*32+got.Worker != 40 || time.Since(got.Time).Abs() > time.Minute {
			t.Errorf("%s: %+v, %v", preset, got, err)
		}
	}
}

func TestClientsCloseHandsTheWorkerToTheNextHolder(t *testing.T) {
	t.Parallel()
	urls := nodetest.Start(t, 1).URLs()
	leaving, staying := connectTo(t, urls...), connectTo(t, urls...)
	createNamespace(t, staying, client.NamespaceSpec{Workers: &client.WorkerRange{Min: 7, Max: 7}})
	old := newGenerator(t, leaving, client.GeneratorConfig{Module: "billing"})
	successor := newGenerator(t, staying, client.GeneratorConfig{})
	last := mint(t, old)
	if held := heldLeases(t, staying); len(held) != 1 || held[0].Module != "billing" {
		t.Errorf("the leases are %+v", held)
	}
	if _, err := successor.Next(t.Context()); !errors.Is(err, client.ErrExhausted) {
		t.Errorf("with the only worker ID taken: %v", err)
	}

	noError(t, leaving.Close())
	if _, err := old.Next(t.Context()); !errors.Is(err, client.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	if first := mint(t, successor); first <= last {
		t.Errorf("%d follows %d", first, last)
	}
	noError(t, successor.Close())
	if held := heldLeases(t, staying); len(held) != 0 {
		t.Errorf("still held: %+v", held)
	}
}

func TestGeneratorMintsWhileTheClusterIsDown(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	c := connectTo(t, cluster.URLs()...)
	createNamespace(t, c, client.NamespaceSpec{})
	g := newGenerator(t, c, client.GeneratorConfig{})
	before := mint(t, g)
	cluster.Nodes[0].Stop()
	if ids, err := g.Append(t.Context(), nil, 10_000); err != nil || ids[0] <= before {
		t.Errorf("got %d IDs, %v", len(ids), err)
	}
	if err := g.Close(); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("a release that cannot arrive gives %v", err)
	}
}

func TestGeneratorRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	c := connectTo(t, nodetest.Start(t, 1).URLs()...)
	if _, err := c.Generator(t.Context(), "events", client.GeneratorConfig{}); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("an unknown namespace: %v", err)
	}
	createNamespace(t, c, client.NamespaceSpec{Layout: "js53"})
	if _, err := c.Generator(t.Context(), "events", client.GeneratorConfig{Workers: 65}); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("more workers than the layout has: %v", err)
	}
	if _, err := newGenerator(t, c, client.GeneratorConfig{TTL: 3 * time.Hour}).Next(t.Context()); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("a TTL above max_ttl: %v", err)
	}
}

func TestGeneratorPassesOnWhyAGrantIsHeldBack(t *testing.T) {
	t.Parallel()
	c := connectTo(t, nodetest.Start(t, 1).URLs()...)
	inAnHour := snowflake.Default().TickAt(time.Now().Add(time.Hour).UnixMilli()) << 22
	createNamespace(t, c, client.NamespaceSpec{Above: client.Int64(inAnHour)})
	g := newGenerator(t, c, client.GeneratorConfig{})
	// On a stalled machine the caller's own timeout can overtake the server's reason.
	nodetest.Eventually(t, func() error {
		if id, err := g.Next(t.Context()); !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "above") {
			return fmt.Errorf("got %d, %w", id, err)
		}
		return nil
	})
}

func TestGeneratorDropsItsLeaseWhenTheClusterIsReplaced(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[url.URL]
	replace := func(layout string, worker int64) {
		server := nodetest.Start(t, 1).Nodes[0].URL
		createNamespace(t, connectTo(t, server), client.NamespaceSpec{Layout: layout, Workers: &client.WorkerRange{Min: worker, Max: worker}})
		target, err := url.Parse(server)
		noError(t, err)
		current.Store(target)
	}
	replace("leaf", 2)
	front := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(current.Load()) }}
	c := connectTo(t, serveMock(t, front))
	g := newGenerator(t, c, client.GeneratorConfig{})
	last := mint(t, g)

	replace("leaf", 1)
	noError(t, c.Ready(t.Context()))
	if id := mint(t, g); id <= last || !slices.Equal(g.Workers(), []int64{1}) {
		t.Errorf("%d follows %d, with workers %v", id, last, g.Workers())
	}

	replace("cosid", 1)
	noError(t, c.Ready(t.Context()))
	if _, err := g.Next(t.Context()); !errors.Is(err, client.ErrConflict) {
		t.Errorf("with another layout: %v", err)
	}
}
