package cluster

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/internal/codec"
	"github.com/raftid/raftid/store"
)

// member is a node as others know it.
type member struct {
	ID      string `cbor:"1,keyasint"`
	Name    string `cbor:"2,keyasint,omitempty"`
	Address string `cbor:"3,keyasint,omitempty"`
}

// label is what Raft stores as the member's address. Nothing is dialled by it:
// it is the name and address at the time of joining, for a node that has heard
// no newer ones. The ID makes it unique, as Raft demands.
func (m member) label() raft.ServerAddress {
	return raft.ServerAddress(m.ID + " " + m.Name + " " + m.Address)
}

func memberOf(server raft.Server) member {
	_, rest, _ := strings.Cut(string(server.Address), " ")
	name, address, _ := strings.Cut(rest, " ")
	return member{ID: string(server.ID), Name: name, Address: address}
}

func configurationOf(voters []member) (configuration raft.Configuration) {
	for _, m := range voters {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: m.label()})
	}
	return configuration
}

func clusterIDOf(founders []member) string {
	hash := sha256.New()
	for _, m := range founders {
		hash.Write([]byte(m.ID))
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// identity is what a node keeps about itself, outside the log.
type identity struct {
	ID      string `cbor:"1,keyasint"`
	Cluster string `cbor:"2,keyasint,omitempty"`
	// Pledge is the founders, by ID. With Cluster set, the node is one of them.
	Pledge []member `cbor:"3,keyasint,omitempty"`
	// Joined is set once the node has been a voter. It then does not ask to
	// join again, so that removing it lasts.
	Joined bool `cbor:"4,keyasint,omitempty"`
	// Peers is where the other members were last heard from.
	Peers []member `cbor:"5,keyasint,omitempty"`
}

func newIdentity() *identity {
	id := make([]byte, 12)
	_, _ = rand.Read(id) // it never fails
	return &identity{ID: hex.EncodeToString(id)}
}

func loadIdentity(dir *store.Dir) (*identity, error) {
	saved, err := dir.Log.Identity()
	if err != nil {
		return nil, err
	}
	if saved == nil {
		fresh := newIdentity()
		return fresh, fresh.save(dir, "identity")
	}
	known := new(identity)
	return known, codec.Strict.Unmarshal(saved, known)
}

func (i *identity) save(dir *store.Dir, step string) error {
	encoded, err := codec.Strict.Marshal(i)
	if err != nil {
		return err
	}
	return dir.Log.SaveIdentity(step, encoded)
}

// updateIdentity shows a change to others only once it is durable.
func (n *Node) updateIdentity(step string, change func(*identity)) error {
	next := *n.identity.Load()
	change(&next)
	if err := next.save(n.config.Dir, step); err != nil {
		return err
	}
	n.identity.Store(&next)
	return nil
}

// FoundAlone makes a new directory a cluster of one. Its log starts on top of
// the state that the directory holds, which is empty unless it was restored.
func FoundAlone(dir *store.Dir) error {
	alone := newIdentity()
	founders := []member{{ID: alone.ID}}
	alone.Cluster, alone.Joined = clusterIDOf(founders), true
	if err := dir.Snapshots.Restart(configurationOf(founders)); err != nil {
		return err
	}
	return alone.save(dir, "identity")
}

// addressBook has each node's name and address, by ID. It is kept outside the
// log because every address may change at once, and then nothing can be committed.
type addressBook struct {
	mu    sync.Mutex
	known map[string]member
}

func (b *addressBook) note(m member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.known == nil {
		b.known = map[string]member{}
	}
	b.known[m.ID] = m
}

// latest returns what the book has for a member, or else the member as given.
func (b *addressBook) latest(m member) member {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known, found := b.known[m.ID]; found {
		return known
	}
	return m
}

func (n *Node) self() member {
	return member{ID: n.id, Name: n.config.Name, Address: n.config.Advertise}
}

// seat is a member and its standing.
type seat struct {
	member
	voter bool
}

// seats returns the members, as the newest configuration in this node's log has them.
func (n *Node) seats() (seats []seat) {
	if r := n.raft.Load(); r != nil {
		for _, server := range r.GetConfiguration().Configuration().Servers {
			seats = append(seats, seat{n.book.latest(memberOf(server)), server.Suffrage == raft.Voter})
		}
	}
	return seats
}

func (n *Node) seat(id string) (seat, bool) {
	for _, s := range n.seats() {
		if s.ID == id {
			return s, true
		}
	}
	return seat{member: n.book.latest(member{ID: id})}, false
}

func (n *Node) voters() (voters []member) {
	for _, s := range n.seats() {
		if s.voter {
			voters = append(voters, s.member)
		}
	}
	return voters
}

func (n *Node) members() (members []member) {
	for _, s := range n.seats() {
		members = append(members, s.member)
	}
	return members
}

func majorityOf(voters []member) int { return len(voters)/2 + 1 }
