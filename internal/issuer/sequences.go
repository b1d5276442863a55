package issuer

import (
	"context"
	"strings"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// shownPeriod returns a sequence's current period, or without a time the last that it used.
func (l *leader) shownPeriod(q *fsm.Sequence) sequence.Period {
	period, _ := l.periodOf(q.Definition)
	return max(period, q.Period)
}

// show describes a sequence as it is now. The FSM must be held still.
func (l *leader) show(q *fsm.Sequence) api.Sequence {
	period := l.shownPeriod(q)
	last := q.MarkIn(period)
	if period == q.Period {
		last = l.lastIssued(q)
	}
	shown := api.Sequence{
		Name: q.Name, SequenceSpec: q.Definition.Spec(), Period: q.Definition.PeriodText(period),
		Mark: api.Int64(q.MarkIn(period)), Last: api.Int64(last), Remaining: api.Int64(q.Definition.Above(last, period).Count),
		Records: api.Int64(q.Records), Redis: q.Redis, CreatedAt: api.Time(q.CreatedAt),
	}
	if q.ExpiresAt != 0 {
		shown.ExpiresAt = api.Time(q.ExpiresAt)
	}
	for _, gap := range q.Gaps {
		shown.Gaps = append(shown.Gaps, api.Gap{Period: q.Definition.PeriodText(gap.Period), First: api.Int64(gap.First), Last: api.Int64(gap.Last())})
	}
	return shown
}

// showNow describes the named sequence.
func (l *leader) showNow(ctx context.Context, name string) (shown api.Sequence, err error) {
	if _, err = l.current(ctx, name); err != nil {
		return shown, err
	}
	l.fsm.WithSequence(name, func(q *fsm.Sequence) {
		if q.Exists() {
			shown = l.show(q)
		} else {
			err = fsm.Missing(name, q)
		}
	})
	return shown, err
}

var sequenceCall = newRead("sequence", (*leader).showNow)

// Sequence describes a sequence.
func (s *Issuer) Sequence(ctx context.Context, c auth.Caller, name string) (api.Sequence, error) {
	if err := checkUser(c, auth.Show, name); err != nil {
		return api.Sequence{}, err
	}
	return sequenceCall.Ask(ctx, s.node, name)
}

// Sequences lists the sequences whose names have a prefix.
func (s *Issuer) Sequences(ctx context.Context, c auth.Caller, prefix string, asked api.Page) (api.SequenceList, error) {
	list, err := newListing(c, prefix, asked)
	if err != nil {
		return api.SequenceList{}, err
	}
	return sequencesCall.Ask(ctx, s.node, list)
}

var sequencesCall = newRead("sequences", func(l *leader, _ context.Context, list listing) (api.SequenceList, error) {
	p := newPage[api.Sequence](list.Size)
	l.eachListed(list, func(q *fsm.Sequence) bool { return q.Deleted || p.add(q.Name, l.show(q)) })
	return api.SequenceList{Sequences: p.items, Next: p.next}, nil
})

// eachListed visits the sequences, deleted ones too, that belong on a page or after it.
func (l *leader) eachListed(list listing, visit func(*fsm.Sequence) bool) {
	now := l.node.Now()
	l.fsm.Sequences(list.from(), func(q *fsm.Sequence) bool {
		return strings.HasPrefix(q.Name, list.Prefix) && (q.Expired(now) || !list.Patterns.Allow(q.Name) || visit(q))
	})
}

type createdSequence struct {
	Sequence api.Sequence
	Created  bool
}

// CreateSequence makes a sequence, unless it exists just so.
func (s *Issuer) CreateSequence(ctx context.Context, c auth.Caller, name string, spec api.SequenceSpec) (shown api.Sequence, created bool, err error) {
	if err := checkCreator(c, auth.Admin, name); err != nil {
		return shown, false, err
	}
	definition, err := sequence.Define(spec)
	if err != nil {
		return shown, false, err
	}
	reply, err := createCall.Ask(ctx, s.node, fsm.Create{Name: name, Definition: definition, Request: newRequest()})
	return reply.Sequence, reply.Created, err
}

var createCall = newCall("create", func(l *leader, ctx context.Context, create fsm.Create) (reply createdSequence, err error) {
	if create.Period, err = l.periodOf(create.Definition); err != nil {
		return reply, err
	}
	result, err := l.term.Commit(ctx, create)
	if err != nil {
		return reply, err
	}
	shown, err := l.showNow(ctx, create.Name)
	return createdSequence{shown, result.Done}, err
})

// Advance makes sure that no node issues above or less from now on.
func (s *Issuer) Advance(ctx context.Context, c auth.Caller, name string, above int64) (api.Sequence, error) {
	if err := checkUser(c, auth.Admin, name); err != nil {
		return api.Sequence{}, err
	}
	if above < 0 {
		return api.Sequence{}, api.Errorf(api.Invalid, "above must not be negative, and is %d", above)
	}
	return advanceCall.Ask(ctx, s.node, fsm.Raise{Name: name, Mark: above})
}

var advanceCall = newCall("advance", func(l *leader, ctx context.Context, raise fsm.Raise) (shown api.Sequence, err error) {
	q, err := l.existing(ctx, raise.Name)
	if err != nil {
		return shown, err
	}
	if err := checkMark(q.Name, q.Definition, raise.Mark); err != nil {
		return shown, err
	}
	if raise.Period, err = l.periodOf(q.Definition); err != nil {
		return shown, err
	}
	raise.Current = true
	if _, err := l.change(ctx, q.Name, raise); err != nil {
		return shown, err
	}
	return l.showNow(ctx, q.Name)
})

func checkMark(name string, definition sequence.Definition, mark int64) error {
	if mark > definition.Max {
		return api.Errorf(api.Invalid, "%d is above the maximum of sequence %q, which is %d", mark, name, definition.Max)
	}
	return nil
}

// DeleteSequence stops a sequence. One that holds records needs force.
func (s *Issuer) DeleteSequence(ctx context.Context, c auth.Caller, name string, force bool) error {
	if err := checkUser(c, auth.Admin, name); err != nil {
		return err
	}
	_, err := deleteCall.Ask(ctx, s.node, fsm.Delete{Name: name, Force: force, Request: newRequest()})
	return err
}

var deleteCall = newCall("delete", func(l *leader, ctx context.Context, command fsm.Delete) (none, error) {
	result, err := l.change(ctx, command.Name, command)
	if err == nil && !result.Done {
		err = fsm.Missing(command.Name, result.Sequence)
	}
	return none{}, err
})
