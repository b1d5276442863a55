package snowflake

import (
	"context"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// catchUp is how old a tick may be when it is used straight after a full one.
// A sleep overshoots by about a millisecond, so a generator at its ceiling
// would otherwise have to spin, or skip ticks.
const catchUp = 5 * time.Millisecond

// news tells waiting callers that the leases have changed, or why there are none.
type news struct {
	arrived chan struct{}
	err     error
}

func newNews() *news { return &news{arrived: make(chan struct{})} }

func (g *Generator) announce(err error) {
	g.news.err = err
	close(g.news.arrived)
	g.news = newNews()
}

// obstacle is why nothing can be minted now.
type obstacle struct {
	// early is the time until a tick can be opened, or 0 if no lease has one.
	early time.Duration
	news  *news
}

// await claims up to count IDs, and at least one, when the open tick has none.
func (g *Generator) await(ctx context.Context, count int64) (run, error) {
	hasTurn := false
	yieldTurn := func() {
		if hasTurn {
			<-g.turn
			hasTurn = false
		}
	}
	defer yieldTurn()
	patience := leaseTimeout
	for {
		got, blocked, err := g.advance(count)
		switch {
		case err != nil || got.count > 0:
			return got, err
		case blocked.early > 0 && !hasTurn:
			select {
			case g.turn <- struct{}{}:
				hasTurn = true
			case <-ctx.Done():
				return run{}, ctx.Err()
			}
		case blocked.early > 0:
			err = blocked.wait(ctx, blocked.early)
		case patience <= 0:
			err = errNoGrant
		default:
			yieldTurn()
			began := time.Now()
			err = blocked.wait(ctx, patience)
			patience -= time.Since(began)
		}
		if err != nil {
			return run{}, err
		}
	}
}

func (o obstacle) wait(ctx context.Context, limit time.Duration) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-o.news.arrived:
		return o.news.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// advance claims up to count IDs, opening a tick if it must, or says what to wait for.
func (g *Generator) advance(count int64) (run, obstacle, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.invalid != nil:
		return run{}, obstacle{}, g.invalid
	case g.closed:
		return run{}, obstacle{}, ErrClosed
	case g.keeper == nil:
		g.keeper = startKeeper(g)
	}
	now, current := g.clock.now(), g.roster.Load()
	if got := current.claim(now, count); got.count > 0 {
		return got, obstacle{}, nil
	}

	// Invariant 2: only a later tick is opened.
	wanted, saturated := g.tick+1, current != noRoster && current.full()
	if ahead := g.startOf(wanted) - now; ahead > api.MaxWait && len(g.leases) > 0 {
		return run{}, obstacle{}, api.Errorf(api.Unavailable, "the cluster's time has gone back %s behind the last ID; minting resumes when it has caught up",
			ahead.Round(time.Second))
	}
	if !saturated || now >= g.startOf(wanted)+catchUp {
		wanted = max(wanted, int64(now/g.config.Layout.tick()))
	}
	tick, leased := g.firstLeased(wanted)
	if !leased {
		return run{}, obstacle{news: g.news}, nil
	}
	// Invariant 3.
	if early := g.startOf(tick) - now; early > 0 {
		return run{}, obstacle{early: early, news: g.news}, nil
	}
	closesAt := g.startOf(tick + 1)
	if saturated {
		closesAt = max(closesAt, g.startOf(tick)+catchUp)
	}
	g.shut()
	next := g.rosterAt(tick, current)
	g.tick = tick
	got := next.open(tick, g.ended, count, closesAt)
	g.roster.Store(next)
	return got, obstacle{}, nil
}

func (g *Generator) startOf(tick int64) time.Duration {
	return time.Duration(tick) * g.config.Layout.tick()
}

// firstLeased returns the first tick from the given one on that a window holds.
func (g *Generator) firstLeased(from int64) (tick int64, found bool) {
	for _, l := range g.leases {
		if first := max(from, l.firstTick); first <= l.lastTick && (!found || first < tick) {
			tick, found = first, true
		}
	}
	return tick, found
}

// rosterAt returns the roster of the leases whose window holds tick (invariant 1).
func (g *Generator) rosterAt(tick int64, previous *roster) *roster {
	g.machines = g.machines[:0]
	for _, l := range g.leases {
		if l.firstTick <= tick && tick <= l.lastTick {
			g.machines = append(g.machines, g.config.Layout.machine(l.worker))
		}
	}
	if slices.Equal(g.machines, previous.machines) {
		return previous
	}
	return newRoster(g.config.Layout, slices.Clone(g.machines))
}

// shut ends the open tick, if there is one. Nothing is claimed from it afterwards.
func (g *Generator) shut() {
	if current := g.roster.Swap(noRoster); current != noRoster {
		g.ended = current.shut()
	}
}
