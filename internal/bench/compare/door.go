package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// The interfaces, as the tables name them.
const (
	viaHTTP   = "HTTP"
	viaRedis  = "RESP"
	viaClient = "Go"
	viaCLI    = "CLI"
)

// draw returns the trial of a workload at one node.
func (s *session) draw(w bench.Workload, via string, n *node, connections int) *trial {
	var open bench.Opener
	switch via {
	case viaHTTP:
		open = w.HTTP(n.http)
	case viaRedis:
		open = w.Redis(n.redis)
	case viaClient:
		open = w.Client(n.client)
	case viaCLI:
		open = n.drawByCommand(w)
	}
	return s.load(report.Case{System: n.role, Call: string(w.Kind), Via: via, Connections: connections, Batch: w.Batch}, open)
}

// connectionless makes an Opener from a call that needs no set-up.
func connectionless(call func(context.Context, *bench.Tally) error) bench.Opener {
	return func(ctx context.Context, _ int) (bench.Caller, error) {
		return bench.Caller{Call: func(t *bench.Tally) error { return call(ctx, t) }}, nil
	}
}

// drawByCommand starts a process for each call.
func (n *node) drawByCommand(w bench.Workload) bench.Opener {
	args := []string{"next", w.Names[0], "-n", strconv.Itoa(w.Batch)}
	switch w.Kind {
	case bench.Snowflake:
		args = append([]string{"snowflake"}, args...)
	case bench.Gapless:
		args = []string{"record", "add", w.Names[0]}
	}
	return connectionless(func(ctx context.Context, t *bench.Tally) error {
		var input []byte
		for i := 0; w.Kind == bench.Gapless && i < w.Batch; i++ {
			input = append(bench.AppendRecord(input), '\n')
		}
		output, err := n.command(ctx, input, args...)
		if err != nil {
			return err
		}
		return t.Expect(w.Batch, func() error { return t.AddJSON(0, output) })
	})
}

// command runs raftid as a client of the node, and returns its JSON output.
func (n *node) command(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, n.binary, args...)
	cmd.Env = []string{"RAFTID_SERVER=" + n.URL(), "RAFTID_TOKEN=" + n.http.Token, "RAFTID_JSON=true"}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("raftid %s: %w: %.300s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return output, nil
}

// tabulateIDs varies one thing at a time, from single IDs at the leader.
func tabulateIDs(via string) func(*session) {
	// The largest batches take few connections, or one round would last seconds.
	const many, few = 1000, 2
	return func(s *session) {
		c := s.startCluster(shape{})
		var trials []*trial
		for _, kind := range bench.Kinds {
			if via == viaRedis && !kind.HasRedis() {
				continue
			}
			w := s.workload(c, kind, 1)
			base, others := usual, []int{1, many}
			if via == viaCLI {
				base, others = 1, []int{usual}
			}
			trials = append(trials, s.draw(w, via, c.leader, base), s.draw(w, via, c.follower, base))
			for _, connections := range others {
				trials = append(trials, s.draw(w, via, c.leader, connections))
			}
			trials = append(trials,
				s.draw(w.InBatches(100), via, c.leader, base),
				s.draw(w.InBatches(kind.MaxBatch()), via, c.leader, min(base, few)))
		}
		if via == viaCLI {
			s.measure(0.1, trials...)
		} else {
			s.measure(0.25, trials...)
		}
	}
}
