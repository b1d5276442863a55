package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/buffer"
	"github.com/raftid/raftid/snowflake"
)

const (
	// entryBytes bounds an entry, unless one request is larger.
	entryBytes = 512 << 10
	// commandBytes is roughly the size of a command that carries no records.
	commandBytes = 64
	// stuckLimit is how long Raft may refuse entries after a transfer.
	stuckLimit = 20 * time.Second
)

var errNotLeading = errors.New("leadership is changing")

// Office is what the host holds for the length of a Term.
type Office interface {
	// Vacate returns what the office holds unused, before a planned handover.
	Vacate(context.Context)
}

// Term is one unbroken stretch in which this node serves as leader. After a
// failed handover, one Raft term has a second Term.
type Term struct {
	node   *Node
	raft   *raft.Raft
	number uint64
	ctx    context.Context
	cancel context.CancelCauseFunc
	office Office

	commits buffer.Coalescer[fsm.Command, fsm.Result]
	lease   lease

	calls   atomic.Int64 // between Enter and Exit
	closing atomic.Bool  // Enter is refused
	ended   atomic.Bool
}

func (n *Node) newTerm(r *raft.Raft) *Term {
	t := &Term{node: n, raft: r, number: r.CurrentTerm()}
	t.ctx, t.cancel = context.WithCancelCause(n.ctx)
	t.commits.Send, t.commits.Timeout, t.commits.Limit = t.propose, api.MaxWait, entryBytes
	t.commits.Linger = 2 * time.Millisecond
	return t
}

func (t *Term) run() {
	defer t.node.superviseNow.send()
	defer t.end()
	if err := t.open(); err != nil {
		t.node.log.Debug("could not take office", "term", t.number, "error", err)
		pause(t.ctx, tick/2)
		return
	}
	t.Announce()
	t.office = t.node.host.TakeOffice(t)
	t.node.term.Store(t)
	t.node.superviseNow.send()
	<-t.ctx.Done()
}

func (t *Term) open() error {
	n := t.node
	// Until the barrier has passed, the local state may lack committed entries.
	_, err := await(t.ctx, func() raft.Future { return t.raft.Barrier(0) })
	if n.noteStuck(err); err != nil {
		return err
	}
	if err := t.outwaitPredecessor(); err != nil {
		return err
	}
	// After a start the clocks are compared within moments. Calls that need no time do not wait longer.
	for began := time.Now(); n.Now() == 0 && time.Since(began) < 3*tick && pause(t.ctx, tick/10); {
		n.surveyNow.send()
	}
	definition, err := snowflake.Define(api.NamespaceSpec{}, api.Time(snowflake.Default().EpochMillis))
	if err != nil {
		return err
	}
	_, err = t.Commit(t.ctx, fsm.Init{
		RootKey: []byte(rand.Text() + rand.Text()),
		Default: fsm.CreateNamespace{Name: api.DefaultNamespace, Definition: definition},
	})
	return err
}

// noteStuck stops a node whose Raft is stuck in a leadership transfer for good
// (hashicorp/raft#696), so that another leads and a restart clears it.
func (n *Node) noteStuck(err error) {
	if !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		n.stuckSince.Store(nil)
	} else if !n.stuckSince.CompareAndSwap(nil, new(time.Now())) && time.Since(*n.stuckSince.Load()) > stuckLimit {
		n.stop(fmt.Errorf("%w for over %s; start this node again", err, stuckLimit))
	}
}

func (t *Term) end() {
	t.closing.Store(true)
	t.ended.Store(true)
	t.cancel(errNotLeading)
}

// Context ends when the Term does.
func (t *Term) Context() context.Context { return t.ctx }

// Office returns what the host set up for the Term.
func (t *Term) Office() Office { return t.office }

// Enter begins a call, and Exit must end it. A planned handover waits for the
// calls under way, so that none has to throw its numbers away.
func (t *Term) Enter() bool {
	t.calls.Add(1)
	if t.closing.Load() {
		t.Exit()
		return false
	}
	return true
}

// Exit ends a call.
func (t *Term) Exit() { t.calls.Add(-1) }

// Commit applies a command, in one entry with whatever else is waiting, and
// returns its refusal as the error. After any error that is not the command's
// own, the command may yet be applied.
func (t *Term) Commit(ctx context.Context, command fsm.Command) (fsm.Result, error) {
	return t.CommitLarge(ctx, 0, command)
}

// CommitLarge is Commit for a command that carries about the given number of bytes.
func (t *Term) CommitLarge(ctx context.Context, bytes int, command fsm.Command) (fsm.Result, error) {
	result, err := t.commits.Do(ctx, commandBytes+bytes, command)
	if err != nil {
		return result, err
	}
	return result, result.Err
}

// CommitAll applies commands in order, in as few entries as will hold them.
func (t *Term) CommitAll(ctx context.Context, commands []fsm.Command) ([]fsm.Result, error) {
	const perEntry = entryBytes / commandBytes
	results := make([]fsm.Result, 0, len(commands))
	for len(commands) > 0 {
		some := commands[:min(len(commands), perEntry)]
		applied, err := t.commits.Queue(len(some)*commandBytes, some...).Wait(ctx)
		if err != nil {
			return nil, err
		}
		results, commands = append(results, applied...), commands[len(some):]
	}
	return results, nil
}

// Announce has the followers apply what has been committed. They learn of a
// commit only with the next entry, which an idle leader is slow to send.
func (t *Term) Announce() { t.commits.Queue(0) }

// propose commits one entry. It waits for the outcome for as long as the Term lasts.
func (t *Term) propose(ctx context.Context, commands []fsm.Command) ([]fsm.Result, error) {
	n := t.node
	// An entry that an earlier Term gave up on must not land after this one's:
	// its Handover would pass for the release of this Term's lease.
	select {
	case n.proposing <- struct{}{}:
	case <-t.ctx.Done():
		return nil, errNotLeading
	}
	proposedAt := time.Now()
	data, err := fsm.Entry{Term: t.number, Now: n.Now(), Commands: commands}.Encode()
	if err = errors.Join(err, context.Cause(t.ctx), ctx.Err()); err != nil {
		<-n.proposing
		return nil, err
	}
	future, err := await(t.ctx, func() raft.ApplyFuture {
		defer func() { <-n.proposing }()
		future := t.raft.Apply(data, 0)
		_ = future.Error() // waits; await reads the error
		return future
	})
	if err == nil {
		err, _ = future.Response().(error)
	}
	if err != nil {
		t.end()
		return nil, fmt.Errorf("%w (%s)", errNotLeading, err.Error())
	}
	t.lease.extend(proposedAt)
	n.counters.commits.Add(1)
	n.counters.commitNanos.Add(uint64(time.Since(proposedAt)))
	return future.Response().([]fsm.Result), nil
}
