package issuer

import (
	"context"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// Export lists a floor for every sequence, deleted ones too.
func (s *Issuer) Export(ctx context.Context, c auth.Caller, asked api.Page) (api.FloorList, error) {
	list, err := newListing(c, "", asked)
	if err != nil {
		return api.FloorList{}, err
	}
	return exportCall.Ask(ctx, s.node, list)
}

var exportCall = newRead("export", func(l *leader, _ context.Context, list listing) (api.FloorList, error) {
	p := newPage[api.Floor](list.Size)
	l.eachListed(list, func(q *fsm.Sequence) bool {
		period := l.shownPeriod(q)
		floor := api.Floor{
			Name: q.Name, SequenceSpec: q.Definition.Spec(), Period: q.Definition.PeriodText(period),
			Mark: new(api.Int64(q.MarkIn(period))), Redis: q.Redis, Deleted: q.Deleted,
		}
		if q.Definition.Scramble {
			floor.KeyID = l.keyOf(q.Name, q.Definition).ID()
		}
		if q.ExpiresAt != 0 {
			floor.ExpiresAt = api.Time(q.ExpiresAt)
		}
		return p.add(q.Name, floor)
	})
	return api.FloorList{Floors: p.items, Next: p.next}, nil
})

// Import raises marks, and creates the sequences that are missing. It checks
// every floor before it applies any.
func (s *Issuer) Import(ctx context.Context, c auth.Caller, asked api.ImportRequest) (api.ImportReply, error) {
	if err := c.CheckSome(auth.Admin); err != nil {
		return api.ImportReply{}, err
	}
	if len(asked.Floors) > api.MaxFloorsPerCall {
		return api.ImportReply{}, api.Errorf(api.TooLarge, "a call can import at most %d floors, not %d; split it", api.MaxFloorsPerCall, len(asked.Floors))
	}
	if asked.Headroom < 0 {
		return api.ImportReply{}, api.Errorf(api.Invalid, "headroom must not be negative, and is %d", asked.Headroom)
	}
	seen := make(map[string]bool, len(asked.Floors))
	for _, floor := range asked.Floors {
		if err := checkUser(c, auth.Admin, floor.Name); err != nil {
			return api.ImportReply{}, err
		}
		switch {
		case seen[floor.Name]:
			return api.ImportReply{}, api.Errorf(api.Invalid, "sequence %q has two floors; keep the higher", floor.Name)
		case floor.Mark == nil || *floor.Mark < -1:
			return api.ImportReply{}, api.Errorf(api.Invalid, "the floor of sequence %q needs a mark: the highest number that was issued", floor.Name)
		}
		seen[floor.Name] = true
	}
	return importCall.Ask(ctx, s.node, asked)
}

var importCall = newSlowCall("import", bulkPatience, func(l *leader, ctx context.Context, asked api.ImportRequest) (api.ImportReply, error) {
	batch := l.newRaising()
	for i := range asked.Floors {
		floor := &asked.Floors[i]
		q, err := l.current(ctx, floor.Name)
		if err != nil {
			return api.ImportReply{}, err
		}
		raise, err := l.raiseTo(q, floor, int64(asked.Headroom))
		if err == nil {
			err = batch.add(q, raise)
		}
		if err != nil {
			return api.ImportReply{}, err
		}
	}
	err := batch.finish(ctx, asked.DryRun)
	return api.ImportReply{Changes: batch.changes}, err
})

// raiseTo turns a floor for q, which is nil if missing, into a command.
func (l *leader) raiseTo(q *fsm.Sequence, floor *api.Floor, headroom int64) (raise fsm.Raise, err error) {
	definition, err := l.definitionOf(q, floor)
	if err != nil {
		return raise, err
	}
	raise = fsm.Raise{Name: floor.Name, Mark: int64(*floor.Mark), Current: floor.Period == ""}
	raise.Import = &fsm.Import{Definition: definition, Redis: floor.Redis, Deleted: floor.Deleted}
	if !floor.ExpiresAt.IsZero() && !floor.Deleted {
		raise.Import.ExpiresAt = max(1, floor.ExpiresAt.UnixMilli())
	}
	if raise.Period, err = l.periodOf(definition); err != nil {
		return raise, err
	}
	if floor.Period != "" {
		current := raise.Period
		if q != nil {
			current = max(current, q.Period) // a restored node has only its own clock, which may be behind
		}
		if raise.Period, err = definition.ParsePeriod(floor.Period); err != nil {
			return raise, about(floor.Name, err)
		}
		if raise.Period > current {
			return raise, api.Errorf(api.Invalid, "the floor of sequence %q is for %s, which has not begun", floor.Name, floor.Period)
		}
		raise.Import.Past = raise.Period < current
	} else if q == nil {
		raise.Mark = max(raise.Mark, definition.Start-1)
	}
	if err := checkMark(floor.Name, definition, raise.Mark); err != nil {
		return raise, err
	}
	if definition.Mode == api.Gapless {
		return raise, nil
	}
	// No mark can be lowered again, so headroom must not take the last number.
	if left := definition.Above(raise.Mark, 0).Count; 0 < left && left <= headroom && !raise.Import.Past {
		return raise, api.Errorf(api.Invalid, "a headroom of %d would use up sequence %q, which has %d numbers left; import it apart, with less",
			headroom, floor.Name, left)
	}
	raise.Mark = pass(definition, raise.Mark, headroom)
	return raise, nil
}

func (l *leader) definitionOf(q *fsm.Sequence, floor *api.Floor) (definition sequence.Definition, err error) {
	if q != nil {
		definition = q.Definition
		if difference := definition.Differs(floor.SequenceSpec); difference != "" {
			return definition, api.Errorf(api.Conflict, "sequence %q exists with another definition than its floor's: %s", q.Name, difference)
		}
	} else if definition, err = sequence.Define(floor.SequenceSpec); err != nil {
		return definition, about(floor.Name, err)
	}
	switch {
	case floor.KeyID != "" && floor.KeyID != l.keyOf(floor.Name, definition).ID():
		return definition, api.Errorf(api.Conflict, "sequence %q was scrambled with another cluster's key, so its numbers would repeat here; "+
			"move it with backup and restore", floor.Name)
	case q == nil && floor.Redis && (definition.Mode != api.Ordered || definition.Format != ""):
		return definition, api.Errorf(api.Invalid, "sequence %q is marked as a Redis key, and so must be ordered and unformatted", floor.Name)
	case !floor.Redis && !floor.ExpiresAt.IsZero():
		return definition, api.Errorf(api.Invalid, "sequence %q has an expiry, which only a Redis key can have", floor.Name)
	}
	return definition, nil
}

func about(name string, err error) error {
	refusal := api.AsError(err)
	return api.Errorf(refusal.Code, "sequence %q: %s", name, refusal.Message)
}

// pass returns the mark after count more numbers, or all that are left.
func pass(definition sequence.Definition, mark, count int64) int64 {
	passed, _ := definition.Above(mark, 0).Split(count)
	if passed.Count == 0 {
		return mark
	}
	return passed.Last()
}

// raising is a batch of raises that have been checked.
type raising struct {
	leader   *leader
	sealed   bool
	names    []string
	commands []fsm.Command
	changes  []api.Change
}

func (l *leader) newRaising() *raising {
	return &raising{leader: l, sealed: l.fsm.Meta().Sealed, changes: []api.Change{}}
}

func (r *raising) add(q *fsm.Sequence, raise fsm.Raise) error {
	change, err := raise.Plan(q, r.sealed)
	r.names, r.commands, r.changes = append(r.names, raise.Name), append(r.commands, raise), append(r.changes, change)
	return err
}

// finish applies the batch, unless it is a dry run, and notes what really changed.
func (r *raising) finish(ctx context.Context, dryRun bool) error {
	if dryRun {
		return r.leader.term.Confirm(ctx)
	}
	results, err := r.leader.changeAll(ctx, r.names, r.commands)
	for i, result := range results {
		r.changes[i] = result.Change
	}
	return err
}
