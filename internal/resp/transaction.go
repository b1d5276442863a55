package resp

import "strings"

// transaction is the commands between MULTI and EXEC. They are kept as they
// would be sent, so that their size is all the memory they take.
type transaction struct {
	queue   writer
	count   int
	spoiled bool
}

// queuedLimits let EXEC read back a request that was typed inline and has grown by its headers.
var queuedLimits = &limits{arguments: authenticatedLimits.arguments, requestBytes: authenticatedLimits.transactionBytes}

func (c *conn) multi([][]byte) error {
	if c.transaction != nil {
		return errorf("MULTI calls can not be nested")
	}
	c.transaction = new(transaction)
	c.out.ok()
	return nil
}

func (c *conn) enqueue(args [][]byte) error {
	t := c.transaction
	if !t.spoiled {
		t.queue.bulks(args)
		t.count++
	}
	if most := c.limits.transactionBytes; len(t.queue.bytes) > most {
		return c.spoilTransaction(nil, errorf("a transaction may be %d KiB at most; split it", most>>10))
	}
	c.out.status("QUEUED")
	return nil
}

// spoilTransaction makes sure that none of a transaction runs once a command
// of it has been refused. It returns the error to reply with.
func (c *conn) spoilTransaction(refused *command, reason error) error {
	if refused != nil && refused.name == "exec" {
		c.transaction = nil
		return replyError("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(errorText(reason), "ERR "))
	}
	if c.transaction != nil {
		*c.transaction = transaction{spoiled: true}
	}
	return reason
}

func (c *conn) exec([][]byte) error {
	t := c.transaction
	c.transaction = nil
	switch {
	case t == nil:
		return errorf("EXEC without MULTI")
	case t.spoiled:
		return errExecAborted
	}
	c.out.array(t.count)
	// It runs to the end even if the client has gone, as it does in Redis.
	for rest := t.queue.bytes; len(rest) > 0; {
		args, size, err := c.parser.next(rest, queuedLimits)
		if err != nil || size == 0 {
			panic("a queued request cannot be read back")
		}
		rest = rest[size:]
		c.dispatch(args)
	}
	return nil
}

func (c *conn) discard([][]byte) error {
	if c.transaction == nil {
		return errorf("DISCARD without MULTI")
	}
	c.transaction = nil
	c.out.ok()
	return nil
}
