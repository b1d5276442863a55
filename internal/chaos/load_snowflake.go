package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
)

// The default layout, spelled out so that the checks do not lean on the decoder.
const (
	epochMillis  = 1767225600000
	workerBits   = 10
	sequenceBits = 12
)

// mintTolerance is how far a snowflake's time may be from its call's. A
// generator's clock lags by as long as its grant took to arrive.
const mintTolerance = 2 * api.MaxWait

// namespace is a namespace in the default layout.
type namespace struct {
	name string
	// workers, if set, is the number of worker IDs, and makes leases short, so
	// that worker IDs change hands all the time.
	workers int64
}

var (
	defaultNamespace = namespace{name: api.DefaultNamespace}
	crowdedNamespace = namespace{name: "crowded", workers: 10}
)

func (n namespace) path() string { return "/v1/snowflakes/" + n.name }

func (n namespace) define(h *harness) {
	if n.workers > 0 {
		spec := api.NamespaceSpec{Workers: &api.WorkerRange{Max: n.workers - 1}, MaxTTL: api.Duration(api.MinLeaseTTL)}
		administer(h, http.MethodPut, n.path(), spec)
	}
}

// excuse turns the refusals that are normal in a crowded namespace into ones
// that a fault could have caused.
func (n namespace) excuse(err error) error {
	if n.workers > 0 && (errors.Is(err, api.Exhausted) || errors.Is(err, api.LeaseLost)) {
		return api.Errorf(api.Unavailable, "%v", err)
	}
	return err
}

func tickAt(at time.Time) int64 { return at.UnixMilli() - epochMillis }

func split(id int64) (worker, tick int64) {
	return id >> sequenceBits & (1<<workerBits - 1), id >> (sequenceBits + workerBits)
}

func leaseOf(holder history.Source, lease api.Lease) history.Lease {
	return history.Lease{Holder: holder, Worker: lease.Worker, From: tickAt(lease.NotBefore), To: tickAt(lease.NotAfter)}
}

// next draws batches of up to limit snowflakes from the nodes.
func (n namespace) next(limit int, pause time.Duration) workload {
	return workload{name: n.name + " snowflakes", pause: pause, define: n.define, step: func(m *member) (int, error) {
		count := batchSize(limit)
		return count, n.draw(m, count)
	}}
}

func (n namespace) draw(m *member, count int) error {
	life := m.life.Load()
	ids, span, err := m.h.next(m, n.path(), count, "")
	if err != nil {
		return n.excuse(err)
	}
	runs := history.Runs(ids)
	m.h.history.Stream(n.name, history.Unordered).Add(m.source, span, runs...)
	for _, id := range []int64{ids[0], ids[count-1]} {
		_, tick := split(id)
		m.h.history.Report(m.h.checkTick(n.name, tick, span))
	}
	// A short lease may be over before the list of workers can show it.
	if n.workers == 0 {
		n.checkWindows(m, life, runs)
	}
	return nil
}

func (h *harness) checkTick(name string, tick int64, span history.Span) error {
	if tick < tickAt(h.clusterTime(span.Call-mintTolerance)) || tick > tickAt(h.clusterTime(span.Return+mintTolerance)) {
		return history.OnTime.Broken("%s used the time %s at %s, when it was %s",
			name, api.Time(tick+epochMillis), span, h.clusterTime(span.Return).UTC())
	}
	return nil
}

// checkWindows finds the lease of a node's snowflakes in the list of workers.
// Their absence proves nothing if the node has since stopped and released it.
func (n namespace) checkWindows(m *member, life int64, runs []history.Run) {
	if n.minted(m.h, m.source, runs) == nil {
		return
	}
	for after, more := "", true; more; more = after != "" {
		page, err := get[api.WorkerList](m, n.path()+"/workers?"+pageAfter(after))
		if err != nil {
			return
		}
		used, _ := split(runs[0].First)
		for _, worker := range page.Workers {
			if worker.Worker == used {
				lease := api.Lease{Worker: used, NotBefore: worker.NotBefore, NotAfter: worker.NotAfter}
				m.h.history.Windows(n.name).Listed(leaseOf(m.source, lease))
			}
		}
		after = page.Next
	}
	if err := n.minted(m.h, m.source, runs); m.upSince(life) {
		m.h.history.Report(err)
	}
}

// minted checks that snowflakes lie in windows of their holder.
func (n namespace) minted(h *harness, holder history.Source, runs []history.Run) error {
	windows := h.history.Windows(n.name)
	for _, run := range runs {
		for slot := run.First >> sequenceBits; slot <= run.Last>>sequenceBits; slot++ {
			worker, tick := split(slot << sequenceBits)
			if err := windows.Minted(holder, worker, tick); err != nil {
				return err
			}
		}
	}
	return nil
}

// leases takes worker IDs as a program in another language would, and renews,
// releases or abandons them.
func (n namespace) leases(pause time.Duration) workload {
	return workload{name: n.name + " leases", pause: pause, define: n.define, step: func(m *member) (int, error) {
		return 0, n.excuse(n.lease(m, rand.IntN(20) == 0))
	}}
}

func (n namespace) lease(m *member, abandon bool) error {
	windows, holder := m.h.history.Windows(n.name), m.h.newSource()
	lease, span, err := call[api.Lease](m, http.MethodPost, n.path()+"/workers", api.LeaseRequest{Module: "chaos"})
	if err != nil {
		return err
	}
	windows.Granted(leaseOf(holder, lease))
	m.h.history.Report(m.h.checkTick(n.name, tickAt(lease.NotBefore), span))
	path := fmt.Sprintf("%s/workers/%d", n.path(), lease.Worker)
	if rand.IntN(2) == 0 {
		renewed, span, err := call[api.Lease](m, http.MethodPost, path+"/renew", api.RenewRequest{Token: lease.Token})
		if err != nil {
			return err
		}
		windows.Granted(leaseOf(holder, renewed))
		m.h.history.Report(m.h.checkTick(n.name, tickAt(renewed.NotAfter), span))
	}
	if abandon {
		return nil
	}
	lastUsed := lease.NotBefore.Add(rand.N(100 * time.Millisecond))
	m.h.history.Report(windows.Released(leaseOf(holder, lease), tickAt(lastUsed)))
	_, _, err = call[nothing](m, http.MethodPost, path+"/release", api.ReleaseRequest{Token: lease.Token, LastUsed: lastUsed})
	return err
}
