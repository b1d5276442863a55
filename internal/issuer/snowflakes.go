package issuer

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/snowflake"
)

// mintPatience is time enough to get a lease and mint the largest batch. No
// front door notices a caller hanging up, so without it calls that outrun the
// layout would pile up, and go on minting for nobody.
const mintPatience = 10 * time.Second

// noWaiting is a context that has ended.
var noWaiting = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// generators has the node's own generator for each namespace that it has minted in.
type generators struct {
	mu     sync.RWMutex
	byName map[string]*snowflake.Generator
}

func (g *generators) get(name string) *snowflake.Generator {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.byName[name]
}

func (g *generators) open(name string, config snowflake.Config) *snowflake.Generator {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byName == nil {
		g.byName = map[string]*snowflake.Generator{}
	}
	if g.byName[name] == nil {
		g.byName[name] = snowflake.NewGenerator(config)
	}
	return g.byName[name]
}

func (g *generators) close(ctx context.Context) {
	g.mu.Lock()
	open := g.byName
	g.byName = nil
	g.mu.Unlock()
	var closing sync.WaitGroup
	for _, generator := range open {
		closing.Go(func() { _ = generator.Close(ctx) }) // a lease that is not released runs out
	}
	closing.Wait()
}

// Snowflakes appends count IDs to dst.
func (s *Issuer) Snowflakes(ctx context.Context, c auth.Caller, name string, count int64, dst []int64) ([]int64, error) {
	if err := c.Check(auth.Draw, name); err != nil {
		return dst, err
	}
	if err := api.CheckCount(count, api.MaxCount); err != nil {
		return dst, err
	}
	generator, err := s.generator(ctx, name)
	if err != nil {
		return dst, err
	}
	ids, err := mint(ctx, generator, dst, int(count))
	if err != nil {
		return dst, cluster.Unavailable(err)
	}
	s.counters.snowflakes.Add(uint64(count))
	return ids, nil
}

// mint is Append with a bound on its wait. One ID that needs no wait costs no timer.
func mint(ctx context.Context, generator *snowflake.Generator, dst []int64, count int) ([]int64, error) {
	if count == 1 {
		if id, err := generator.Next(noWaiting); !errors.Is(err, context.Canceled) {
			return append(dst, id), err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, mintPatience)
	defer cancel()
	ids, err := generator.Append(ctx, dst, count)
	if errors.Is(err, context.DeadlineExceeded) {
		err = api.Errorf(api.Unavailable, "this node is asked for snowflakes faster than their layout lets it mint them; "+
			"ask for fewer, or spread the calls over the nodes")
	}
	return ids, err
}

func (s *Issuer) generator(ctx context.Context, name string) (*snowflake.Generator, error) {
	if generator := s.generators.get(name); generator != nil {
		return generator, nil
	}
	if err := api.CheckName("namespace", name); err != nil {
		return nil, err
	}
	name = strings.Clone(name)
	layout, err := s.layout(ctx, name)
	if err != nil {
		return nil, err
	}
	request := api.LeaseRequest{Module: "raftid", Host: s.node.Name()}
	return s.generators.open(name, snowflake.Config{Layout: layout, Leaser: leaser{s, name}, Request: request}), nil
}

// leaseAhead takes the node's worker ID in the default namespace before anyone
// asks, so that it can mint even if the quorum is lost first.
func (s *Issuer) leaseAhead() {
	for wait := 10 * time.Millisecond; ; wait = min(wait+wait/4, time.Minute) {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(wait):
		}
		if s.node.Ready() != nil {
			wait = min(wait, time.Second/2)
		} else if generator, err := s.generator(s.ctx, api.DefaultNamespace); err == nil {
			if _, err := generator.Next(s.ctx); err == nil {
				return
			}
		}
	}
}
