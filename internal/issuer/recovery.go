package issuer

import (
	"context"
	"io"
	"time"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// leaderPatience is how long a backup waits to hear from a leader before it goes on without.
const leaderPatience = 2 * time.Second

// Backup returns a copy of the node's state file. If there is a leader, it has
// all that was committed before the call.
func (s *Issuer) Backup(ctx context.Context, c auth.Caller) (state io.ReadCloser, size int64, err error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return nil, 0, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, 0, err
	}
	if err := s.fsm.Flush(); err != nil {
		return nil, 0, api.AsError(err)
	}
	state, size, err = s.state.Stream()
	return state, size, api.AsError(err).Err()
}

func (s *Issuer) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, api.MaxWait)
	defer cancel()
	brief, cancelBrief := context.WithTimeout(ctx, leaderPatience)
	defer cancelBrief()
	index, err := appliedCall.Ask(brief, s.node, none{})
	switch stats := s.node.Stats(); {
	case stats.DiskTrouble:
		return api.Errorf(api.Unavailable, "this node cannot write to its disk; take the backup from another")
	case err != nil && stats.Replaying:
		return api.Errorf(api.Unavailable, "there is no leader, and this node has log entries that only a leader can confirm; "+
			"stop it and run `raftid backup --offline`, which includes them")
	case err != nil && stats.Applied == 0, s.fsm.WaitApplied(ctx, index) != nil:
		return api.Errorf(api.Unavailable, "this node has not caught up with its cluster; take the backup from another")
	}
	return nil
}

var appliedCall = newRead("applied", func(l *leader, _ context.Context, _ none) (uint64, error) {
	defer l.term.Announce()
	return l.fsm.Applied(), nil
})

// Unseal lets a restored cluster issue again.
func (s *Issuer) Unseal(ctx context.Context, c auth.Caller, asked api.UnsealRequest) (api.UnsealReply, error) {
	if err := c.Check(auth.Admin, ""); err != nil {
		return api.UnsealReply{}, err
	}
	if asked.Skip != nil && *asked.Skip < 0 {
		return api.UnsealReply{}, api.Errorf(api.Invalid, "skip must not be negative, and is %d", *asked.Skip)
	}
	return unsealCall.Ask(ctx, s.node, asked)
}

var unsealCall = newSlowCall("unseal", bulkPatience, func(l *leader, ctx context.Context, asked api.UnsealRequest) (reply api.UnsealReply, err error) {
	meta := l.fsm.Meta()
	if !meta.Sealed && meta.UnsealedAt == 0 {
		return reply, api.Errorf(api.Conflict, "this cluster was not restored from a backup, so there is nothing to unseal")
	}
	batch, err := l.skipUnsure(asked.Skip)
	if err == nil {
		// Without a skip nothing is raised, and the FSM refuses if some sequence still has no floor.
		err = batch.finish(ctx, asked.DryRun || asked.Skip == nil)
	}
	unseal := fsm.Unseal{HoldersStopped: asked.HoldersStopped, AllowCreate: asked.AllowCreate}
	if meta = unseal.Plan(meta, l.node.Now()); err == nil && !asked.DryRun {
		_, err = l.term.Commit(ctx, unseal)
		meta = l.fsm.Meta()
	}
	return api.UnsealReply{Changes: batch.changes, Recovery: meta.Recovery()}, err
})

// skipUnsure plans a skip for each sequence that has had no floor. A dated one
// skips in today's period, which the lost cluster may have begun.
func (l *leader) skipUnsure(skip *api.Int64) (*raising, error) {
	var unsure []fsm.Sequence
	l.fsm.Sequences("", func(q *fsm.Sequence) bool {
		if q.Unsure {
			unsure = append(unsure, *q)
		}
		return true
	})
	batch := l.newRaising()
	for i := range unsure {
		q := &unsure[i]
		period, err := l.periodOf(q.Definition)
		if err != nil {
			return batch, err
		}
		// A key that expires meanwhile is made again as it was, and expires again.
		raise := fsm.Raise{
			Name: q.Name, Period: period, Mark: q.MarkIn(period), Current: true,
			Import: &fsm.Import{Definition: q.Definition, Redis: q.Redis, ExpiresAt: q.ExpiresAt},
		}
		if skip != nil {
			raise.Mark = pass(q.Definition, raise.Mark, int64(*skip))
		}
		if err := batch.add(q, raise); err != nil {
			return batch, err
		}
	}
	return batch, nil
}
