package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/snowflake"
)

// GeneratorConfig describes a Generator. Every field is optional.
type GeneratorConfig struct {
	// Module and Host label the leases in listings. They default to the
	// program's name and the host's.
	Module, Host string
	// TTL is the length of a lease. The Generator rides out an outage of two
	// thirds of it, and a crash ties up its worker IDs for at most that long.
	// The default is ten minutes, or the namespace's max_ttl if that is less.
	TTL time.Duration
	// Workers is how many worker IDs to hold, 1 by default. Each adds the
	// layout's ceiling to the rate: 4,096 IDs a millisecond in most layouts.
	Workers int
	// Logger, if set, hears of failures that no caller sees, such as a renewal's.
	Logger *slog.Logger
}

// Generator mints snowflakes in-process, under worker IDs that it leases at
// first use and renews in the background. It is safe for concurrent use, and
// a program needs only one for each namespace.
type Generator struct {
	minter *snowflake.Generator
	leaser *generatorLeaser
}

// Generator fetches a namespace's layout and returns a Generator for it. Its
// leases are released when it or the Client is closed.
func (c *Client) Generator(ctx context.Context, namespace string, config GeneratorConfig) (*Generator, error) {
	layout, err := c.Layout(ctx, namespace)
	if err != nil {
		return nil, err
	}
	leaser := &generatorLeaser{namespaceLeaser: namespaceLeaser{c, namespace}, layout: layout}
	host, _ := os.Hostname() // only a label
	minting := snowflake.Config{
		Layout: layout,
		Leaser: leaser,
		Request: LeaseRequest{
			Module: cmp.Or(config.Module, filepath.Base(os.Args[0])),
			Host:   cmp.Or(config.Host, host),
			TTL:    Duration(config.TTL),
		},
		Workers: config.Workers,
		Logger:  config.Logger,
	}
	if err := minting.Check(); err != nil {
		return nil, err
	}
	g := &Generator{minter: snowflake.NewGenerator(minting), leaser: leaser}
	if err := c.attach(g); err != nil {
		return nil, err
	}
	return g, nil
}

// Next returns an ID above all that the Generator returned before the call.
// It calls the cluster only when it has no lease, and then waits up to five
// seconds. After a failure the next call tries again.
func (g *Generator) Next(ctx context.Context) (int64, error) {
	id, err := g.minter.Next(ctx)
	if err != nil {
		return 0, ownClosed(err)
	}
	return id, nil
}

// Append adds count rising IDs to dst, or none if it fails.
func (g *Generator) Append(ctx context.Context, dst []int64, count int) ([]int64, error) {
	ids, err := g.minter.Append(ctx, dst, count)
	return ids, ownClosed(err)
}

// Layout returns the namespace's layout, which decodes IDs without the cluster.
func (g *Generator) Layout() snowflake.Layout { return g.leaser.layout }

// Workers returns the worker IDs that the Generator holds now.
func (g *Generator) Workers() []int64 { return g.minter.Workers() }

// Close stops minting and frees the worker IDs. An error means only that a
// lease could not be released, and will run out instead.
func (g *Generator) Close() error {
	g.leaser.client.detach(g)
	ctx, cancel := context.WithTimeout(context.Background(), api.MaxWait)
	defer cancel()
	return g.shutDown(ctx)
}

func (g *Generator) shutDown(ctx context.Context) error { return g.minter.Close(ctx) }

func (g *Generator) clusterChanged() {
	g.leaser.layoutInDoubt.Store(true)
	g.minter.Abandon()
}

// ownClosed lets callers test for one ErrClosed, whatever they draw from.
func ownClosed(err error) error {
	if errors.Is(err, snowflake.ErrClosed) {
		return ErrClosed
	}
	return err
}

// Layout returns a namespace's layout.
func (c *Client) Layout(ctx context.Context, namespace string) (snowflake.Layout, error) {
	info, err := c.Namespace(ctx, namespace)
	if err != nil {
		return snowflake.Layout{}, err
	}
	// The fields say it all, and a newer server may have presets that we lack.
	info.Layout = ""
	return snowflake.LayoutOf(info.NamespaceSpec)
}

// Leaser returns Acquire, Renew and Release for one namespace.
func (c *Client) Leaser(namespace string) snowflake.Leaser { return namespaceLeaser{c, namespace} }

type namespaceLeaser struct {
	client    *Client
	namespace string
}

func (l namespaceLeaser) Acquire(ctx context.Context, request LeaseRequest) (Lease, error) {
	return l.client.Acquire(ctx, l.namespace, request)
}

func (l namespaceLeaser) Renew(ctx context.Context, worker int64, request RenewRequest) (Lease, error) {
	return l.client.Renew(ctx, l.namespace, worker, request)
}

func (l namespaceLeaser) Release(ctx context.Context, worker int64, request ReleaseRequest) error {
	return l.client.Release(ctx, l.namespace, worker, request)
}

// generatorLeaser takes leases only while the namespace has the layout that
// the Generator mints by. Another cluster may give the name another one.
type generatorLeaser struct {
	namespaceLeaser
	layout        snowflake.Layout
	layoutInDoubt atomic.Bool
}

func (l *generatorLeaser) Acquire(ctx context.Context, request LeaseRequest) (Lease, error) {
	if l.layoutInDoubt.Swap(false) {
		layout, err := l.client.Layout(ctx, l.namespace)
		if err == nil && layout != l.layout {
			err = api.Errorf(api.Conflict, "the cluster was replaced, and snowflake namespace %q now has another layout; make a new generator", l.namespace)
		}
		if err != nil {
			l.layoutInDoubt.Store(true)
			return Lease{}, err
		}
	}
	return l.namespaceLeaser.Acquire(ctx, request)
}
