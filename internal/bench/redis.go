package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// RedisConn is a connection that speaks RESP2.
type RedisConn struct{ wire }

// DialRedis opens a connection, which ends with ctx, and authenticates it.
func DialRedis(ctx context.Context, endpoint Endpoint) (*RedisConn, error) {
	c := &RedisConn{wire{Endpoint: endpoint, ctx: ctx}}
	return c, c.connect()
}

// OverRedis gives each caller a Redis connection, and the call that bind makes for it.
func OverRedis(endpoint Endpoint, bind func(*RedisConn) func(*Tally) error) Opener {
	return func(ctx context.Context, _ int) (Caller, error) {
		conn, err := DialRedis(ctx, endpoint)
		if err != nil {
			return Caller{}, err
		}
		return Caller{Call: bind(conn), Close: conn.Close}, nil
	}
}

func (c *RedisConn) connect() error {
	if err := c.dial(); err != nil || c.Token == "" {
		return err
	}
	return c.Do(nil, "AUTH", c.Token)
}

// Do sends a command. It passes each number and string of the reply to visit,
// which may be nil and must not keep them. An error reply is an error.
func (c *RedisConn) Do(visit func([]byte) error, command ...string) error {
	if c.conn == nil {
		if err := c.connect(); err != nil {
			return err
		}
	}
	r := append(strconv.AppendInt(append(c.request[:0], '*'), int64(len(command)), 10), "\r\n"...)
	for _, word := range command {
		r = append(strconv.AppendInt(append(r, '$'), int64(len(word)), 10), "\r\n"...)
		r = append(append(r, word...), "\r\n"...)
	}
	c.request = r

	err := c.send(r)
	if err == nil {
		err = c.receive(visit)
	}
	if err != nil {
		// Part of the reply may be unread.
		c.Close()
	}
	return err
}

func (c *RedisConn) receive(visit func([]byte) error) error {
	for pending := int64(1); pending > 0; pending-- {
		line, err := c.line()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			return errors.New("the reply has an empty line")
		}
		value := line[1:]
		switch kind := line[0]; kind {
		case '+', ':':
		case '-':
			return fmt.Errorf("error reply %.200q", value)
		case '*', '$':
			size, err := strconv.ParseInt(string(value), 10, 32)
			if err != nil {
				return err
			}
			if kind == '*' || size < 0 {
				pending += max(size, 0)
				continue
			}
			c.reply = c.reply[:0]
			if err := c.read(size + 2); err != nil {
				return err
			}
			value = c.reply[:size]
		default:
			return fmt.Errorf("the reply is not in the Redis protocol: %.80q", line)
		}
		if visit != nil {
			if err := visit(value); err != nil {
				return err
			}
		}
	}
	return nil
}
