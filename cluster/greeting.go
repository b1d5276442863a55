package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/codec"
)

const (
	greetingTimeout = time.Second
	greetingBytes   = 1 << 20
)

// greeting is all that nodes tell each other outside Raft. Each side of an
// exchange sends its own. It works with no leader, and with no cluster.
type greeting struct {
	ID      string `cbor:"1,keyasint"`
	Name    string `cbor:"2,keyasint"`
	Address string `cbor:"3,keyasint"`
	Version string `cbor:"4,keyasint,omitempty"`
	Cluster string `cbor:"5,keyasint,omitempty"`

	Pledge  []member `cbor:"6,keyasint,omitempty"`
	Members []member `cbor:"7,keyasint,omitempty"`
	// Learners are the IDs of the members that have no vote.
	Learners []string `cbor:"8,keyasint,omitempty"`

	// WallNanos is the node's own clock, and AgreedNanos the cluster's time as it has it.
	WallNanos   int64 `cbor:"9,keyasint,omitempty"`
	AgreedNanos int64 `cbor:"10,keyasint,omitempty"`

	Leader    string `cbor:"11,keyasint,omitempty"`
	Term      uint64 `cbor:"12,keyasint,omitempty"`
	LastIndex uint64 `cbor:"13,keyasint,omitempty"`
	LastTerm  uint64 `cbor:"14,keyasint,omitempty"`
	Applied   uint64 `cbor:"15,keyasint,omitempty"`
	MayStand  bool   `cbor:"16,keyasint,omitempty"`
	// Standing is set by a node that has just decided to stand, before Raft has raised its term.
	Standing bool   `cbor:"17,keyasint,omitempty"`
	Leaving  bool   `cbor:"18,keyasint,omitempty"`
	Problem  string `cbor:"19,keyasint,omitempty"`
}

func (g *greeting) sender() member { return member{ID: g.ID, Name: g.Name, Address: g.Address} }

func (g *greeting) lists(id string) bool {
	return slices.ContainsFunc(g.Members, func(m member) bool { return m.ID == id })
}

// answer is a greeting, or why there is none.
type answer struct {
	greeting
	err error
}

func (n *Node) greeting() greeting {
	known := n.identity.Load()
	g := greeting{
		ID: n.id, Name: n.config.Name, Address: n.config.Advertise,
		Version: n.config.Version, Cluster: known.Cluster, Pledge: known.Pledge,
		Leader: n.leaderID(), Applied: n.config.FSM.Applied(), Leaving: n.leaving.Load(),
	}
	if r := n.raft.Load(); r != nil {
		// The index is read first, so that Members is at least as new.
		g.LastIndex, g.LastTerm = n.config.Dir.Log.Last()
		// In this order, a node that goes on to stand shows it in one of the three.
		g.MayStand = n.mayStand(r)
		g.Standing = n.standing.Load()
		g.Term = r.CurrentTerm()
	}
	for _, s := range n.seats() {
		if g.Members = append(g.Members, s.member); !s.voter {
			g.Learners = append(g.Learners, s.ID)
		}
	}
	if err := n.Ready(); err != nil {
		g.Problem = err.Error()
	}
	g.WallNanos, g.AgreedNanos = n.clock.wall().UnixNano(), n.clock.now()
	return g
}

// learn takes in a greeting from another node, whichever side began the exchange.
func (n *Node) learn(g *greeting) {
	if g.ID == n.id || g.Cluster == "" || g.Cluster != n.ClusterID() {
		return
	}
	for _, m := range g.Members {
		if m.Address != "" && n.book.latest(member{ID: m.ID}).Address == "" {
			n.book.note(m)
		}
	}
	n.book.note(g.sender())
	// Only a leader whose log is not behind this node's can say who the members are.
	r := n.raft.Load()
	if r == nil || g.Leader != g.ID || g.Term < r.CurrentTerm() || g.LastIndex < r.CommitIndex() {
		return
	}
	if g.lists(n.id) {
		n.removed.Store(false)
	} else if n.identity.Load().Joined && n.removed.CompareAndSwap(false, true) {
		n.host.Removed()
		n.log.Warn("this node was removed from its cluster and issues nothing; stop it, or add it back with `raftid cluster join`")
	}
}

// greet exchanges greetings with whichever node is at an address.
func (n *Node) greet(ctx context.Context, address string) answer {
	own := n.greeting()
	sent := time.Now()
	g, err := post[greeting](ctx, n.greeter, codec.Lenient, "http://"+address+"/greet", own)
	if err != nil {
		return answer{err: err}
	}
	n.learn(&g)
	if g.ID != n.id && g.Cluster != "" && g.Cluster == n.ClusterID() {
		n.clock.sample(&g, sent)
		n.clock.agree(n.id, n.voters())
	}
	return answer{greeting: g}
}

// greetMember is greet, and fails if another node has the member's address.
func (n *Node) greetMember(ctx context.Context, m member) answer {
	switch {
	case m.ID == n.id:
		return answer{greeting: n.greeting()}
	case m.Address == "":
		return answer{err: errors.New("its address is not known yet")}
	}
	got := n.greet(ctx, m.Address)
	switch {
	case got.err != nil || got.ID == m.ID:
		return got
	case got.Cluster != "" && got.Cluster != n.ClusterID():
		return answer{err: fmt.Errorf("the node at %s belongs to another cluster, %s", m.Address, got.Cluster)}
	}
	return answer{err: fmt.Errorf("another node, %s, is now at %s", got.Name, m.Address)}
}

func (n *Node) greetMembers(ctx context.Context, members []member) []answer {
	return inParallel(members, func(m member) answer { return n.greetMember(ctx, m) })
}

func inParallel[In, Out any](inputs []In, do func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var all sync.WaitGroup
	for i, input := range inputs {
		all.Go(func() { outputs[i] = do(input) })
	}
	all.Wait()
	return outputs
}

func (n *Node) newGreeter() *http.Client {
	return &http.Client{Transport: newPeerTransport(func(ctx context.Context, address string) (net.Conn, error) {
		return n.port.dial(ctx, address, "", greetingProtocol)
	})}
}

func (n *Node) newGreetingServer() *http.Server {
	routes := http.NewServeMux()
	routes.Handle("POST /greet", handle(func(_ context.Context, g greeting) (greeting, error) {
		n.learn(&g)
		return n.greeting(), nil
	}))
	routes.Handle("POST /admit", handle(n.admit))
	routes.Handle("POST /invite", handle(n.invite))
	routes.Handle("POST /applied", handle(func(ctx context.Context, index uint64) (string, error) {
		return n.id, n.config.FSM.WaitApplied(ctx, index)
	}))
	return &http.Server{
		Handler: routes, ReadHeaderTimeout: handshakeTimeout, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
	}
}

func handle[Request, Reply any](serve func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, greetingBytes))
		if err == nil {
			err = codec.Lenient.Unmarshal(body, &request)
		}
		if err == nil {
			body, err = codec.Lenient.Marshal(outcomeOf(serve(r.Context(), request)))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = w.Write(body) // the caller tries again
	}
}
