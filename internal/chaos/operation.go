package chaos

import (
	"errors"
	"net/http"
	"os"
	"slices"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/localcluster"
)

// The operations in this file take several steps. Each begins with the cluster
// in service, so the other nodes hold all the data, and returns it to service.

// The writes that found a cluster and that install a snapshot.
var (
	foundingSteps = []string{"identity", "pledge", "log", "vote"}
	installSteps  = []string{"receive", "install", "snapshot"}
)

// foundWithCrash founds the cluster while one founder dies half-way.
func (h *harness) foundWithCrash(victim *member, step string) {
	victim.crashAt(step, 0)
	for _, m := range h.members() {
		m.revive()
	}
	victim.awaitCrash()
	h.heal()
}

func (h *harness) transfer(to *member) {
	h.await("leadership to pass to "+to.Name, func() error {
		if status, err := to.Status(h.t.Context()); err == nil && status.Leader == to.Name {
			return nil
		}
		_, _, err := call[nothing](to, http.MethodPost, "/v1/cluster/transfer", api.TransferRequest{Name: to.Name})
		return err
	})
	h.awaitService()
}

func (h *harness) restart(m *member) {
	h.must(m.stop())
	h.awaitService()
}

// wipe empties a node, which must then replace its namesake by itself.
func (h *harness) wipe(m *member) {
	m.wipe()
	h.awaitService()
}

// replace adds the spare node, by its own flag or by an admin call, and then
// removes old, which becomes the spare.
func (h *harness) replace(old *member, byFlag bool) {
	spare := h.slots[slices.IndexFunc(h.slots, func(m *member) bool { return !m.active.Load() })]
	stays := h.others(old)[0]
	spare.Peers, spare.Join = nil, nil
	if byFlag {
		spare.Join = []string{stays.PeerAddress()}
	}
	spare.revive()
	if !byFlag {
		h.changeMembers(stays, spare.Name, true, http.MethodPost, "/v1/cluster/join", &api.JoinRequest{Address: spare.PeerAddress()})
	}
	spare.active.Store(true)
	h.awaitService()

	old.active.Store(false)
	old.retire("remove")
	h.changeMembers(stays, old.Name, false, http.MethodDelete, "/v1/cluster/nodes/"+old.Name, nil)
	h.updatePeers()
	h.awaitService()
	old.wipe()
}

// changeMembers repeats a call until the named node is a member, or is not.
func (h *harness) changeMembers(via *member, name string, present bool, method, path string, request *api.JoinRequest) {
	h.await(method+" "+path, func() error {
		status, err := via.Status(h.t.Context())
		if err != nil || slices.ContainsFunc(status.Nodes, func(node api.Node) bool { return node.Name == name }) == present {
			return err
		}
		_, _, err = call[nothing](via, method, path, request)
		return err
	})
}

// updatePeers does what an operator would: it lists today's members in --peers.
func (h *harness) updatePeers() {
	var peers []string
	for _, m := range h.members() {
		peers = append(peers, m.PeerAddress())
	}
	for _, m := range h.members() {
		m.Peers, m.Join = peers, nil
	}
}

// readdress moves every node at once, one of them to where another has been.
func (h *harness) readdress() {
	h.killAll()
	port, err := localcluster.FreePort()
	h.must(err)
	for _, m := range h.members() {
		m.Ports.Peer, port = port, m.Ports.Peer
	}
	h.updatePeers()
	h.awaitService()
}

// useWrongSecret restarts a node with another secret. It must stay outside, or
// refuse to start, while the others serve.
func (h *harness) useWrongSecret(m *member) {
	m.kill()
	secret := m.Secret
	m.Secret = "not " + secret
	h.must(m.Start())
	h.awaitOutsider(m)
	m.kill()
	m.Secret = secret
	h.awaitService()
}

// awaitOutsider checks that a node stays unready while the others serve.
func (h *harness) awaitOutsider(m *member) {
	h.await(m.Name+" to answer or end", func() error {
		if _, err := m.Status(h.t.Context()); err != nil && m.Running() {
			return err
		}
		return nil
	})
	for _, other := range h.others(m) {
		h.await(other.Name+" to serve", func() error { return h.probe(other) })
	}
	if m.Ready(h.t.Context()) == nil {
		h.history.Report(history.Expected.Broken("%s is ready though it should be shut out", m.Name))
	}
}

// meetStranger puts a node of another cluster, with the same secret and name, at
// a member's address. The member itself comes back elsewhere with --join aimed
// at the stranger. Neither cluster may take the other's node.
func (h *harness) meetStranger(m *member) {
	dir, err := os.MkdirTemp(h.dir, "stranger-")
	h.must(err)
	foreign, err := localcluster.New(localcluster.Config{Binary: h.binary, Dir: dir, Nodes: 1, Secret: m.Secret, Token: adminToken})
	h.must(err)
	defer foreign.Kill()
	stranger := foreign.Nodes()[0]
	m.kill()
	stranger.Name = m.Name
	stranger.Ports.Peer, m.Ports.Peer = m.Ports.Peer, stranger.Ports.Peer
	h.must(foreign.Start(h.t.Context()))
	before, err := stranger.Status(h.t.Context())
	h.must(err)

	m.Peers, m.Join = nil, []string{stranger.PeerAddress()}
	h.awaitService()
	after, err := stranger.Status(h.t.Context())
	h.must(errors.Join(err, stranger.Ready(h.t.Context())))
	if after.ID != before.ID || after.ID == h.status().ID || after.Term != before.Term || len(after.Nodes) != 1 {
		h.history.Report(history.Expected.Broken("the other cluster went from %+v to %+v", before, after))
	}
	h.updatePeers()
}

func (h *harness) crashInSnapshot(m *member, step string) {
	m.crashAt(step, 0)
	h.writeUntil(m.Name+" to take a snapshot", h.others(m)[0], func() bool { return !m.Running() })
	h.awaitService()
}

// crashInInstall keeps a follower down until the leader has dropped the entries
// that it lacks, and has it die while it takes the snapshot instead.
func (h *harness) crashInInstall(m *member, step string) {
	m.kill()
	installs := m.board.Writes("receive")
	for attempt := 0; m.board.Writes("receive") == installs; attempt++ {
		if attempt == 3 {
			h.t.Fatalf("%s caught up without a snapshot", m.Name)
		}
		m.kill()
		snapshots := h.leader.board.Writes("snapshot")
		h.writeUntil("the log to move on", h.leader, func() bool { return h.leader.board.Writes("snapshot") >= snapshots+3 })
		m.crashAt(step, 0)
		m.revive()
		h.writeUntil(m.Name+" to get a snapshot", h.leader, func() bool { return !m.Running() || m.Ready(h.t.Context()) == nil })
	}
	h.awaitService()
}

// writeUntil fills the log with entries until something has come about.
func (h *harness) writeUntil(what string, via *member, done func() bool) {
	h.t.Helper()
	h.awaitTrue(what, func() bool {
		for range snapshotEvery {
			if done() || probeSequence.advanceBy(via, 1) != nil {
				break
			}
		}
		return done()
	})
}
