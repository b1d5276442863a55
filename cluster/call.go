package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/codec"
)

// ForwardPath is where forwarded calls are posted, followed by the call's name.
const ForwardPath = "/leader/"

var (
	errNoLeader = errors.New("there is no leader; a majority of the nodes must be up and able to reach each other")
	errRemoved  = api.Errorf(api.Unavailable, "this node was removed from its cluster; use another node")
)

// Call is something that only the leader can do. It may be served more than
// once for one Ask, so it must be idempotent, or harmless to repeat.
type Call[Request, Reply any] struct {
	Name string
	// Serve runs on the leader. An *api.Error is final. After any other error
	// the call is tried again, with whoever leads then.
	Serve func(context.Context, *Term, Request) (Reply, error)
	// Patience is how long the call may take once it has reached a leader, if
	// that is longer than api.MaxWait.
	Patience time.Duration
}

// outcome is the reply to a call between nodes.
type outcome[Reply any] struct {
	Reply   Reply      `cbor:"1,keyasint"`
	Refusal *api.Error `cbor:"2,keyasint,omitempty"`
	Retry   string     `cbor:"3,keyasint,omitempty"`
}

func outcomeOf[Reply any](reply Reply, err error) (o outcome[Reply]) {
	if refusal, final := errors.AsType[*api.Error](err); final {
		o.Refusal = refusal
	} else if err != nil {
		o.Retry = err.Error()
	} else {
		o.Reply = reply
	}
	return o
}

// Ask gets the call served, here or on the leader. It waits out an election,
// for up to api.MaxWait. Every error is an *api.Error.
func (c Call[Request, Reply]) Ask(ctx context.Context, n *Node, request Request) (Reply, error) {
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, began.Add(max(api.MaxWait, c.Patience)))
	defer cancel()
	var cause error
	for wait := time.Millisecond; ; wait = min(2*wait, tick/2) {
		view := n.view.Load()
		reply, err := c.try(ctx, n, view, request)
		if _, final := errors.AsType[*api.Error](err); final || err == nil {
			return reply, err
		}
		if ctx.Err() == nil {
			cause = err
		}
		select {
		case <-view.replaced:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if ctx.Err() != nil || n.ctx.Err() != nil || time.Since(began) > api.MaxWait {
			return reply, Unavailable(cause)
		}
	}
}

// Unavailable turns a wait that ended without an answer into a refusal. cause may be nil.
func Unavailable(cause error) error {
	if refusal, final := errors.AsType[*api.Error](cause); final {
		return refusal
	}
	if cause == nil || errors.Is(cause, context.DeadlineExceeded) || errors.Is(cause, context.Canceled) {
		return api.Errorf(api.Unavailable, "no leader answered in time; a majority of the nodes must be up and able to reach each other. Try again")
	}
	return api.Errorf(api.Unavailable, "no leader answered in time: %v. Try again", cause)
}

func (c Call[Request, Reply]) try(ctx context.Context, n *Node, view *view, request Request) (reply Reply, err error) {
	switch {
	case n.removed.Load():
		return reply, errRemoved
	case view.leader == "":
		return reply, cmp.Or(n.obstacle(), errNoLeader)
	case view.leader == n.id:
		return c.serve(ctx, n, request)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(view.calls, cancel)()
	n.counters.forwards.Add(1)
	return post[Reply](ctx, n.forwarder, codec.Strict, "http://"+view.leader+ForwardPath+c.Name, request)
}

func (c Call[Request, Reply]) serve(ctx context.Context, n *Node, request Request) (reply Reply, err error) {
	term := n.term.Load()
	if term == nil || !term.Enter() {
		return reply, errNotLeading
	}
	defer term.Exit()
	return c.Serve(ctx, term, request)
}

// Answer serves a call that a follower has forwarded, and never forwards it again.
func (c Call[Request, Reply]) Answer(ctx context.Context, n *Node, body []byte) ([]byte, error) {
	var request Request
	if err := codec.Strict.Unmarshal(body, &request); err != nil {
		return nil, fmt.Errorf("the leader cannot read a %s call; finish upgrading the nodes: %w", c.Name, err)
	}
	return codec.Strict.Marshal(outcomeOf(c.serve(ctx, n, request)))
}

// post makes a call to another node.
func post[Reply, Request any](ctx context.Context, client *http.Client, format codec.Codec, url string, request Request) (reply Reply, err error) {
	body, err := format.Marshal(request)
	if err != nil {
		return reply, err
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	// Straight to the transport: there are no redirects or cookies, and its errors name the cause.
	response, err := client.Transport.RoundTrip(call)
	if err != nil {
		return reply, err
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(response.Body); err != nil {
		return reply, err
	}
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(body)))
	}
	var o outcome[Reply]
	if err := format.Unmarshal(body, &o); err != nil {
		return reply, err
	}
	if o.Retry != "" {
		return reply, errors.New(o.Retry)
	}
	return o.Reply, o.Refusal.Err()
}

func newPeerTransport(dial func(ctx context.Context, host string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:         func(ctx context.Context, _, host string) (net.Conn, error) { return dial(ctx, host) },
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}

// newForwarder returns a client whose host names are node IDs.
func (n *Node) newForwarder() *http.Client {
	var transport http.RoundTripper = newPeerTransport(func(ctx context.Context, host string) (net.Conn, error) {
		id, _, _ := strings.Cut(host, ":")
		return n.port.dialMember(ctx, id, forwardProtocol)
	})
	if wrap := n.config.Forward; wrap != nil {
		transport = wrap(transport)
	}
	return &http.Client{Transport: transport}
}
