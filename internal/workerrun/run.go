// Package workerrun runs a program under a leased worker ID.
//
// The program stamps IDs with the host's clock and knows nothing of the
// lease's window. So it runs only while that clock is inside the window, and
// the window is never cut short, since nobody knows which ticks it has used.
package workerrun

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/snowflake"
)

const (
	// clockPoll is how often the host's clock is read. No timer notices when it is set.
	clockPoll = 50 * time.Millisecond
	// longestStartDelay is how long the host's clock may take to reach the window.
	longestStartDelay = 10 * time.Second
	// releaseTimeout is short, since a release changes only what listings show.
	releaseTimeout = time.Second
)

// Config describes a run. The program gets this process's standard files and
// environment.
type Config struct {
	// Command is the program and its arguments.
	Command []string
	// Guard is the same for a program that calls Guard.
	Guard []string

	Layout  snowflake.Layout
	Leaser  snowflake.Leaser
	Request api.LeaseRequest
	// Grace is the time between SIGTERM and SIGKILL when the lease is ending.
	// It is cut to a quarter of the lease.
	Grace time.Duration
	// Wall reads the host's clock.
	Wall func() time.Time
	// Warn hears when renewals start to fail.
	Warn func(error)
}

// Run returns the program's exit status, as a shell would give it. It is an
// error if the program could not be started, or had to be stopped.
func Run(ctx context.Context, config Config) (status int, err error) {
	// A mistyped command must not cost a lease.
	if _, err := exec.LookPath(config.Command[0]); err != nil {
		return 0, err
	}
	sent := time.Now()
	lease, err := config.Leaser.Acquire(ctx, config.Request)
	if err != nil {
		return 0, err
	}
	r := &run{Config: config, lease: lease}
	r.window = r.windowOf(lease, sent)
	release := api.ReleaseRequest{Token: lease.Token, LastUsed: lease.NotBefore}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		_ = config.Leaser.Release(ctx, lease.Worker, release) // or else it runs out
	}()

	stopRenewing := r.startRenewing(ctx)
	defer stopRenewing()
	if err := r.awaitWindow(); err != nil {
		return 0, err
	}
	datacenter, worker := config.Layout.Fields(lease.Worker)
	program, err := start(config.Command, config.Guard,
		"RAFTID_WORKER_ID="+strconv.FormatInt(worker, 10), "RAFTID_DATACENTER_ID="+strconv.FormatInt(datacenter, 10))
	if err != nil {
		return 0, err
	}
	defer program.close()
	release.LastUsed = time.Time{}
	return r.supervise(program)
}

// awaitWindow waits until the host's clock is well inside the window.
func (r *run) awaitWindow() error {
	for giveUp := time.Now().Add(longestStartDelay); ; time.Sleep(clockPoll) {
		window, _ := r.state()
		now := r.Wall()
		switch early := window.start.Sub(now); {
		case early > time.Until(giveUp):
			return fmt.Errorf("this host's clock is %s before the lease's window, and the command would use it; set the clock", early.Round(time.Second))
		case early > 0:
		case window.left(now) < window.length/2:
			return fmt.Errorf("by this host's clock (%s) the lease, which ends at %s, is mostly over; set the clock, or use a longer --ttl",
				timeText(now), timeText(window.end))
		default:
			return nil
		}
	}
}

// supervise passes signals on until the program ends, and ends it in time.
func (r *run) supervise(program *child) (int, error) {
	poll := time.NewTicker(clockPoll)
	defer poll.Stop()
	var (
		stopped error
		killAt  time.Time
		// guarded is the window that the guard knows, and guardAt its deadline.
		guarded window
		guardAt time.Time
	)
	for {
		// A renewal that comes after the deadline is too late to save the program.
		if current, _ := r.state(); current != guarded && (guardAt.IsZero() || time.Now().Before(guardAt)) {
			guarded, guardAt = current, time.Now().Add(current.left(r.Wall())-current.margin()/2)
			program.guard.killAt(guardAt)
		}
		select {
		case signal := <-program.signals:
			program.signal(signal)
		case <-program.done:
			if grace, reason := r.verdict(guarded); stopped == nil && grace <= 0 {
				// The guard may have been quicker.
				stopped = reason
			}
			if stopped != nil {
				return 0, fmt.Errorf("stopped %s: %w", r.Command[0], stopped)
			}
			return program.status(), nil
		case <-poll.C:
			grace, reason := r.verdict(guarded)
			if reason != nil && stopped == nil {
				stopped, killAt = reason, time.Now().Add(grace)
				if grace > 0 {
					program.signal(syscall.SIGTERM)
				}
			}
			if reason != nil && grace <= 0 || stopped != nil && !time.Now().Before(killAt) {
				program.kill()
			}
		}
	}
}

// verdict says why the program must stop, if it must, and how long it may take.
func (r *run) verdict(window window) (grace time.Duration, reason error) {
	_, failure := r.state()
	now := r.Wall()
	spare := window.left(now) - window.margin()
	grace = min(r.Grace, window.length/4)
	switch {
	case now.Before(window.start):
		return 0, fmt.Errorf("this host's clock went back to %s, before the window of worker %d", timeText(now), r.lease.Worker)
	case errors.Is(failure, api.LeaseLost):
		return min(grace, spare), failure
	case spare > grace:
		return 0, nil
	case failure != nil:
		return spare, fmt.Errorf("the lease on worker %d ends at %s and could not be renewed: %w", r.lease.Worker, timeText(window.end), failure)
	}
	return spare, fmt.Errorf("the lease on worker %d ends at %s and was not renewed in time; this host's clock reads %s",
		r.lease.Worker, timeText(window.end), timeText(now))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
