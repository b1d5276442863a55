package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/api"
)

const (
	// A server's wait for a leader, a call to the Leaser and a caller's wait
	// for a lease end in that order, and within five seconds, so that the
	// caller sees the most telling error.
	callTimeout  = api.MaxWait + 50*time.Millisecond
	leaseTimeout = callTimeout + 100*time.Millisecond
	// A failed call is repeated after a pause between these two.
	shortestPause = 50 * time.Millisecond
	longestPause  = 5 * time.Second
)

var errNoGrant = api.Errorf(api.Unavailable, "the cluster granted no worker ID in time; check that it has a leader, and try again")

// lease is a worker ID and its window, both ends included.
type lease struct {
	worker              int64
	token               string
	firstTick, lastTick int64
	// renewAt is an uptime, so that a change of the cluster's time cannot put it off.
	renewAt time.Duration
}

// keeper acquires and renews a Generator's leases, one call at a time. It ends
// when the Generator is closed, or holds no lease and is refused one.
type keeper struct {
	g *Generator
	// Renewals run under renewing, which ends at Close. A request for a lease
	// runs under acquiring, which ends later: its lease has to be released.
	renewing, acquiring       context.Context
	endRenewing, endAcquiring context.CancelFunc
	wake                      chan struct{}
	done                      chan struct{}

	// The Generator's lock guards the rest.

	// acquireAt is the uptime before which no further worker ID is asked for.
	acquireAt time.Duration
	// disowned is set if the call under way may be answered by a cluster that was since replaced.
	disowned bool
}

func startKeeper(g *Generator) *keeper {
	k := &keeper{g: g, wake: make(chan struct{}, 1), done: make(chan struct{})}
	k.acquiring, k.endAcquiring = context.WithCancel(context.Background())
	k.renewing, k.endRenewing = context.WithCancel(k.acquiring)
	go k.run()
	return k
}

func (k *keeper) run() {
	defer close(k.done)
	defer k.endAcquiring()
	for k.renewing.Err() == nil {
		due, short, idle := k.plan()
		switch {
		case due != nil:
			k.renew(due)
		case short:
			if !k.acquire() {
				return
			}
		default:
			select {
			case <-time.After(idle):
			case <-k.wake:
			case <-k.renewing.Done():
			}
		}
	}
}

// stop waits for the keeper to end. A request for a lease has until ctx ends.
func (k *keeper) stop(ctx context.Context) {
	k.endRenewing()
	defer context.AfterFunc(ctx, k.endAcquiring)()
	<-k.done
}

