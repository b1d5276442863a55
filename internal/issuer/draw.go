package issuer

import (
	"context"
	"strings"
	"time"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// forwardLimit bounds the IDs that one forwarded call may have to render.
const forwardLimit = 2 * api.MaxCount

type drawKind uint8

const (
	drawNext  drawKind = iota // IDs, formatted or not
	drawRange                 // bare numbers
	drawIncr                  // bare numbers, for Redis
	drawBlock                 // adjacent bare numbers, for Redis
)

// draw asks for consecutive numbers of one sequence.
type draw struct {
	_     struct{} `cbor:",toarray"`
	Name  string
	Count int64
	Kind  drawKind
	// Request is set if a missing sequence is to be created, at Start.
	Request uint64
	Start   int64
}

// isRetryOf reports whether an earlier try of this draw created the sequence.
func (d *draw) isRetryOf(q *fsm.Sequence) bool { return d.Request == q.Requester && q.First.Count > 0 }

// drawn is a draw's outcome: numbers, a refusal, or the news that the
// sequence is cached and so is for the node to buffer itself.
type drawn struct {
	_         struct{} `cbor:",toarray"`
	Range     sequence.Range
	Texts     []string
	FromCache bool
	Refusal   *api.Error
	Cached    *cachedSequence
}

func (d *drawn) settled() bool { return d.Range.Count > 0 || d.Refusal != nil }

// Numbers is what was drawn from a sequence.
type Numbers struct {
	sequence.Range
	Mode api.Mode
	// Texts is the IDs of a formatted sequence. For any other they are the range's numbers.
	Texts []string
}

// Next draws count IDs. With start, a missing sequence is created there.
func (s *Issuer) Next(ctx context.Context, c auth.Caller, name string, count int64, start *int64) (Numbers, error) {
	return s.drawOne(ctx, c, draw{Name: name, Count: count, Kind: drawNext}, api.MaxCount, start)
}

// Ranges is Next for a caller that uses up a range itself.
func (s *Issuer) Ranges(ctx context.Context, c auth.Caller, name string, count int64, start *int64) (Numbers, error) {
	return s.drawOne(ctx, c, draw{Name: name, Count: count, Kind: drawRange}, api.MaxRangeCount, start)
}

func (s *Issuer) drawOne(ctx context.Context, c auth.Caller, d draw, limit int64, start *int64) (Numbers, error) {
	if err := d.admit(c, limit); err != nil {
		return Numbers{}, err
	}
	var mayNotCreate error
	if start != nil {
		if *start < 0 {
			return Numbers{}, api.Errorf(api.Invalid, "start must not be negative, and is %d", *start)
		}
		if mayNotCreate = checkCreator(c, auth.Issue, d.Name); mayNotCreate == nil {
			d.Request, d.Start = newRequest(), *start
		}
	}
	var outs [1]drawn
	s.drawAll(ctx, []draw{d}, outs[:])
	out := &outs[0]
	switch {
	case out.Refusal != nil && out.Refusal.Code == api.NotFound && mayNotCreate != nil:
		return Numbers{}, mayNotCreate
	case out.Refusal != nil:
		return Numbers{}, out.Refusal
	case out.FromCache:
		return Numbers{out.Range, api.Cached, out.Texts}, nil
	}
	return Numbers{out.Range, api.Ordered, out.Texts}, nil
}

func (d *draw) admit(c auth.Caller, limit int64) error {
	if err := c.Check(auth.Draw, d.Name); err != nil {
		return err
	}
	return api.CheckCount(d.Count, limit)
}

// checkName refuses a name that no sequence can have. One that came from Redis
// can be longer than others, and hold escapes.
func checkName(name string) error {
	err := api.CheckName("sequence", name)
	if err != nil {
		if _, _, isKey := api.RedisKey(name); isKey {
			return nil
		}
	}
	return err
}

// checkUser refuses a caller that lacks a right over a sequence, or a name that none can have.
func checkUser(c auth.Caller, right auth.Right, name string) error {
	if err := c.Check(right, name); err != nil {
		return err
	}
	return checkName(name)
}

// checkCreator is checkUser for a name that is to be given to a new sequence.
func checkCreator(c auth.Caller, right auth.Right, name string) error {
	if err := c.Check(right, name); err != nil {
		return err
	}
	return api.CheckName("sequence", name)
}

// drawAll settles each of out that is not settled yet. What this node holds is
// drawn with no allocation, timer or goroutine.
func (s *Issuer) drawAll(ctx context.Context, draws []draw, out []drawn) {
	if deadline := s.drawHeld(ctx, draws, out); !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	s.drawFromLeader(ctx, draws, out)
	for i := range draws {
		if !out[i].settled() {
			out[i] = s.drawCached(ctx, draws[i].detached(), out[i].Cached)
		}
		if out[i].FromCache {
			s.counters.cached.Add(uint64(out[i].Range.Count))
		} else {
			s.counters.ordered.Add(uint64(out[i].Range.Count))
		}
	}
}

// detached returns a copy that shares no memory with the front door's buffers.
func (d *draw) detached() draw {
	return draw{Name: strings.Clone(d.Name), Count: d.Count, Kind: d.Kind, Request: d.Request, Start: d.Start}
}

// drawHeld settles what this node holds the numbers for. If it had to wait, it
// returns the deadline of that wait, which holds for the rest of the request too.
func (s *Issuer) drawHeld(ctx context.Context, draws []draw, out []drawn) (deadline time.Time) {
	l := s.leader.Load()
	if l != nil && l.term.Enter() {
		defer l.term.Exit()
	} else {
		l = nil
	}
	tookOrdered := false
	for i := range draws {
		switch d := &draws[i]; {
		case out[i].settled():
		case l != nil && s.tryTake(l.ordered.get(d.Name), d, &out[i]):
			tookOrdered = true
		default:
			s.tryTake(s.cached.get(d.Name), d, &out[i])
		}
	}
	// The lease is checked afterwards: a pause between a check and the take
	// would let a deposed leader answer.
	if !tookOrdered || l.term.Leased() {
		return time.Time{}
	}
	deadline = time.Now().Add(api.MaxWait)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := l.term.Confirm(ctx)
	for i := range out {
		if err != nil && out[i].Range.Count > 0 && !out[i].FromCache {
			if out[i] = (drawn{}); ctx.Err() != nil {
				out[i].Refusal = api.AsError(cluster.Unavailable(err))
			}
		}
	}
	return deadline
}

// drawFromLeader asks the leader about each unsettled draw whose sequence is not known to be cached.
func (s *Issuer) drawFromLeader(ctx context.Context, draws []draw, out []drawn) {
	var asked []draw
	for i := range draws {
		if out[i].settled() {
			continue
		}
		if out[i].Refusal = api.AsError(checkName(draws[i].Name)); out[i].Refusal != nil {
			continue
		}
		if s.cached.get(draws[i].Name) != nil {
			out[i].Cached = alreadyHeld
		} else {
			asked = append(asked, draws[i].detached())
		}
	}
	if len(asked) == 0 {
		return
	}
	replies, err := s.ask(ctx, asked)
	for i := range out {
		switch {
		case out[i].settled() || out[i].Cached != nil:
		case err != nil:
			out[i].Refusal = api.AsError(err)
		default:
			out[i], replies = replies[0], replies[1:]
		}
	}
}

// ask has the leader serve draws. A follower's share one forwarded call.
func (s *Issuer) ask(ctx context.Context, draws []draw) ([]drawn, error) {
	if s.leader.Load() != nil {
		return drawCall.Ask(ctx, s.node, draws)
	}
	weight := 0
	for i := range draws {
		if weight += 16; draws[i].Kind == drawNext {
			weight += int(draws[i].Count)
		}
	}
	replies, err := s.forwards.Queue(weight, draws...).Wait(ctx)
	if err != nil {
		return nil, cluster.Unavailable(err)
	}
	return replies, nil
}
