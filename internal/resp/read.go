package resp

import (
	"slices"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

// reading returns a command that answers with one view of one key.
func reading(view func(issuer.Key) answer) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error { return c.postpone(args[1], op{view: view}) }
}

func value(key issuer.Key) answer {
	if !key.Exists {
		return answer{form: asNull}
	}
	return answer{form: asDigits, number: key.Value}
}

func keyType(key issuer.Key) answer {
	if !key.Exists {
		return answer{form: asNone}
	}
	return answer{form: asString}
}

func (c *conn) mget(args [][]byte) error {
	keys, err := c.readKeys(args[1:])
	if err != nil {
		return err
	}
	c.out.array(len(keys))
	for _, key := range keys {
		value(key).writeTo(&c.out)
	}
	return nil
}

func (c *conn) exists(args [][]byte) error {
	if len(args) == 2 {
		return c.postpone(args[1], op{view: func(key issuer.Key) answer { return yesOrNo(key.Exists, nil) }})
	}
	keys, err := c.readKeys(args[1:])
	if err != nil {
		return err
	}
	c.out.integer(int64(len(slices.DeleteFunc(keys, func(key issuer.Key) bool { return !key.Exists }))))
	return nil
}

func (c *conn) readKeys(keys [][]byte) (found []issuer.Key, err error) {
	names := make([]string, len(keys))
	for i, key := range keys {
		if names[i], err = c.sequenceName(key); err != nil {
			return nil, err
		}
	}
	for page := range slices.Chunk(names, api.MaxPageSize) {
		err := c.call(c.server.latency.get, func() error {
			read, err := c.server.issuer.ReadKeys(c.server.calls, c.caller, page)
			found = append(found, read...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
