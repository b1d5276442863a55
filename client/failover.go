package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// repeat says when a request may be sent again although it may have arrived.
type repeat int

const (
	// freely: a second copy at worst skips numbers, so it may even overtake a slow first one.
	freely repeat = iota
	// afterFailure: a second copy is safe but wasteful, or blurs the reply.
	afterFailure
	// never: a second copy would fail, or act twice.
	never
)

const (
	// firstPause follows the first round of failures. It doubles up to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// unreachableRounds ends a call that has reached no node at all, so that a
	// wrong address or a stopped cluster is reported without a long wait.
	unreachableRounds = 5
	// slowAllowance is how long a node may spend on a call that touches every
	// sequence or copies the state.
	slowAllowance = time.Minute
)

const tooLate = "no raftid node could serve the call in time"

// do sends r to the cluster and returns its successful reply.
func (c *Client) do(ctx context.Context, r request) (reply, error) {
	switch {
	case r.err != nil:
		return reply{}, r.err
	case c.life.Err() != nil:
		return reply{}, ErrClosed
	}
	retryUntil := time.Now().Add(c.timeout)
	deadline := retryUntil
	if r.slow {
		deadline = deadline.Add(slowAllowance)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if r.repeat != freely {
		c.preferReady(ctx)
	}
	return c.newTour(r, retryUntil).run(ctx)
}

// preferReady looks for a ready node, because a request that cannot be raced
// would be stuck with a frozen one. If there is none, the request itself
// will find out why.
func (c *Client) preferReady(ctx context.Context) {
	if len(c.servers) == 1 {
		return
	}
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, min(time.Until(deadline)/2, api.MaxWait))
	defer cancel()
	_ = c.Ready(ctx)
}

// tour takes one request from node to node until one gives an answer.
type tour struct {
	*Client
	request    request
	retryUntil time.Time

	first    int // the server that was asked first
	next     int
	busy     []bool
	failures []error // the latest of each server
	failed   int
	reached  bool
	outcomes chan outcome
}

type outcome struct {
	server int
	reply  reply
	sent   bool
	err    error
}

func (c *Client) newTour(r request, retryUntil time.Time) *tour {
	n, first := len(c.servers), int(c.preferred.Load())
	return &tour{
		Client: c, request: r, retryUntil: retryUntil, first: first, next: first,
		busy: make([]bool, n), failures: make([]error, n), outcomes: make(chan outcome, n),
	}
}

// run needs a ctx with a deadline, and its end stops the attempts that lost.
func (t *tour) run(ctx context.Context) (reply, error) {
	// Under a short deadline every node still gets its turn.
	deadline, _ := ctx.Deadline()
	patience := max(time.Millisecond, min(t.patience, time.Until(deadline)/time.Duration(len(t.servers))))
	timer := time.NewTimer(patience)
	defer timer.Stop()
	ask := func() {
		timer.Stop()
		if t.askNext(ctx) && t.request.repeat == freely {
			timer.Reset(patience)
		}
	}

	for ask(); ; {
		select {
		case <-t.life.Done():
			return reply{}, ErrClosed
		case <-ctx.Done():
			return reply{}, t.interrupted(ctx.Err())
		case <-timer.C:
			ask()
		case o := <-t.outcomes:
			if o.err != nil && ctx.Err() != nil {
				return reply{}, t.interrupted(ctx.Err())
			}
			if done, err := t.judge(o); done {
				return o.reply, err
			}
			timer.Reset(t.pause())
		}
	}
}

// askNext sends the request to the next server that is not working on it.
func (t *tour) askNext(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	for range t.servers {
		server := t.next
		t.next = (server + 1) % len(t.servers)
		if t.busy[server] || t.request.oneRound && t.failures[server] != nil {
			continue
		}
		t.busy[server] = true
		go func() {
			got, sent, err := t.exchange(ctx, t.servers[server], t.request)
			t.outcomes <- outcome{server: server, reply: got, sent: sent, err: err}
		}()
		return true
	}
	return false
}

// judge reports whether an attempt ends the tour, and with what error.
func (t *tour) judge(o outcome) (done bool, err error) {
	t.busy[o.server] = false
	if err = o.err; err == nil {
		t.reached = true
		if err = o.reply.refusal(); !errors.Is(err, api.Unavailable) {
			t.preferred.Store(int64(o.server))
			t.observe(o.reply.header.Get(api.ClusterHeader))
			return true, err
		}
	}
	t.failures[o.server] = err
	t.failed++
	rounds := t.failed / len(t.servers)
	switch {
	case o.err == nil && t.request.repeat == never:
		// The code does not tell a refusal from a commit whose fate is unknown.
		return true, api.Errorf(api.Unavailable, "%v (a call that fails like this may have taken effect; check before you repeat it)", err)
	case o.sent && t.request.repeat == never:
		return true, t.unavailable("the call failed, but may have taken effect; check before you repeat it")
	case t.request.slow && time.Now().After(t.retryUntil):
		return true, t.unavailable(tooLate)
	case t.request.oneRound && rounds > 0 && t.reached:
		return true, t.unavailable("no raftid node is ready")
	case t.request.oneRound && rounds > 0, !t.reached && rounds >= unreachableRounds && !slices.Contains(t.busy, true):
		return true, t.unavailable("no raftid node can be reached")
	}
	return false, nil
}

// pause is how long to wait after a failure: not at all until every server has had its turn.
func (t *tour) pause() time.Duration {
	if t.failed%len(t.servers) != 0 {
		return 0
	}
	return min(longestPause, firstPause<<min(t.failed/len(t.servers)-1, 10))
}

// interrupted explains a tour whose context has ended.
func (t *tour) interrupted(cause error) error {
	if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	if t.busy[t.first] {
		t.preferred.CompareAndSwap(int64(t.first), int64((t.first+1)%len(t.servers)))
	}
	summary := tooLate
	if t.request.repeat == never && slices.Contains(t.busy, true) {
		summary = "the call timed out, but may have taken effect; check before you repeat it"
	}
	err := t.unavailable(summary)
	err.causes = append(err.causes, cause)
	return err
}

// unavailable describes, on one line, what each server did.
func (t *tour) unavailable(summary string) *tourError {
	var causes []error
	var reasons []string
	servers := make(map[string][]string)
	for i, failure := range t.failures {
		reason := "no answer"
		if failure != nil {
			causes, reason = append(causes, failure), brief(failure)
		} else if !t.busy[i] {
			continue
		}
		if servers[reason] == nil {
			reasons = append(reasons, reason)
		}
		servers[reason] = append(servers[reason], t.servers[i])
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s: %s", strings.Join(servers[reason], ", "), reason)
	}
	if len(reasons) > 0 {
		summary += " (" + strings.Join(reasons, "; ") + ")"
	}
	return &tourError{refusal: &api.Error{Code: api.Unavailable, Message: summary}, causes: causes}
}

// brief leaves out the addresses that a network error repeats.
func brief(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	return err.Error()
}

// tourError is an Unavailable refusal that keeps its causes for errors.Is and errors.As.
type tourError struct {
	refusal *api.Error
	causes  []error
}

func (e *tourError) Error() string   { return e.refusal.Message }
func (e *tourError) Unwrap() []error { return append([]error{e.refusal}, e.causes...) }
