package main

import (
	"net"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// stall opens connections to both of a node's ports. Half send nothing, and
// half stop in the middle of a request.
func (s *session) stall(n *node) {
	kinds := []struct{ address, text string }{
		{n.http.Address, ""},
		{n.http.Address, "POST /v1/sequences/stalled/next HTTP/1.1\r\nHost: "},
		{n.redis.Address, ""},
		{n.redis.Address, "*2\r\n$4\r\nAUTH\r\n$52\r\n"},
	}
	for i := range s.stalls {
		kind := kinds[i%len(kinds)]
		conn := must(new(net.Dialer).DialContext(s.ctx, "tcp", kind.address)).(*net.TCPConn)
		s.cleanup(func() { _ = conn.Close() })
		// Without a reset, the ports would stay taken for a minute.
		check(conn.SetLinger(0))
		must(conn.Write([]byte(kind.text)))
	}
}

func measureStalls(s *session) {
	c := s.startCluster(shape{})
	w := s.workload(c, bench.Ordered, 1)
	for _, via := range []string{viaHTTP, viaRedis} {
		alone, beside := s.draw(w, via, c.leader, usual), s.draw(w, via, c.leader, usual).as("ordered, beside stalls")
		beside.run = func(length time.Duration) (result bench.Result, err error) {
			// The node takes a moment to accept them all, and to let them go.
			defer s.sleep(length / 2)
			s.scope(func() {
				s.stall(c.leader)
				s.sleep(length / 2)
				result, err = alone.run(length)
			})
			return result, err
		}
		s.measure(0.5, alone, beside)
		s.ratio(counted(via+" beside %s open or stalled connections / alone", s.stalls), beside, alone, report.AtLeast(0.8))
	}
	s.figure("peak resident memory of the node", c.memory(peakResident), "MB", none)
}
