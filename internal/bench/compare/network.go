package main

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/localcluster"
)

// network stands between the members of a cluster, raftid's or etcd's. Each
// member advertises a proxy in front of its peer port.
type network struct {
	session *session
	oneWay  time.Duration
	// cuttable networks look up who dialled each connection.
	cuttable bool
	cut      atomic.Pointer[cut]
}

// cut is a member that is isolated: its process, and its real peer address.
type cut struct {
	pid     int
	address string
}

func (s *session) newNetwork(roundTrip time.Duration, cuttable bool) *network {
	return &network{session: s, oneWay: roundTrip / 2, cuttable: cuttable}
}

// advertise returns the address by which to reach target. A nil network adds nothing.
func (n *network) advertise(target string) (string, error) {
	if n == nil {
		return target, nil
	}
	address, err := localcluster.FreeAddress()
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	n.session.cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go n.relay(conn, target)
		}
	}()
	return address, nil
}

// isolate drops all that a member sends or is sent from now on. As in a real
// partition, nobody is told: no connection is closed or refused.
func (n *network) isolate(pid int, address string) { n.cut.Store(&cut{pid, address}) }

func (n *network) relay(near net.Conn, target string) {
	defer near.Close()
	var socket string
	if n.cuttable {
		socket = socketAt(near.RemoteAddr(), near.LocalAddr())
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	involved := sync.OnceValue(func() bool {
		c := n.cut.Load()
		return c.address == target || holdsSocket(c.pid, socket)
	})
	severed := func() bool { return n.cut.Load() != nil && involved() }

	back := make(chan struct{})
	go func() { n.carry(near, far, severed); close(back) }()
	n.carry(far, near, severed)
	<-back
}

// carry delays each piece by itself, so that latency does not limit throughput.
func (n *network) carry(to net.Conn, from io.Reader, severed func() bool) {
	const pieceBytes, piecesInFlight = 64 << 10, 1024
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, piecesInFlight)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, pieceBytes); ; {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			pieces <- piece{slices.Clone(buffer[:size]), time.Now().Add(n.oneWay)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		if !severed() {
			_, _ = to.Write(p.data) // the other direction notices a broken connection
		}
	}
	if !severed() {
		_ = to.Close()
	}
}
