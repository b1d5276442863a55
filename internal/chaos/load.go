package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/chaos/history"
)

// failurePause keeps the clients of a dead node from spinning.
const failurePause = 20 * time.Millisecond

// workload is one kind of client. Each node gets clients of its own, so a
// frozen node holds up only those.
type workload struct {
	name string
	// clients is the number for each node; 0 means 1.
	clients int
	// pause is the longest wait between two steps of a client.
	pause time.Duration
	// define creates what the clients use.
	define func(*harness)
	// step makes a call or a few, records them, and counts the IDs received.
	step func(*member) (ids int, err error)
	// audit is a last check, made on a healed cluster with the clients stopped.
	audit func(*harness) error
}

// load is a workload that has been started.
type load struct {
	workload
	cancel  context.CancelFunc
	running sync.WaitGroup

	succeeded, failed, ids atomic.Int64
	// refused is the first failure on a node that was in service throughout.
	refused atomic.Pointer[error]
}

// run starts workloads and waits until each has had a success.
func (h *harness) run(workloads ...workload) {
	h.t.Helper()
	for _, w := range workloads {
		if w.define != nil {
			w.define(h)
		}
	}
	for _, w := range workloads {
		ctx, cancel := context.WithCancel(context.Background())
		l := &load{workload: w, cancel: cancel}
		h.loads = append(h.loads, l)
		for _, m := range h.slots {
			for range max(1, w.clients) {
				l.running.Go(func() { l.drive(ctx, m) })
			}
		}
	}
	h.awaitTraffic(1)
}

func (l *load) drive(ctx context.Context, m *member) {
	for ctx.Err() == nil {
		pause := rand.N(l.pause + 1)
		if !m.active.Load() || !l.attempt(m) {
			pause += failurePause
		}
		time.Sleep(pause)
	}
}

func (l *load) attempt(m *member) (succeeded bool) {
	life := m.life.Load()
	ids, err := l.step(m)
	if err == nil {
		l.succeeded.Add(1)
		l.ids.Add(int64(ids))
		return true
	}
	l.failed.Add(1)
	err = fmt.Errorf("%s on %s at %.4fs: %w", l.name, m.Name, m.h.now().Seconds(), err)
	if m.upSince(life) {
		l.refused.CompareAndSwap(nil, &err)
	}
	if _, broken := errors.AsType[history.Promise](err); broken {
		m.h.history.Report(err)
	} else if !excused(err) {
		m.h.history.Report(history.Expected.Broken("%v", err))
	}
	return false
}

// awaitTraffic waits until every workload has succeeded so many more times.
func (h *harness) awaitTraffic(steps int64) {
	h.t.Helper()
	targets := make([]int64, len(h.loads))
	for i, l := range h.loads {
		targets[i] = l.succeeded.Load() + steps
	}
	for i, l := range h.loads {
		h.awaitTrue("traffic of "+l.name, func() bool { return l.succeeded.Load() >= targets[i] })
	}
}

// stopClients lets the calls under way finish, so that no reply is lost.
func (h *harness) stopClients() {
	for _, l := range h.loads {
		l.cancel()
	}
	for _, holder := range h.holders {
		holder.kill()
		holder.stopped = true
	}
	for _, l := range h.loads {
		l.running.Wait()
	}
}

// ids counts the IDs that clients have received one by one. Ranges are checked
// too, but would make the count meaningless.
func (h *harness) ids() (total int64) {
	for _, l := range h.loads {
		total += l.ids.Load()
	}
	for _, holder := range h.holders {
		total += holder.ids.Load()
	}
	return total
}

// refusals returns a failed call, if any, of each workload on a node that was
// not being stopped.
func (h *harness) refusals() error {
	var refusals []error
	for _, l := range h.loads {
		if err := l.refused.Load(); err != nil {
			refusals = append(refusals, *err)
		}
	}
	return errors.Join(refusals...)
}

// batchSize is mostly 1, which is the common call, and sometimes up to limit.
func batchSize(limit int) int {
	if rand.IntN(3) > 0 {
		return 1
	}
	return 1 + rand.IntN(limit)
}
