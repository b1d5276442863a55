package cluster

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
)

// notices remembers what was last said on each topic, so that a state that
// lasts is logged once.
type notices struct {
	mu   sync.Mutex
	last map[string]string
}

const waitingTopic = "waiting"

func (n *notices) changed(topic, state string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.last[topic] == state {
		return false
	}
	if n.last == nil {
		n.last = map[string]string{}
	}
	n.last[topic] = state
	return true
}

func (n *notices) get(topic string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.last[topic]
}

// wait says what keeps the node from being a voter.
func (n *notices) wait(log *slog.Logger, reason string) {
	if n.changed(waitingTopic, reason) && reason != "" {
		log.Info(reason)
	}
}

func (n *notices) waitingFor() string { return n.get(waitingTopic) }

// kindOf describes a failure to reach a node, without the details that differ each time.
func kindOf(err error) string {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case unresolved:
		return "its name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "nothing listens at its address"
	case network, errors.Is(err, io.EOF), errors.Is(err, context.DeadlineExceeded):
		return "it does not answer"
	}
	return err.Error()
}

// repeatAfter is how long one of Raft's warnings is not repeated.
const repeatAfter = time.Minute

// routine are Raft's warnings about things that are normal, or that the node reports in its own words.
var routine = map[string]bool{
	"failed to get previous log": true, "appendEntries rejected, sending older logs": true, "failed to get log": true,
	"previous log term mis-match": true, "clearing log suffix": true, "no known peers, aborting election": true,
	"failed to heartbeat to": true, "failed to appendEntries to": true, "failed to contact": true,
	"failed to make requestVote RPC": true, "failed to decode incoming command": true, "failed to flush response": true,
	"failed to accept connection": true, "duplicate requestVote from": true,
	"rejecting pre-vote request since we have a leader": true,
}

// raftSink writes Raft's log into the node's.
type raftSink struct {
	log    *slog.Logger
	mu     sync.Mutex
	saidAt map[string]time.Time
}

func newRaftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&raftSink{log: log.With("from", "raft"), saidAt: map[string]time.Time{}})
	return logger
}

func (s *raftSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	as := slog.LevelDebug
	if level >= hclog.Warn && !routine[message] && s.due(message) {
		as = slog.LevelWarn
	}
	s.log.Log(context.Background(), as, message, args...)
}

func (s *raftSink) due(message string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.saidAt[message]) < repeatAfter {
		return false
	}
	s.saidAt[message] = time.Now()
	return true
}
