package resp

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

// A batch is run once it has this many commands or keys.
const (
	maxBatchCommands = 4096
	maxBatchKeys     = 256
)

// batch is the commands on single keys that have been parsed and not yet run.
type batch struct {
	ops []op
	// busy is the lanes that have ops left.
	busy []*lane
	// lanes and recent outlive the batch, so that a familiar key allocates nothing.
	lanes  map[string]*lane
	recent *lane
	round  round
	// spare is the buffer in which the replies are put in order.
	spare []byte
}

// op is one command. It is a read if it has a view, a write if it has a change,
// and otherwise an increment by count.
type op struct {
	count  int64
	view   func(issuer.Key) answer
	change func() answer
	// next is the index of the key's next op, or none.
	next int
	// place is where in the connection's output the answer belongs.
	place  int
	answer answer
}

const none = -1

func (o *op) increments() bool { return o.count > 0 }

// lane is one key and the queue of its ops.
type lane struct {
	key, name   string
	first, last int
	// merged is how many increments the lane's draw stands for, and mergeMost how many it may.
	merged, mergeMost int
}

// answer is the reply to an op.
type answer struct {
	form   form
	number int64
	err    error
}

type form uint8

const (
	asInteger form = iota
	asDigits
	asNull
	asOK
	asString // the type of every key
	asNone   // and of a missing one
)

// writeTo writes an answer that has no error.
func (a answer) writeTo(w *writer) {
	switch a.form {
	case asInteger:
		w.integer(a.number)
	case asDigits:
		w.digits(a.number)
	case asNull:
		w.null()
	case asOK:
		w.ok()
	case asString:
		w.status("string")
	case asNone:
		w.status("none")
	}
}

// yesOrNo is how Redis reports whether it did something.
func yesOrNo(done bool, err error) answer {
	if done {
		return answer{number: 1, err: err}
	}
	return answer{err: err}
}

func (b *batch) full() bool { return len(b.ops) >= maxBatchCommands || len(b.busy) >= maxBatchKeys }

// forgetKeys must be called only while the batch is empty.
func (b *batch) forgetKeys() {
	clear(b.lanes)
	b.recent = nil
}

// sequenceName returns the name of the sequence that a key of the current database is.
func (c *conn) sequenceName(key []byte) (string, error) {
	if len(key) > api.MaxRedisKeyBytes {
		return "", errorf("a key may be %d bytes long at most, not %d", api.MaxRedisKeyBytes, len(key))
	}
	return api.RedisName(c.db, key), nil
}

func (c *conn) lane(key []byte) (*lane, error) {
	b := &c.batch
	if b.recent != nil && b.recent.key == string(key) {
		return b.recent, nil
	}
	l := b.lanes[string(key)]
	if l == nil {
		name, err := c.sequenceName(key)
		if err != nil {
			return nil, err
		}
		l = &lane{key: name, name: name, first: none}
		if name != string(key) {
			l.key = string(key)
		}
		if b.lanes == nil {
			b.lanes = map[string]*lane{}
		}
		b.lanes[l.key] = l
	}
	b.recent = l
	return l, nil
}

// postpone adds an op on a key to the batch, and keeps the place of its reply.
func (c *conn) postpone(key []byte, o op) error {
	l, err := c.lane(key)
	if err != nil {
		return err
	}
	b := &c.batch
	index := len(b.ops)
	o.next, o.place = none, len(c.out.bytes)
	b.ops = append(b.ops, o)
	if l.first == none {
		l.first, l.mergeMost = index, maxBatchCommands
		b.busy = append(b.busy, l)
	} else {
		b.ops[l.last].next = index
	}
	l.last = index
	return nil
}

// postponeChange postpones a write, which is given the name of the key's sequence.
func (c *conn) postponeChange(key []byte, change func(name string) answer) error {
	l, err := c.lane(key)
	if err != nil {
		return err
	}
	return c.postpone(key, op{change: func() answer { return change(l.name) }})
}

// finish gives the lane's first op its answer.
func (b *batch) finish(l *lane, a answer) {
	o := &b.ops[l.first]
	o.answer, l.first = a, o.next
}

// settle runs the batch, and puts its replies in their places.
func (c *conn) settle() {
	b := &c.batch
	if len(b.ops) == 0 {
		return
	}
	for len(b.busy) > 0 {
		c.runRound()
	}
	others, copied := c.out.bytes, 0
	c.out.bytes = b.spare[:0]
	for i := range b.ops {
		o := &b.ops[i]
		if o.place > copied {
			c.out.bytes, copied = append(c.out.bytes, others[copied:o.place]...), o.place
		}
		if o.answer.err != nil {
			c.refuse(o.answer.err)
		} else {
			o.answer.writeTo(&c.out)
		}
	}
	c.out.bytes = append(c.out.bytes, others[copied:]...)
	b.ops, b.spare = b.ops[:0], others
	if len(b.lanes) > maxBatchKeys {
		b.forgetKeys()
	}
}
