package resp

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

// round is the next step of every busy lane, sorted by kind.
type round struct {
	drawing, reading, changing []*lane
	// draws has an entry for each lane of drawing.
	draws   []issuer.Incr
	running sync.WaitGroup
}

// runRound takes all the steps at once. Each goroutine has lanes of its own.
func (c *conn) runRound() {
	b, r := &c.batch, &c.batch.round
	r.drawing, r.reading, r.changing, r.draws = r.drawing[:0], r.reading[:0], r.changing[:0], r.draws[:0]
	for _, l := range b.busy {
		switch o := &b.ops[l.first]; {
		case c.outage != nil:
			for l.first != none {
				b.finish(l, answer{err: c.outage})
			}
		case o.increments():
			r.drawing, r.draws = append(r.drawing, l), append(r.draws, b.merge(l))
		case o.view != nil:
			r.reading = append(r.reading, l)
		default:
			r.changing = append(r.changing, l)
		}
	}
	began := time.Since(c.server.started)
	for _, l := range r.changing {
		r.running.Go(func() { b.finish(l, b.ops[l.first].change()) })
	}
	switch {
	case len(r.drawing) > 0:
		if len(r.reading) > 0 {
			r.running.Go(func() { c.readLanes(r.reading) })
		}
		c.drawLanes()
	case len(r.reading) > 0:
		c.readLanes(r.reading)
	}
	r.running.Wait()
	c.accountRound(time.Since(c.server.started) - began)
	b.busy = slices.DeleteFunc(b.busy, func(l *lane) bool { return l.first == none })
}

func (c *conn) accountRound(took time.Duration) {
	r, latency := &c.batch.round, &c.server.latency
	if len(r.drawing) > 0 {
		latency.incr.Observe(took.Seconds())
	}
	if len(r.reading) > 0 {
		latency.get.Observe(took.Seconds())
	}
	if len(r.changing) > 0 {
		latency.set.Observe(took.Seconds())
	}
	if took >= longWait {
		for i := range c.batch.ops {
			c.noteOutage(took, c.batch.ops[i].answer.err)
		}
	}
}

// longWait tells a refusal that waited for a leader from one that came at once.
const longWait = api.MaxWait / 2

func (c *conn) noteOutage(took time.Duration, err error) {
	if took >= longWait && errors.Is(err, api.Unavailable) {
		c.outage = err
	}
}

// call makes a call to the issuer outside the batch, after the batch has run.
func (c *conn) call(latency prometheus.Observer, call func() error) error {
	if c.settle(); c.outage != nil {
		return c.outage
	}
	began := time.Now()
	err := call()
	took := time.Since(began)
	latency.Observe(took.Seconds())
	c.noteOutage(took, err)
	return err
}

// merge returns one draw for the increments at the front of a lane.
func (b *batch) merge(l *lane) issuer.Incr {
	draw := issuer.Incr{Name: l.name}
	l.merged = 0
	for i := l.first; i != none && l.merged < l.mergeMost; i = b.ops[i].next {
		o := &b.ops[i]
		if !o.increments() || l.merged > 0 && o.count > api.MaxRangeCount-draw.Count {
			break
		}
		draw.Count, draw.Block = draw.Count+o.count, draw.Block || o.count > 1
		l.merged++
	}
	return draw
}

func (c *conn) drawLanes() {
	b, r := &c.batch, &c.batch.round
	c.server.issuer.Incr(c.server.calls, c.caller, r.draws)
	for i, l := range r.drawing {
		if draw := &r.draws[i]; draw.Err != nil {
			b.refuseDraw(l, draw.Err)
		} else {
			var taken int64
			for range l.merged {
				taken += b.ops[l.first].count
				b.finish(l, answer{number: draw.Got.At(taken - 1)})
			}
		}
	}
}

// refuseDraw deals with a draw that failed.
func (b *batch) refuseDraw(l *lane, err error) {
	switch {
	case errors.Is(err, api.Unavailable):
		for range l.merged {
			b.finish(l, answer{err: err})
		}
	case l.merged > 1:
		// Nothing was taken, and some might succeed alone, as near a sequence's
		// end. Halving finds them in a few rounds.
		l.mergeMost = l.merged / 2
	default:
		// The same increment, asked again at once, would fail in the same way.
		failure := answer{err: redisOverflow(err)}
		for count := b.ops[l.first].count; l.first != none && b.ops[l.first].count == count; {
			b.finish(l, failure)
		}
		l.mergeMost = maxBatchCommands
	}
}

// redisOverflow gives Redis's text for the end of int64. A maximum that
// somebody chose is better explained by the issuer, whose message names it.
func redisOverflow(err error) error {
	switch {
	case !errors.Is(err, api.Exhausted):
		return err
	case strings.Contains(err.Error(), strconv.FormatInt(math.MaxInt64, 10)):
		return errOverflow
	}
	return errOverflow + replyError(": "+err.Error())
}

// readLanes reads the lanes' keys in one call. If that is refused it halves
// them, so that only the keys at fault get the error.
func (c *conn) readLanes(lanes []*lane) {
	b := &c.batch
	names := make([]string, len(lanes))
	for i, l := range lanes {
		names[i] = l.name
	}
	keys, err := c.server.issuer.ReadKeys(c.server.calls, c.caller, names)
	if err != nil && len(lanes) > 1 && !errors.Is(err, api.Unavailable) {
		c.readLanes(lanes[:len(lanes)/2])
		c.readLanes(lanes[len(lanes)/2:])
		return
	}
	for i, l := range lanes {
		// Neighbouring reads of a key may as well happen at one moment.
		for l.first != none && b.ops[l.first].view != nil {
			if err != nil {
				b.finish(l, answer{err: err})
			} else {
				b.finish(l, b.ops[l.first].view(keys[i]))
			}
		}
	}
}
