package snowflake

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// MaxWorkers is the most worker IDs that one Generator holds.
const MaxWorkers = 256

// ErrClosed is what a Generator answers after Close.
var ErrClosed = errors.New("the snowflake generator is closed")

// Leaser grants the worker IDs of one namespace. Its calls end when their
// context does.
type Leaser interface {
	Acquire(ctx context.Context, request LeaseRequest) (Lease, error)
	Renew(ctx context.Context, worker int64, request RenewRequest) (Lease, error)
	Release(ctx context.Context, worker int64, request ReleaseRequest) error
}

// Config describes a Generator.
type Config struct {
	// Layout must be that of the Leaser's namespace.
	Layout Layout
	Leaser Leaser
	// Request is sent for each lease.
	Request LeaseRequest
	// Workers is how many worker IDs to hold; 0 means 1. Each adds the layout's
	// ceiling to the rate. While fewer are to be had, the Generator mints with
	// those and keeps asking.
	Workers int
	// Logger, if set, hears of failures that no caller sees.
	Logger *slog.Logger
}

// Check reports what is wrong with the Config. A Generator made from a wrong
// one answers every call with that error.
func (c Config) Check() error {
	if err := c.Layout.check(); err != nil {
		return err
	}
	if most := min(MaxWorkers, c.Layout.MaxWorker()+1); c.Workers < 0 || int64(c.Workers) > most {
		return api.Errorf(api.Invalid, "a generator of this layout holds 1 to %d worker IDs, not %d", most, c.Workers)
	}
	if c.Leaser == nil {
		return api.Errorf(api.Invalid, "a generator needs a Leaser")
	}
	return nil
}

// Generator mints rising IDs. It is safe for concurrent use.
type Generator struct {
	roster atomic.Pointer[roster]
	clock  clock

	config  Config
	invalid error
	// turn queues the callers who wait for a tick, so that one of them sleeps
	// on the clock and a large batch cannot starve the others.
	turn chan struct{}

	mu sync.Mutex
	// leases are sorted by worker ID.
	leases []*lease
	// tick is the last that was opened, or -1, and ended is where the last
	// one that was shut had got to.
	tick, ended int64
	machines    []int64 // scratch space for the next roster
	news        *news
	keeper      *keeper // nil unless one is running
	closed      bool
}

// noRoster has no IDs to claim.
var noRoster = new(roster)

// NewGenerator returns a Generator that takes its leases at first use, renews
// them in the background and replaces those that it loses. Close releases them.
func NewGenerator(config Config) *Generator {
	config.Workers = cmp.Or(config.Workers, 1)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	g := &Generator{
		clock:   clock{started: time.Now()},
		config:  config,
		invalid: config.Check(),
		turn:    make(chan struct{}, 1),
		tick:    -1,
		// Processes that each mint only a few IDs spread over shards too.
		ended: rand.Int64(),
		news:  newNews(),
	}
	g.roster.Store(noRoster)
	return g
}

// Next returns an ID above all that the Generator returned before the call.
// When the tick is used up it waits for the next. With no lease it waits up to
// five seconds for one, and passes on the Leaser's refusal.
func (g *Generator) Next(ctx context.Context) (int64, error) {
	got := g.roster.Load().claim(g.clock.now(), 1)
	if got.count == 0 {
		var err error
		if got, err = g.await(ctx, 1); err != nil {
			return 0, err
		}
	}
	return got.roster.id(got.tick, got.position), nil
}

// Append adds count rising IDs to dst, or none if it fails. It refuses a count
// that would take more than five seconds at the layout's ceiling.
func (g *Generator) Append(ctx context.Context, dst []int64, count int) ([]int64, error) {
	if err := g.checkCount(count); err != nil {
		return dst, err
	}
	ids := slices.Grow(dst, count)
	for left := int64(count); left > 0; {
		got := g.roster.Load().claim(g.clock.now(), left)
		if got.count == 0 {
			var err error
			if got, err = g.await(ctx, left); err != nil {
				return dst, err
			}
		}
		for i := range got.count {
			ids = append(ids, got.roster.id(got.tick, got.position+i))
		}
		left -= got.count
	}
	return ids, nil
}

func (g *Generator) checkCount(count int) error {
	if g.invalid != nil {
		return g.invalid
	}
	l := &g.config.Layout
	// Wider sequence fields would only overflow the product.
	const widest = 32
	most := int64(g.config.Workers) << min(l.SequenceBits, widest) * (api.MaxWait.Milliseconds() / l.TickMillis)
	if count < 0 || int64(count) > most {
		return api.Errorf(api.Invalid, "count must be from 0 to %d, which is what this layout mints in %s, not %d", most, api.MaxWait, count)
	}
	return nil
}

// Workers returns the worker IDs that the Generator holds now, rising.
func (g *Generator) Workers() []int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	workers := make([]int64, len(g.leases))
	for i, l := range g.leases {
		workers[i] = l.worker
	}
	return workers
}

// Abandon forgets the leases without releasing them, for when the cluster that
// granted them has been replaced. IDs go on rising under new ones. It does not
// wait and does not call the Leaser.
func (g *Generator) Abandon() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drop(func(*lease) bool { return true })
	if g.keeper != nil {
		g.keeper.disown()
	}
}

// Close stops minting and then releases the leases, so that their worker IDs
// are free at once. An error means only that a lease will run out instead.
func (g *Generator) Close(ctx context.Context) error {
	g.mu.Lock()
	wasClosed, running := g.closed, g.keeper
	g.closed = true
	g.shut()
	g.announce(ErrClosed)
	g.mu.Unlock()
	if wasClosed || running == nil {
		return nil
	}
	running.stop(ctx)

	g.mu.Lock()
	leases, lastUsed := g.leases, g.tick
	g.leases = nil
	g.mu.Unlock()
	failures := make([]error, len(leases))
	var releases sync.WaitGroup
	for i, l := range leases {
		releases.Go(func() { failures[i] = g.release(ctx, l, lastUsed) })
	}
	releases.Wait()
	return cmp.Or(failures...)
}