// disown voids the call under way, and has new leases fetched.
func (k *keeper) disown() {
	k.disowned = true
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// plan drops the leases that have run out, and says what comes next: a lease
// to renew, a worker ID to ask for, or a time to stay idle.
func (k *keeper) plan() (due *lease, short bool, idle time.Duration) {
	g := k.g
	g.mu.Lock()
	defer g.mu.Unlock()
	k.disowned = false
	uptime := g.clock.uptime()
	g.drop(func(l *lease) bool { return g.left(l, uptime) <= 0 })
	if len(g.leases) == 0 {
		return nil, true, 0
	}
	soonest := slices.MinFunc(g.leases, func(a, b *lease) int { return cmp.Compare(a.renewAt, b.renewAt) })
	if idle = soonest.renewAt - uptime; idle <= 0 {
		return soonest, false, 0
	}
	if len(g.leases) < g.config.Workers {
		idle = min(idle, k.acquireAt-uptime)
	}
	return nil, idle <= 0, idle
}

// acquire asks for one more worker ID, and reports whether the keeper goes on.
func (k *keeper) acquire() bool {
	g := k.g
	ctx, cancel := context.WithTimeout(k.acquiring, callTimeout)
	defer cancel()
	sent := g.clock.uptime()
	grant, err := g.config.Leaser.Acquire(ctx, g.config.Request)
	if err == nil {
		err = g.checkGrant(grant)
	}
	if err != nil {
		if _, explained := errors.AsType[*api.Error](err); !explained && ctx.Err() != nil {
			// The context that ended is not the caller's.
			err = errNoGrant
		}
		return k.refused(err)
	}
	l := &lease{worker: grant.Worker, token: grant.Token, firstTick: g.config.Layout.TickAt(grant.NotBefore.UnixMilli())}

	g.mu.Lock()
	disowned := k.disowned
	if !disowned {
		// If the worker ID is one that we hold, the cluster has seen that lease end.
		g.drop(func(held *lease) bool { return held.worker == l.worker })
		g.leases = append(g.leases, l)
		slices.SortFunc(g.leases, func(a, b *lease) int { return cmp.Compare(a.worker, b.worker) })
		g.extend(l, grant, sent)
	}
	g.mu.Unlock()
	if disowned {
		// Whichever cluster granted it, it is unused. If this fails it runs out.
		_ = g.release(ctx, l, l.firstTick)
	}
	return true
}

// refused deals with a failed request for a lease, and reports whether the keeper goes on.
func (k *keeper) refused(err error) bool {
	g := k.g
	g.mu.Lock()
	held := len(g.leases)
	k.acquireAt = g.clock.uptime() + longestPause
	if held == 0 {
		// The next caller starts another attempt.
		g.keeper = nil
		g.announce(err)
	}
	g.mu.Unlock()
	if held > 0 {
		g.config.Logger.Warn("minting with fewer worker IDs than asked for", "held", held, "wanted", g.config.Workers, "error", err)
	}
	return held > 0
}

// renew extends a lease. If that fails, minting goes on in the window that it has.
func (k *keeper) renew(l *lease) {
	g := k.g
	sent := g.clock.uptime()
	// Once the window has ended, a new lease is of more use than an answer.
	ctx, cancel := context.WithTimeout(k.renewing, min(callTimeout, g.left(l, sent)))
	defer cancel()
	grant, err := g.config.Leaser.Renew(ctx, l.worker, RenewRequest{Token: l.token})
	if err == nil {
		err = g.checkGrant(grant)
	}
	if err != nil && k.renewing.Err() == nil {
		g.config.Logger.Warn("could not renew the lease on a worker ID", "worker", l.worker, "error", err)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case k.disowned:
	case err == nil:
		g.extend(l, grant, sent)
	case errors.Is(err, ErrLeaseLost):
		g.drop(func(held *lease) bool { return held == l })
	default:
		uptime := g.clock.uptime()
		l.renewAt = uptime + RetryPause(g.left(l, uptime))
	}
}

// RetryPause returns how long to wait after a failed renewal, given what is
// left of the window: tries come closer together as its end nears.
func RetryPause(left time.Duration) time.Duration {
	return min(max(left/8, shortestPause), longestPause, left)
}

// checkGrant refuses a lease whose IDs would not fit the layout.
func (g *Generator) checkGrant(grant Lease) error {
	l := g.config.Layout
	now, last := l.TickAt(grant.Now.UnixMilli()), l.TickAt(grant.NotAfter.UnixMilli())
	if grant.Worker < 0 || grant.Worker > l.MaxWorker() || now < 0 || last < now || last > l.LastTick() || grant.NotAfter.Before(grant.NotBefore) {
		return api.Errorf(api.Internal, "the lease on worker %d until %s does not fit the generator's layout; it must be the namespace's",
			grant.Worker, timeText(grant.NotAfter.UnixMilli()))
	}
	return nil
}

// extend takes in a grant that was asked for at the uptime sent.
func (g *Generator) extend(l *lease, grant Lease, sent time.Duration) {
	layout := g.config.Layout
	stamp := grant.Now.Sub(api.Time(layout.EpochMillis))
	g.clock.observe(stamp, sent, g.clock.uptime())
	l.lastTick = max(l.lastTick, layout.TickAt(grant.NotAfter.UnixMilli()))
	// Renewing after a third leaves two thirds in which to ride out an outage.
	l.renewAt = sent + max((g.startOf(l.lastTick+1)-stamp)/3, shortestPause)
	g.announce(nil)
}

// left returns how much of a lease's window lies after an uptime.
func (g *Generator) left(l *lease, uptime time.Duration) time.Duration {
	return g.startOf(l.lastTick+1) - g.clock.at(uptime)
}

// drop forgets the leases that match, and stops minting under them.
func (g *Generator) drop(matches func(*lease) bool) {
	held := len(g.leases)
	if g.leases = slices.DeleteFunc(g.leases, matches); len(g.leases) < held {
		g.shut()
	}
}

// release gives up a lease under which nothing after the tick lastUsed was, or will be, minted.
func (g *Generator) release(ctx context.Context, l *lease, lastUsed int64) error {
	request := ReleaseRequest{Token: l.token, LastUsed: api.Time(g.config.Layout.MillisAt(max(lastUsed, l.firstTick)))}
	if err := g.config.Leaser.Release(ctx, l.worker, request); err != nil && !errors.Is(err, ErrLeaseLost) {
		return fmt.Errorf("releasing worker %d: %w", l.worker, err)
	}
	return nil
}
