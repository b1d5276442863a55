package main

import (
	"os"
	"path/filepath"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
	"github.com/raftid/raftid/internal/localcluster"
)

// measureAdmin times the commands that change a cluster's shape. Each can run
// only once in a row, so a round is a new cluster that goes through them all.
func measureAdmin(s *session) {
	const sequences = 1000
	var names []string
	seconds := make(map[string][]float64)
	step := func(name string, n *node, args ...string) {
		if seconds[name] == nil {
			names = append(names, name)
		}
		seconds[name] = append(seconds[name], timed(func() { must(n.command(s.ctx, nil, args...)) }))
	}
	for range s.rounds {
		s.scope(func() {
			c := s.startCluster(shape{})
			s.workload(c, bench.Ordered, sequences)
			ctx := s.patient(startTimeout)
			dir := must(os.MkdirTemp(s.dir, "recovery"))
			file := filepath.Join(dir, "backup")
			step("backup", c.leader, "backup", file)

			newcomer := s.wrap(c, must(c.Add()))
			check(newcomer.Start())
			check(localcluster.Poll(ctx, func() error { return newcomer.client.Alive(ctx) }))
			step("cluster join", c.leader, "cluster", "join", newcomer.PeerAddress())
			step("cluster remove", c.leader, "cluster", "remove", newcomer.Name)
			step("cluster transfer", c.leader, "cluster", "transfer")

			lone := must(localcluster.New(localcluster.Config{Binary: c.binary, Dir: dir, Nodes: 1, Token: c.token}))
			s.cleanup(lone.Kill)
			restored := s.wrap(c, lone.Nodes()[0])
			step("restore", restored, "restore", file, "--data-dir", restored.DataDir)
			check(restored.Start())
			must(lone.Leader(ctx))
			step("unseal", restored, "unseal", "--skip", "1000")
		})
	}
	for _, name := range names {
		s.figure(counted("raftid "+name+", with %s sequences", sequences), 1000*report.Median(seconds[name]), "ms", none)
	}
}
