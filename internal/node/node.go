// Package node wires a node's parts together, and starts and stops them in order.
package node

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/httpapi"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
	"github.com/raftid/raftid/internal/metrics"
	"github.com/raftid/raftid/internal/resp"
	"github.com/raftid/raftid/store"
)

// farewellTimeout bounds each of the last steps that need a quorum, which may be gone.
const farewellTimeout = time.Second

// server is a front door, or the door for forwarded calls.
type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

// running is a node that has started.
type running struct {
	cluster *cluster.Node
	issuer  *issuer.Issuer
	doors   []server
	peer    server
	serving sync.WaitGroup
	// failed ends when a server stops before it is told to.
	failed context.Context
	fail   context.CancelCauseFunc
}

// Run serves until ctx ends or the node cannot go on, and then stops gracefully.
func Run(ctx context.Context, config Config) error {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	if err := config.check(); err != nil {
		return err
	}
	// The directory comes first: if it is locked, the ports are taken too, and say less.
	dir, state, err := open(config.DataDir, store.Options{Logger: config.Logger, BeforeWrite: config.Seams.BeforeWrite})
	if err != nil {
		return err
	}
	var ports listeners
	defer ports.close()
	r, err := start(&config, dir, state, &ports)
	if err != nil {
		return errors.Join(err, dir.Close())
	}
	config.Logger.Info("serving", "name", config.Name, "version", config.Version, "http", config.HTTP, "peer", config.advertised(), "redis", config.Redis)

	select {
	case <-ctx.Done():
	case <-r.failed.Done():
		err = context.Cause(r.failed)
	}
	if stuck := r.stop(); stuck != nil {
		return errors.Join(err, stuck)
	}
	dir.Disk.StopWaiting()
	if err != nil {
		_ = state.Close() // it may well be what failed
		return errors.Join(explainDamage(config.DataDir, err), dir.Close())
	}
	defer config.Logger.Info("stopped")
	return errors.Join(state.Close(), dir.Close())
}

func explainDamage(dataDir string, err error) error {
	if errors.Is(err, store.ErrDamaged) {
		return store.Explain(dataDir, err)
	}
	return err
}

func open(dataDir string, options store.Options) (*store.Dir, *fsm.FSM, error) {
	dir, err := store.Open(dataDir, options)
	if err != nil {
		return nil, nil, err
	}
	state, err := fsm.Open(dir)
	if err != nil {
		return nil, nil, errors.Join(store.Explain(dataDir, err), dir.Close())
	}
	return dir, state, nil
}

func start(config *Config, dir *store.Dir, state *fsm.FSM, ports *listeners) (*running, error) {
	if err := ports.open(config); err != nil {
		return nil, err
	}
	member, err := cluster.New(cluster.Config{
		Name: config.Name, Version: config.Version, Listener: ports.peer, Advertise: config.advertised(),
		Founders: config.Peers, Seeds: config.Join, Secrets: config.secrets(), Dir: dir, FSM: state, Logger: config.Logger,
		Wall: config.Seams.Wall, Dial: config.Seams.Dial, Forward: config.Seams.Forward, SnapshotEvery: config.Seams.SnapshotEvery,
	})
	if err != nil {
		return nil, store.Explain(config.DataDir, err)
	}
	r := &running{cluster: member, issuer: issuer.New(issuer.Config{
		Node: member, FSM: state, State: dir.State,
		Token: config.Token, AnonymousIssue: config.AnonymousIssue, RedisCreate: config.RedisCreate,
	})}
	if err := member.Start(r.issuer); err != nil {
		r.issuer.Close(member.Stopped())
		return nil, errors.Join(store.Explain(config.DataDir, err), member.Close())
	}
	r.failed, r.fail = context.WithCancelCause(member.Stopped())
	r.peer = r.serve(httpapi.NewPeer(r.issuer, config.Logger), member.Forwards())

	measures := metrics.New(r.issuer, config.Version)
	public := httpapi.New(httpapi.Config{Issuer: r.issuer, Metrics: measures, Logger: config.Logger, Version: config.Version})
	r.doors = append(r.doors, r.serve(public, ports.http))
	if ports.redis != nil {
		redis := resp.New(resp.Config{Issuer: r.issuer, Metrics: measures, Logger: config.Logger, Version: config.Version})
		r.doors = append(r.doors, r.serve(redis, ports.redis))
	}
	return r, nil
}

func (r *running) serve(s server, listener net.Listener) server {
	r.serving.Go(func() { r.fail(s.Serve(listener)) })
	return s
}

// stop hands leadership over while the doors are still open, so that no
// request fails, and keeps the node in Raft until it has nothing left to commit.
func (r *running) stop() error {
	within(api.MaxWait, r.cluster.Leave)
	within(api.MaxWait+farewellTimeout, func(ctx context.Context) {
		var closing sync.WaitGroup
		for _, door := range r.doors {
			closing.Go(func() { shutDown(ctx, door) })
		}
		closing.Wait()
	})
	within(farewellTimeout, r.issuer.Close)
	within(farewellTimeout, r.cluster.Resign)
	within(farewellTimeout/4, func(ctx context.Context) { shutDown(ctx, r.peer) })
	defer r.serving.Wait()
	return r.cluster.Close()
}

// shutDown cuts off what does not finish in time. A backup that is being
// downloaded would otherwise keep the state file from closing.
func shutDown(ctx context.Context, s server) {
	if err := s.Shutdown(ctx); err != nil {
		if closer, ok := s.(io.Closer); ok {
			_ = closer.Close() // its listener is closed already
		}
	}
}

func within(timeout time.Duration, step func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	step(ctx)
}
