package issuer

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/raftid/raftid/cluster"
	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/sequence"
)

const (
	sweepEvery = time.Second
	// surplusSweeps is how many sweeps' worth of demand a buffer may hold.
	surplusSweeps = 16
	// An unused buffer is kept for idleSweeps, or for stockedSweeps if it holds too
	// few numbers to count as surplus. Among thousands of sequences some are always in
	// a lull, and stocking one again makes several calls wait for a commit.
	idleSweeps, stockedSweeps = 2, 4
)

// leader is the Issuer's part in one Term. Its buffers die with it.
type leader struct {
	*Issuer
	term    *cluster.Term
	rootKey []byte
	ordered table
}

// TakeOffice implements cluster.Host.
func (s *Issuer) TakeOffice(term *cluster.Term) cluster.Office {
	l := &leader{Issuer: s, term: term, rootKey: s.fsm.Meta().RootKey}
	s.leader.Store(l)
	go l.sweep()
	return l
}

// Vacate implements cluster.Office.
func (l *leader) Vacate(ctx context.Context) {
	_, _ = l.retire(ctx, l.ordered.all()) // what cannot be handed back is skipped
}

// retire stops holdings, hands back what they have not used, and then commits
// the commands, which so meet marks that say exactly what has been issued.
// Draws from those sequences wait until it is done.
func (l *leader) retire(ctx context.Context, holdings []*holding, commands ...fsm.Command) ([]fsm.Result, error) {
	defer func() {
		for _, h := range holdings {
			l.ordered.drop(h)
		}
	}()
	for _, h := range holdings {
		h.buffer.Close()
	}
	var handBacks []fsm.Command
	for _, h := range holdings {
		if unused := h.buffer.Tail(); unused.Count > 0 {
			handBacks = append(handBacks, fsm.HandBack{Name: h.sequence.Name, Serial: h.serial.Load(), Unused: unused})
		}
	}
	results, err := l.term.CommitAll(ctx, append(handBacks, commands...))
	if err != nil {
		return nil, err
	}
	return results[len(handBacks):], nil
}

// change commits a command that outdates a sequence's buffers, and returns
// once no node issues from them.
func (l *leader) change(ctx context.Context, name string, command fsm.Command) (fsm.Result, error) {
	results, err := l.changeAll(ctx, []string{name}, []fsm.Command{command})
	if err != nil {
		return fsm.Result{}, err
	}
	return results[0], nil
}

func (l *leader) changeAll(ctx context.Context, names []string, commands []fsm.Command) ([]fsm.Result, error) {
	var holdings []*holding
	for _, name := range names {
		if h := l.ordered.get(name); h != nil {
			holdings = append(holdings, h)
		}
	}
	results, err := l.retire(ctx, holdings, commands...)
	if err != nil {
		return nil, err
	}
	var cached fsm.Result
	for _, result := range results {
		if result.Err != nil {
			return nil, result.Err
		}
		if q := result.Sequence; q != nil && q.Definition.Mode == api.Cached && q.Generation != q.Life {
			cached = result
		}
	}
	if cached.Sequence == nil || l.fsm.Meta().Sealed {
		return results, nil
	}
	if silent := l.term.AwaitMembers(ctx, cached.Index); len(silent) > 0 {
		return nil, api.Errorf(api.Unavailable, "the change to cached sequence %q is committed, but node %s did not confirm it and may still issue "+
			"the numbers that it holds; bring that node back or remove it, and ask again", cached.Sequence.Name, strings.Join(silent, " and "))
	}
	return results, nil
}

// sweep hands back what sequences that have slowed down hold, and removes expired keys.
func (l *leader) sweep() {
	defer l.leader.CompareAndSwap(l, nil)
	defer l.ordered.clear()
	ctx := l.term.Context()
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if !l.term.Enter() {
			continue
		}
		_, err := l.retire(ctx, l.slowedDown())
		for err == nil && l.fsm.ExpiryDue(l.node.Now()) {
			_, err = l.term.Commit(ctx, fsm.Expire{})
		}
		l.term.Exit()
	}
}

func (l *leader) slowedDown() (slow []*holding) {
	for _, h := range l.ordered.all() {
		progress := h.buffer.Progress()
		taken := progress.Taken + 1 - h.sweptAt
		if h.idleSweeps++; taken > 0 {
			h.idleSweeps = 0
		}
		idle := h.idleSweeps >= stockedSweeps || h.idleSweeps >= idleSweeps && progress.Held == 0
		if h.sweptAt > 0 && !progress.Refilling && (idle || progress.Held/surplusSweeps > taken) {
			slow = append(slow, h)
		}
		h.sweptAt = progress.Taken + 1
	}
	return slow
}

// current returns a copy of a sequence, deleted or not, or nil. If its expiry
// is due, that is committed first.
func (l *leader) current(ctx context.Context, name string) (*fsm.Sequence, error) {
	for {
		q := l.fsm.Sequence(name)
		if q == nil || q.ExpiresAt == 0 {
			return q, nil
		}
		if now, err := l.now(); err != nil || !q.Expired(now) {
			return q, err
		}
		if _, err := l.term.Commit(ctx, fsm.Expire{Name: name}); err != nil {
			return nil, err
		}
	}
}

// existing is current for a sequence that must be there.
func (l *leader) existing(ctx context.Context, name string) (*fsm.Sequence, error) {
	q, err := l.current(ctx, name)
	if err != nil || q.Exists() {
		return q, err
	}
	return nil, cmp.Or(l.term.Confirm(ctx), fsm.Missing(name, q))
}

func (l *leader) keyOf(name string, definition sequence.Definition) (key sequence.Key) {
	if definition.Scramble {
		key = sequence.DeriveKey(l.rootKey, name)
	}
	return key
}

// periodOf returns the period that a sequence's clock is in.
func (l *leader) periodOf(definition sequence.Definition) (sequence.Period, error) {
	if definition.Reset == "" {
		return 0, nil
	}
	renderer, err := sequence.NewRenderer(definition, sequence.Key{})
	if err != nil {
		return 0, api.AsError(err)
	}
	period, _, err := l.currentPeriod(definition, renderer)
	return period, err
}
