package localcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Free ports lie below the ephemeral ranges of Linux and macOS, so that no
// outgoing connection takes one while its node is down.
const (
	lowestPort   = 12000
	highestPort  = 32000
	portAttempts = 1000
)

// claims keeps the sockets that mark ports as taken from the garbage collector.
var claims struct {
	sync.Mutex
	sockets []net.PacketConn
}

// Ports are the ports of one node. With Redis 0 it has no Redis front door.
type Ports struct{ HTTP, Peer, Redis int }

func (p Ports) plus(offset int) Ports {
	p.HTTP += offset
	p.Peer += offset
	if p.Redis != 0 {
		p.Redis += offset
	}
	return p
}

// FreePorts returns three ports from FreePort.
func FreePorts() (ports Ports, err error) {
	for _, port := range []*int{&ports.HTTP, &ports.Peer, &ports.Redis} {
		if *port, err = FreePort(); err != nil {
			return Ports{}, err
		}
	}
	return ports, nil
}

// FreeAddress returns 127.0.0.1 with a port from FreePort.
func FreeAddress() (string, error) {
	port, err := FreePort()
	return loopback(port), err
}

// FreePort returns a loopback TCP port that no other call, in any process,
// returns while this process lives. The claim is a UDP socket with the same
// number: it needs no shared file, and the kernel frees it.
func FreePort() (port int, err error) {
	for range portAttempts {
		port = lowestPort + rand.IntN(highestPort-lowestPort)
		if err = claim(loopback(port)); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no free loopback port from %d to %d: %w", lowestPort, highestPort, err)
}

func claim(address string) error {
	socket, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		_ = socket.Close()
		return err
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, socket)
	return listener.Close()
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
