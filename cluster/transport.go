package cluster

import (
	"io"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	rpcTimeout  = 5 * time.Second
	pooledConns = 2
	// snapshotBytesPerTimeout is the slowest that a snapshot may travel.
	snapshotBytesPerTimeout = 4 << 20
	queuedRPCs              = 8
)

// transport is Raft's network transport with the library's traps worked around.
// It embeds the concrete type, or Raft would find no support for pre-votes.
type transport struct {
	*raft.NetworkTransport
	node *Node
	rpcs chan raft.RPC
}

func newTransport(n *Node, logger hclog.Logger) *transport {
	t := &transport{node: n, rpcs: make(chan raft.RPC, queuedRPCs)}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: stream{n.port.raft, n}, ServerAddressProvider: stream{}, Logger: logger,
		Timeout: rpcTimeout, MaxPool: pooledConns, MsgpackUseNewTimeFormat: true,
		MaxRPCsInFlight: 1, // one entry is in flight at a time anyway
	})
	t.TimeoutScale = snapshotBytesPerTimeout
	t.NetworkTransport.SetHeartbeatHandler(t.heartbeat)
	return t
}

// stream makes a node's ID its address, as far as Raft is concerned.
type stream struct {
	*lane
	node *Node
}

func (stream) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	return raft.ServerAddress(id), nil
}

func (s stream) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	return s.node.port.dialMember(s.node.ctx, string(id), raftProtocol)
}

func (t *transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.node.id) }

func (t *transport) Consumer() <-chan raft.RPC { return t.rpcs }

// SetHeartbeatHandler ignores Raft's handler. It changes the term off Raft's
// main goroutine, and can fork the log (hashicorp/raft#695).
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// heartbeat answers the current leader at once, so that a slow disk on this
// side does not make it step down, and passes the heartbeat on to Raft's main
// goroutine like any other message. The answer promises nothing about the log.
func (t *transport) heartbeat(rpc raft.RPC) {
	t.noteContact(rpc)
	request, r := rpc.Command.(*raft.AppendEntriesRequest), t.node.raft.Load()
	if err := t.node.config.Dir.Disk.Trouble(); err != nil {
		rpc.Respond(&raft.AppendEntriesResponse{}, err)
		return
	}
	if request.Term != r.CurrentTerm() || r.State() != raft.Follower {
		t.deliver(rpc)
		return
	}
	rpc.Respond(&raft.AppendEntriesResponse{RPCHeader: t.header(), Term: request.Term, Success: true}, nil)
	t.offer(request)
}

func (t *transport) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.node.id), Addr: []byte(t.node.id)}
}

func (t *transport) pump() {
	for {
		select {
		case rpc := <-t.NetworkTransport.Consumer():
			if rpc.Reader != nil {
				rpc.Reader = stallReader{rpc.Reader, t.node.port.cutRaft}
			}
			t.noteContact(rpc)
			t.deliver(rpc)
		case <-t.node.ctx.Done():
			_ = t.Close() // it has no failures
			return
		}
	}
}

func (t *transport) noteContact(rpc raft.RPC) {
	if request, ok := rpc.Command.(*raft.AppendEntriesRequest); ok {
		if t.node.contact.note(string(request.ID), request.Term, request.LeaderCommitIndex) {
			t.node.superviseNow.send()
		}
	}
}

func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.rpcs <- rpc:
	case <-t.node.ctx.Done():
	}
}

// offer gives Raft a message whose answer nobody wants, unless Raft is busy.
func (t *transport) offer(message raft.WithRPCHeader) {
	select {
	case t.rpcs <- raft.RPC{Command: message, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
}

// AppendEntries keeps trying while the follower is away. Were it to fail, Raft
// would back off for up to ten seconds, and keep a restarted node waiting.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	send := func() error {
		return t.send(func() error { return t.NetworkTransport.AppendEntries(id, target, request, response) })
	}
	if isHeartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0; isHeartbeat {
		return send()
	}
	repeated := false
	return t.persist(id, request.Term, func() error {
		// An outdated commit index would have the follower take itself to be
		// caught up. Zero says nothing, and a message with the newer one follows.
		if repeated && t.node.raft.Load().CommitIndex() > request.LeaderCommitIndex {
			request.LeaderCommitIndex = 0
		}
		repeated = true
		return send()
	})
}

// InstallSnapshot holds a failure back until the follower is there again, for the same reason.
func (t *transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress,
	request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader,
) error {
	err := t.NetworkTransport.InstallSnapshot(id, target, request, response, data)
	if snapshot, ok := data.(io.Closer); ok && err != nil {
		_ = snapshot.Close() // an open one would hold up compaction
		heartbeat := &raft.AppendEntriesRequest{RPCHeader: t.header(), Term: request.Term}
		_ = t.persist(id, request.Term, func() error {
			return t.AppendEntries(id, target, heartbeat, new(raft.AppendEntriesResponse))
		})
	}
	return err
}

// persist repeats send until it works, while this node leads the follower in the term.
func (t *transport) persist(id raft.ServerID, term uint64, send func() error) error {
	for {
		err := send()
		if err == nil || !pause(t.node.ctx, tick) {
			return err
		}
		r := t.node.raft.Load()
		if _, seated := t.node.seat(string(id)); !seated || r.State() != raft.Leader || r.CurrentTerm() != term {
			return err
		}
	}
}

// send makes one call. A node that cannot write stays silent, so that another
// is elected. A quick failure is tried again: the pool may hold connections to
// a process that has since restarted, and a lost vote costs a timeout.
func (t *transport) send(call func() error) error {
	if err := t.node.config.Dir.Disk.Trouble(); err != nil {
		return err
	}
	began := time.Now()
	for stale := pooledConns; ; stale-- {
		if err := call(); err == nil || stale == 0 || time.Since(began) > tick {
			return err
		}
	}
}

func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestVoteRequest, response *raft.RequestVoteResponse,
) error {
	return t.send(func() error { return t.NetworkTransport.RequestVote(id, target, request, response) })
}

func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse,
) error {
	return t.send(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, response) })
}

func (t *transport) TimeoutNow(id raft.ServerID, target raft.ServerAddress,
	request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse,
) error {
	return t.send(func() error { return t.NetworkTransport.TimeoutNow(id, target, request, response) })
}
