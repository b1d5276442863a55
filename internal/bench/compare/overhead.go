package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// overheadFrames matches the functions that serve only tokens and metrics.
// Every time.Since counts, whoever calls it.
const overheadFrames = `raftid/internal/(auth|metrics)|prometheus|[aA]uthenticate|^time\.Since$`

var focusShare = regexp.MustCompile(`accounting for \S+, ([0-9.e+]+)% of`)

// measureOverhead compares nodes with and without a token. Metrics cannot be
// turned off, so their cost comes from a profile.
func measureOverhead(s *session) {
	open, guarded := s.startCluster(shape{open: true, profiled: true}), s.startCluster(shape{profiled: true})
	w := s.workload(open, bench.Ordered, 1)
	check(w.Create(s.ctx, guarded.leader.client))
	restricted := *guarded.leader
	restricted.http.Token = must(restricted.client.CreateToken(s.ctx, api.TokenSpec{Name: "bench", Scope: api.ScopeIssue, Patterns: []string{"raftid-bench-*"}})).Secret
	without := s.draw(w, viaHTTP, open.leader, usual).as("ordered, no token")
	with := s.draw(w, viaHTTP, &restricted, usual).as("ordered, issue token")
	s.measure(1, without, with)
	s.ratio("rate with a token / without", with, without, none)

	check(restricted.profile.Start(s.ctx))
	check(must(with.run(s.rounded(4))).Err())
	file := filepath.Join(s.dir, "cpu.pprof")
	check(os.WriteFile(file, must(restricted.profile.Stop(s.ctx)), 0o600))
	top, err := exec.CommandContext(s.ctx, "go", "tool", "pprof", "-top", "-nodefraction=0", "-focus", overheadFrames, file).CombinedOutput()
	found := focusShare.FindSubmatch(top)
	if err != nil || found == nil {
		check(fmt.Errorf("go tool pprof gave no share: %.300s", top))
	}
	s.figure("share of the leader's CPU in tokens and metrics", must(strconv.ParseFloat(string(found[1]), 64)), "%", report.AtMost(5))
}
