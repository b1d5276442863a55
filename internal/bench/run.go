package bench

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressInterval = 250 * time.Millisecond
	// failurePause keeps a caller from spinning on a server that is down.
	failurePause = 10 * time.Millisecond
	// heldSightings bounds the memory of all tallies together.
	heldSightings = 4 << 20
)

// Caller makes calls one after another, normally on a connection of its own.
type Caller struct {
	// Call makes one call and notes the IDs in its reply.
	Call func(*Tally) error
	// Close may be nil.
	Close func()
}

// Opener makes a run's callers, which are numbered from 0.
type Opener func(ctx context.Context, index int) (Caller, error)

// Spread deals a run's callers out among the openers.
func Spread(openers ...Opener) Opener {
	return func(ctx context.Context, index int) (Caller, error) {
		return openers[index%len(openers)](ctx, index)
	}
}

// Load describes a run.
type Load struct {
	Open        Opener
	Connections int
	// Warmup is not timed, but its failures and duplicates count.
	Warmup   time.Duration
	Duration time.Duration
	// Calls, unless zero, ends the run once that many have been made.
	Calls int64
	// Done, if set, ends the run once it is true. Calls under way finish.
	Done *atomic.Bool
	// Pause is how long each caller waits between calls.
	Pause time.Duration
	// Progress, if set, hears of the timed part a few times a second.
	Progress func(elapsed time.Duration, calls, ids int64)
}

type run struct {
	Load
	callers []Caller
	tallies []*Tally
	ledger  Ledger

	failures   atomic.Int64
	firstError atomic.Pointer[error]
}

// phase is the warm-up or the timed part.
type phase struct {
	start             time.Time
	length            time.Duration
	over              atomic.Bool
	begun, calls, ids atomic.Int64
	latencies         Histogram
}

// Run opens the callers and keeps each busy until the load or ctx ends. It
// fails only if a caller cannot be opened; Result.Err tells of failed calls.
func Run(ctx context.Context, load Load) (Result, error) {
	r := &run{Load: load}
	for index := range load.Connections {
		caller, err := load.Open(ctx, index)
		if err != nil {
			return Result{}, fmt.Errorf("open connection %d of %d: %w", index+1, load.Connections, err)
		}
		if caller.Close != nil {
			defer caller.Close()
		}
		r.callers, r.tallies = append(r.callers, caller), append(r.tallies, new(Tally))
	}
	if load.Warmup > 0 {
		r.play(ctx, load.Warmup, nil)
	}
	timed := r.play(ctx, load.Duration, load.Progress)
	result := Result{Seconds: time.Since(timed.start).Seconds(), Calls: timed.calls.Load(), IDs: timed.ids.Load()}

	for _, tally := range r.tallies {
		r.ledger.Take(tally)
	}
	result.Rate = float64(cmp.Or(result.IDs, result.Calls)) / result.Seconds
	result.Latency = timed.latencies.Latency()
	result.Failures, result.Duplicates = r.failures.Load(), r.ledger.Duplicates()
	if err := r.firstError.Load(); err != nil {
		result.FirstError = (*err).Error()
	}
	return result, nil
}

// play returns when the last call has ended, so that slow calls are not lost.
func (r *run) play(ctx context.Context, length time.Duration, progress func(time.Duration, int64, int64)) *phase {
	p := &phase{start: time.Now(), length: length}
	defer context.AfterFunc(ctx, func() { p.over.Store(true) })()
	var callers sync.WaitGroup
	for i, caller := range r.callers {
		callers.Go(func() { r.drive(ctx, p, caller, r.tallies[i]) })
	}
	if progress != nil {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		done := make(chan struct{})
		go func() { callers.Wait(); close(done) }()
		for {
			select {
			case <-ticker.C:
				progress(time.Since(p.start), p.calls.Load(), p.ids.Load())
			case <-done:
				return p
			}
		}
	}
	callers.Wait()
	return p
}

// drive makes at least one call, or a connection that the machine was too busy
// to start in time would go unmeasured.
func (r *run) drive(ctx context.Context, p *phase, caller Caller, tally *Tally) {
	for sent := time.Since(p.start); !p.over.Load(); {
		if r.Calls > 0 && p.begun.Add(1) > r.Calls || r.Done != nil && r.Done.Load() {
			return
		}
		before, pause := tally.count, r.Pause
		err := caller.Call(tally)
		now := time.Since(p.start)
		switch {
		case err == nil:
			p.latencies.Record(now - sent)
			p.calls.Add(1)
			p.ids.Add(tally.count - before)
		case ctx.Err() == nil:
			r.fail(err)
			pause = max(pause, failurePause)
		}
		if full := len(tally.sightings) > heldSightings/r.Connections; full || pause > 0 {
			r.ledger.Take(tally)
			time.Sleep(min(pause, p.length-now))
			now = time.Since(p.start)
		}
		if sent = now; sent >= p.length {
			return
		}
	}
}

func (r *run) fail(err error) {
	r.failures.Add(1)
	r.firstError.CompareAndSwap(nil, &err)
}
