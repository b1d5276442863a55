package issuer

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/store"
)

// Config is what an Issuer works with.
type Config struct {
	Node  *cluster.Node
	FSM   *fsm.FSM
	State *store.State
	// Token is the admin token. Without one, every caller is an admin.
	Token          string
	AnonymousIssue bool
	// RedisCreate, if not empty, has the patterns of the keys that Redis clients may create.
	RedisCreate []string
}

// Issuer answers for one node.
type Issuer struct {
	node  *cluster.Node
	fsm   *fsm.FSM
	state *store.State

	access     access
	cached     table
	leader     atomic.Pointer[leader] // nil unless this node is serving a Term
	forwards   buffer.Coalescer[draw, drawn]
	generators generators
	counters   counters

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// New returns an Issuer, which is also the cluster.Host to start the node with.
func New(config Config) *Issuer {
	s := &Issuer{node: config.Node, fsm: config.FSM, state: config.State, access: newAccess(config)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.forwards.Timeout, s.forwards.Limit = api.MaxWait, forwardLimit
	s.forwards.Send = func(ctx context.Context, draws []draw) ([]drawn, error) { return drawCall.Ask(ctx, s.node, draws) }
	s.fsm.Watch(s)
	s.tasks.Go(s.leaseAhead)
	return s
}

// Close gives back the node's worker IDs. The front doors must have stopped.
func (s *Issuer) Close(ctx context.Context) {
	s.stop()
	s.tasks.Wait()
	s.cached.clear()
	s.generators.close(ctx)
}

// SequenceChanged implements fsm.Watcher.
func (s *Issuer) SequenceChanged(q *fsm.Sequence) {
	s.cached.refresh(q)
	if l := s.leader.Load(); l != nil {
		l.ordered.refresh(q)
	}
}

// StateReplaced implements fsm.Watcher. The snapshot may hide any change.
func (s *Issuer) StateReplaced() { s.cached.clear() }

// Removed implements cluster.Host. Nobody will ask this node for its word on
// an advance any more, so it must not issue what it holds.
func (s *Issuer) Removed() {
	s.cached.clear()
	go s.generators.close(s.ctx)
}

// ClusterID is empty until the node is in a cluster.
func (s *Issuer) ClusterID() string { return s.node.ClusterID() }

// Ready returns nil if the node is a member, caught up and in touch with a leader.
func (s *Issuer) Ready() error {
	if err := s.node.Ready(); err != nil {
		return api.Errorf(api.Unavailable, "%v", err)
	}
	return nil
}

// now returns the cluster's time in Unix milliseconds.
func (s *Issuer) now() (int64, error) {
	if now := s.node.Now(); now != 0 {
		return now, nil
	}
	return 0, fsm.ErrNoTime
}

// newRequest returns a number that names one request through all of its retries. It is never zero.
func newRequest() uint64 { return rand.Uint64() | 1 } //nolint:gosec // it need only be unique, and is seeded by the system
