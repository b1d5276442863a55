package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/store"
)

// Config is what a node needs to take part in a cluster.
type Config struct {
	Name, Version string
	// Listener is the peer port, and Advertise its address as peers dial it.
	Listener  net.Listener
	Advertise string
	// Founders are the peer addresses of the nodes that found the cluster
	// together. Seeds are those of a cluster to join.
	Founders, Seeds []string
	// Secrets are the cluster secrets that peers may use. This node uses the first.
	Secrets []string

	Dir    *store.Dir
	FSM    *fsm.FSM
	Logger *slog.Logger

	// The rest is optional, and lets fault tests reach in.
	Wall          func() time.Time
	Dial          func(ctx context.Context, address string) (net.Conn, error)
	Forward       func(http.RoundTripper) http.RoundTripper
	SnapshotEvery uint64
}

// Host is what runs on a node.
type Host interface {
	// TakeOffice is called as a Term opens, before any Call is served in it.
	TakeOffice(*Term) Office
	// Removed is called when the node learns that it is no longer a member.
	Removed()
}

// Node is this process's part in the cluster.
type Node struct {
	config Config
	host   Host
	log    *slog.Logger
	ctx    context.Context
	stop   context.CancelCauseFunc
	tasks  sync.WaitGroup

	id       string
	identity atomic.Pointer[identity] // written by survey alone
	book     addressBook
	clock    *clock
	notices  notices

	port      *port
	greetings *http.Server
	greeter   *http.Client
	forwarder *http.Client

	// raft is nil until the node has a cluster. transport is set before it.
	raft      atomic.Pointer[raft.Raft]
	transport *transport
	contact   contact

	view      atomic.Pointer[view]
	term      atomic.Pointer[Term] // the newest that opened
	proposing chan struct{}        // held from a proposal to its outcome
	changing  sync.Mutex           // held across a change of members

	standing, handingOver, leaving, removed atomic.Bool
	invitation                              atomic.Pointer[invitation]
	stuckSince                              atomic.Pointer[time.Time]

	superviseNow, surveyNow, electNow signal
	counters                          counters
}

// signal wakes a goroutine, once for any number of sends.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

var errStopped = errors.New("this node is stopping")

// New loads or makes the node's identity. Nothing runs until Start.
func New(config Config) (*Node, error) {
	n := &Node{
		config: config, log: config.Logger, clock: newClock(config.Wall), proposing: make(chan struct{}, 1),
		superviseNow: make(signal, 1), surveyNow: make(signal, 1), electNow: make(signal, 1),
	}
	known, err := loadIdentity(config.Dir)
	if err != nil {
		return nil, err
	}
	n.id = known.ID
	n.identity.Store(known)
	for _, peer := range known.Peers {
		n.book.note(peer)
	}
	n.book.note(n.self())
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.view.Store(n.newView(""))
	if n.port, err = newPort(n); err != nil {
		return nil, err
	}
	n.greetings, n.greeter, n.forwarder = n.newGreetingServer(), n.newGreeter(), n.newForwarder()
	return n, nil
}

// Start opens the peer port and sets about finding the cluster.
func (n *Node) Start(host Host) error {
	n.host = host
	context.AfterFunc(n.config.FSM.Failed(), func() { n.stop(context.Cause(n.config.FSM.Failed())) })
	if n.ClusterID() != "" {
		if err := n.startRaft(); err != nil {
			return err
		}
	}
	n.tasks.Go(n.port.serve)
	n.tasks.Go(func() { _ = n.greetings.Serve(n.port.greetings) }) // it ends when the port closes
	n.tasks.Go(n.survey)
	return nil
}

func (n *Node) startRaft() error {
	dir := n.config.Dir
	if pledge := n.identity.Load().Pledge; len(pledge) > 0 {
		if err := dir.Log.Found(configurationOf(pledge)); err != nil {
			return err
		}
	}
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(n.id)
	config.Logger = newRaftLogger(n.log)
	// Raft's own timers are patient, and only a fallback: see election.go.
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = raftTimeout, raftTimeout, raftTimeout
	// This is how often an idle leader repeats its commit index. See Term.Announce.
	config.CommitTimeout = 400 * time.Millisecond
	config.MaxAppendEntries = 32
	config.ShutdownOnRemove = false
	config.NoSnapshotRestoreOnStart = true // the state file is the snapshot
	config.SnapshotInterval = 24 * time.Hour
	config.NoLegacyTelemetry = true

	n.transport = newTransport(n, config.Logger)
	r, err := raft.NewRaft(config, n.config.FSM, dir.Log, dir.Log, dir.Snapshots, n.transport)
	if err != nil {
		return fmt.Errorf("start raft: %w", err)
	}
	n.raft.Store(r)
	n.tasks.Go(n.transport.pump)
	n.tasks.Go(func() { n.supervise(r) })
	n.tasks.Go(func() { n.elect(r) })
	return nil
}

// Stopped ends, with the cause, when the node cannot go on or is closed.
func (n *Node) Stopped() context.Context { return n.ctx }

// Forwards is where the calls that followers forward arrive, as HTTP.
func (n *Node) Forwards() net.Listener { return n.port.forwards }

// ClusterID is empty until the node has founded or joined a cluster.
func (n *Node) ClusterID() string { return n.identity.Load().Cluster }

// Name returns the node's label.
func (n *Node) Name() string { return n.config.Name }

// Now returns the cluster's time in Unix milliseconds, or zero if the node has never had one.
func (n *Node) Now() int64 { return n.clock.now() / int64(time.Millisecond) }

// Close stops the node. It fails if the disk keeps Raft from stopping, and
// the directory must then be left open.
func (n *Node) Close() error {
	n.stop(errStopped)
	_ = n.greetings.Close() // its listener is closed with the port
	n.port.close()
	n.greeter.CloseIdleConnections()
	n.forwarder.CloseIdleConnections()

	done := make(chan struct{})
	go func() {
		defer close(done)
		n.tasks.Wait()
		if r := n.raft.Load(); r != nil {
			_ = r.Shutdown().Error() // it has no failures
		}
	}()
	for {
		select {
		case <-done:
			return n.config.Dir.Disk.Trouble()
		case <-time.After(tick):
			if err := n.config.Dir.Disk.Trouble(); err != nil {
				return err
			}
		}
	}
}

// pause waits for the duration, and reports whether ctx is still live.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// await returns a Raft operation's outcome, or gives up on it when ctx ends:
// its own timeout covers only enqueueing, and after a shutdown it can hang for good.
func await[F raft.Future](ctx context.Context, start func() F) (future F, err error) {
	done := make(chan F, 1)
	go func() {
		future := start()
		_ = future.Error() // waits; the error is read again below
		done <- future
	}()
	select {
	case future = <-done:
		return future, future.Error()
	case <-ctx.Done():
		return future, context.Cause(ctx)
	}
}
