package resp

import "github.com/raftid/raftid/internal/issuer"

func (c *conn) incr(args [][]byte) error { return c.postpone(args[1], op{count: 1}) }

func (c *conn) incrBy(args [][]byte) error {
	count, ok := parseInt(args[2])
	switch {
	case !ok:
		return errNotInteger
	case count < 0:
		return errLowers
	case count == 0:
		return c.postponeChange(args[1], c.incrByZero)
	}
	return c.postpone(args[1], op{count: count})
}

// incrByZero takes nothing: it creates a missing key at 0, and returns the counter.
func (c *conn) incrByZero(name string) answer {
	created, err := c.server.issuer.SetKey(c.server.calls, c.caller, issuer.SetKey{Name: name, IfMissing: true})
	if created || err != nil {
		return answer{err: err}
	}
	keys, err := c.server.issuer.ReadKeys(c.server.calls, c.caller, []string{name})
	if err != nil {
		return answer{err: err}
	}
	return answer{number: keys[0].Value}
}

// snowflake answers with strings, since some clients read an integer reply as a float.
func (c *conn) snowflake(args [][]byte) error {
	namespace, count, counted := "default", int64(1), len(args) == 3
	if len(args) > 3 {
		return wrongArity("snowflake")
	}
	if len(args) > 1 {
		namespace = string(args[1])
	}
	if counted {
		var ok bool
		if count, ok = parseInt(args[2]); !ok {
			return errNotInteger
		}
	}
	err := c.call(c.server.latency.snowflake, func() (err error) {
		c.ids, err = c.server.issuer.Snowflakes(c.server.calls, c.caller, namespace, count, c.ids[:0])
		return err
	})
	if err != nil {
		return err
	}
	if counted {
		c.out.array(len(c.ids))
	}
	for _, id := range c.ids {
		c.out.digits(id)
	}
	return nil
}
