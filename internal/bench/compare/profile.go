package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// saveProfile overwrites the profile of an earlier round.
func (s *session) saveProfile(label string, profile []byte) {
	check(os.MkdirAll(s.profile, 0o755))
	name := unsafeInName.ReplaceAllString(s.result.Name+" "+label, "-")
	check(os.WriteFile(filepath.Join(s.profile, name+".pprof"), profile, 0o644))
}

// withProfiles runs body. Under -profile it saves CPU profiles of this process
// and of each cluster's leader and follower, numbered as the clusters started.
func (s *session) withProfiles(t *trial, body func()) {
	if s.profile == "" || t.Peer || len(s.clusters) == 0 {
		body()
		return
	}
	for _, c := range s.clusters {
		check(c.leader.profile.Start(s.ctx))
		check(c.follower.profile.Start(s.ctx))
	}
	var own bytes.Buffer
	check(pprof.StartCPUProfile(&own))
	func() {
		defer pprof.StopCPUProfile()
		body()
	}()
	s.saveProfile(t.String()+" of harness", own.Bytes())
	for i, c := range s.clusters {
		for _, n := range []*node{c.leader, c.follower} {
			s.saveProfile(fmt.Sprintf("%s of %s %d", t, n.role, i+1), must(n.profile.Stop(s.ctx)))
		}
	}
}

// saveHeaps saves heap profiles under -profile.
func (s *session) saveHeaps(c *cluster, when string) {
	if s.profile != "" {
		for _, n := range c.nodes[:2] {
			s.saveProfile(when+" heap of "+n.role, must(n.profile.Heap(s.ctx)))
		}
	}
}
