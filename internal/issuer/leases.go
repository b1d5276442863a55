package issuer

import (
	"context"
	"crypto/rand"
	"math"
	"strconv"
	"time"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// leaser leases the worker IDs of one namespace, to applications and to the
// node itself. It implements snowflake.Leaser.
type leaser struct {
	issuer    *Issuer
	namespace string
}

func commitLease[Command fsm.Command](l *leader, ctx context.Context, command Command) (api.Lease, error) { //nolint:revive // it is used as a method is
	result, err := l.term.Commit(ctx, command)
	return result.Lease, err
}

var (
	acquireCall = newCall("acquire", commitLease[fsm.Acquire])
	renewCall   = newCall("renew", commitLease[fsm.Renew])
	releaseCall = newCall("release", commitLease[fsm.Release])
)

func (l leaser) Acquire(ctx context.Context, asked api.LeaseRequest) (api.Lease, error) {
	if len(asked.Module) > api.MaxLabelBytes || len(asked.Host) > api.MaxLabelBytes {
		return api.Lease{}, api.Errorf(api.Invalid, "module and host can each be at most %d bytes long", api.MaxLabelBytes)
	}
	// The token is made here, so that the node's own retries get one lease.
	token := rand.Text()
	lease, err := acquireCall.Ask(ctx, l.issuer.node, fsm.Acquire{
		Namespace: l.namespace, Holder: fsm.HolderOf(token), TTL: time.Duration(asked.TTL), Module: asked.Module, Host: asked.Host,
	})
	if err == nil {
		lease.Token = token
	}
	return lease, err
}

var errNoLeaseToken = api.Errorf(api.Invalid, "token is missing; send the one that came with the lease")

func (l leaser) Renew(ctx context.Context, worker int64, asked api.RenewRequest) (api.Lease, error) {
	if asked.Token == "" {
		return api.Lease{}, errNoLeaseToken
	}
	lease, err := renewCall.Ask(ctx, l.issuer.node, fsm.Renew{
		Namespace: l.namespace, Worker: worker, Holder: fsm.HolderOf(asked.Token), TTL: time.Duration(asked.TTL),
	})
	if err == nil {
		lease.Token = asked.Token
	}
	return lease, err
}

func (l leaser) Release(ctx context.Context, worker int64, asked api.ReleaseRequest) error {
	if asked.Token == "" {
		return errNoLeaseToken
	}
	release := fsm.Release{Namespace: l.namespace, Worker: worker, Holder: fsm.HolderOf(asked.Token), Request: newRequest()}
	if !asked.LastUsed.IsZero() {
		release.LastUsed = new(asked.LastUsed.UnixMilli())
	}
	_, err := releaseCall.Ask(ctx, l.issuer.node, release)
	return err
}

// Acquire leases a worker ID.
func (s *Issuer) Acquire(ctx context.Context, c auth.Caller, name string, asked api.LeaseRequest) (api.Lease, error) {
	if err := checkNamespaceUser(c, auth.Issue, name); err != nil {
		return api.Lease{}, err
	}
	return leaser{s, name}.Acquire(ctx, asked)
}

// Renew extends a lease.
func (s *Issuer) Renew(ctx context.Context, c auth.Caller, name string, worker int64, asked api.RenewRequest) (api.Lease, error) {
	if err := checkNamespaceUser(c, auth.Issue, name); err != nil {
		return api.Lease{}, err
	}
	return leaser{s, name}.Renew(ctx, worker, asked)
}

// Release ends a lease.
func (s *Issuer) Release(ctx context.Context, c auth.Caller, name string, worker int64, asked api.ReleaseRequest) error {
	if err := checkNamespaceUser(c, auth.Issue, name); err != nil {
		return err
	}
	return leaser{s, name}.Release(ctx, worker, asked)
}

type workerListing struct {
	Name string
	From int64
	Size int
}

// Workers lists the leases whose window has not ended.
func (s *Issuer) Workers(ctx context.Context, c auth.Caller, name string, asked api.Page) (_ api.WorkerList, err error) {
	if err := checkNamespaceUser(c, auth.Read, name); err != nil {
		return api.WorkerList{}, err
	}
	list := workerListing{Name: name}
	if list.Size, err = asked.Size(); err != nil {
		return api.WorkerList{}, err
	}
	if asked.After != "" {
		after, err := strconv.ParseInt(asked.After, 10, 64)
		if err != nil || after == math.MaxInt64 {
			return api.WorkerList{}, api.Errorf(api.Invalid, "after must be a worker ID, not %.40q", asked.After)
		}
		list.From = after + 1
	}
	return workersCall.Ask(ctx, s.node, list)
}

var workersCall = newRead("workers", func(l *leader, _ context.Context, list workerListing) (api.WorkerList, error) {
	now, err := l.now()
	if err != nil {
		return api.WorkerList{}, err
	}
	p := newPage[api.Worker](list.Size)
	err = l.fsm.Workers(list.Name, list.From, now, func(worker api.Worker) bool {
		return p.add(strconv.FormatInt(worker.Worker, 10), worker)
	})
	return api.WorkerList{Workers: p.items, Next: p.next}, err
})
