package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/raftid/raftid/internal/api"
)

// HTTPConn is a keep-alive HTTP/1.1 connection. It costs a fraction of
// net/http's client: no goroutine, and no allocation for a call.
type HTTPConn struct {
	wire
	// headers is what follows the path in every request.
	headers string
}

// DialHTTP opens a connection, which ends with ctx.
func DialHTTP(ctx context.Context, endpoint Endpoint) (*HTTPConn, error) {
	c := &HTTPConn{wire: wire{Endpoint: endpoint, ctx: ctx}, headers: " HTTP/1.1\r\nHost: " + endpoint.Address + "\r\n"}
	if endpoint.Token != "" {
		c.headers += "Authorization: Bearer " + endpoint.Token + "\r\n"
	}
	return c, c.dial()
}

// OverHTTP gives each caller an HTTP connection, and the call that bind makes for it.
func OverHTTP(endpoint Endpoint, bind func(*HTTPConn) func(*Tally) error) Opener {
	return func(ctx context.Context, _ int) (Caller, error) {
		conn, err := DialHTTP(ctx, endpoint)
		if err != nil {
			return Caller{}, err
		}
		return Caller{Call: bind(conn), Close: conn.Close}, nil
	}
}

// Do makes a call and returns the reply's body, which is valid until the next
// one. A status outside 200 to 299 is an error.
func (c *HTTPConn) Do(method, path string, body []byte) ([]byte, error) {
	if c.conn == nil {
		if err := c.dial(); err != nil {
			return nil, err
		}
	}
	r := append(append(c.request[:0], method...), ' ')
	r = append(append(append(r, c.Prefix...), path...), c.headers...)
	r = strconv.AppendInt(append(r, "Content-Length: "...), int64(len(body)), 10)
	c.request = append(append(r, "\r\n\r\n"...), body...)

	var status int
	err := c.send(c.request)
	if err == nil {
		status, err = c.receive()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	if status/100 != 2 {
		var refusal api.ErrorReply
		if json.Unmarshal(c.reply, &refusal) == nil && refusal.Error != nil {
			return nil, refusal.Error
		}
		return nil, fmt.Errorf("HTTP status %d: %.200q", status, c.reply)
	}
	return c.reply, nil
}

func (c *HTTPConn) receive() (status int, err error) {
	line, err := c.line()
	if err != nil {
		return 0, err
	}
	const codeAt = len("HTTP/1.1 ")
	if len(line) >= codeAt+3 && bytes.HasPrefix(line, []byte("HTTP/1.")) {
		status, _ = strconv.Atoi(string(line[codeAt : codeAt+3]))
	}
	if status <= 0 {
		return 0, fmt.Errorf("the reply is not HTTP: %.80q", line)
	}

	var length int64
	var chunked, closing bool
	for {
		if line, err = c.line(); err != nil {
			return 0, err
		}
		if len(line) == 0 {
			break
		}
		switch name, value, _ := bytes.Cut(line, []byte(":")); {
		case isWord(name, "content-length"):
			if length, err = strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 64); err != nil {
				return 0, err
			}
		case isWord(name, "transfer-encoding"):
			chunked = true
		case isWord(name, "connection"):
			closing = isWord(bytes.TrimSpace(value), "close")
		}
	}

	c.reply = c.reply[:0]
	if chunked {
		err = c.readChunks()
	} else {
		err = c.read(length)
	}
	if closing {
		c.Close()
	}
	return status, err
}

func isWord(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

func (c *HTTPConn) readChunks() error {
	for {
		line, err := c.line()
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(string(line), 16, 64)
		if err != nil {
			return err
		}
		if err := c.read(size); err != nil {
			return err
		}
		if line, err = c.line(); err != nil {
			return err
		}
		if len(line) > 0 {
			return errors.New("a chunk of the reply is longer than it says")
		}
		if size == 0 {
			return nil
		}
	}
}
