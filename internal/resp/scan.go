package resp

import (
	"strconv"

	"github.com/raftid/raftid/internal/api"
)

const (
	defaultScanCount = 10
	// maxPatternBytes bounds the work of matching.
	maxPatternBytes = 1024
	// maxListedKeys bounds the reply to KEYS.
	maxListedKeys = 100_000
)

var everyKey = []byte("*")

func (c *conn) scan(args [][]byte) error {
	cursor, err := strconv.ParseUint(string(args[1]), 10, 64)
	if err != nil {
		return errCursor
	}
	pattern, count, wantStrings := everyKey, int64(defaultScanCount), true
	for options := args[2:]; len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			return errSyntax
		case isWord(options[0], "match"):
			pattern = options[1]
		case isWord(options[0], "type"):
			wantStrings = isWord(options[1], "string")
		case isWord(options[0], "count"):
			var ok bool
			if count, ok = parseInt(options[1]); !ok {
				return errNotInteger
			}
			if count < 1 {
				return errSyntax
			}
		default:
			return errSyntax
		}
	}
	keys, next, err := c.scanPage(cursor, int(min(count, api.MaxPageSize)), pattern)
	if err != nil {
		return err
	}
	if !wantStrings {
		keys = nil
	}
	c.out.array(2)
	c.out.text(strconv.FormatUint(next, 10))
	c.out.bulks(keys)
	return nil
}

// scanPage looks at count sequences, and returns those that are matching keys of the current database.
func (c *conn) scanPage(cursor uint64, count int, pattern []byte) (keys [][]byte, next uint64, err error) {
	if len(pattern) > maxPatternBytes {
		return nil, 0, errorf("a pattern may be %d bytes long at most, not %d", maxPatternBytes, len(pattern))
	}
	var names []string
	err = c.call(c.server.latency.scan, func() (err error) {
		names, next, err = c.server.issuer.ScanKeys(c.server.calls, c.caller, cursor, count)
		return err
	})
	for _, name := range names {
		if db, key, ok := api.RedisKey(name); ok && db == c.db && matchGlob(pattern, key) {
			keys = append(keys, key)
		}
	}
	return keys, next, err
}

// scanAll calls visit with each page of a whole scan.
func (c *conn) scanAll(pattern []byte, visit func(keys [][]byte) error) error {
	for cursor := uint64(0); ; {
		keys, next, err := c.scanPage(cursor, api.MaxPageSize, pattern)
		if err != nil {
			return err
		}
		if err := visit(keys); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

func (c *conn) keys(args [][]byte) error {
	var all [][]byte
	err := c.scanAll(args[1], func(keys [][]byte) error {
		if all = append(all, keys...); len(all) > maxListedKeys {
			return errorf("more than %d keys match; use SCAN", maxListedKeys)
		}
		return nil
	})
	if err == nil {
		c.out.bulks(all)
	}
	return err
}

func (c *conn) dbSize([][]byte) error {
	var count int64
	err := c.scanAll(everyKey, func(keys [][]byte) error {
		count += int64(len(keys))
		return nil
	})
	if err == nil {
		c.out.integer(count)
	}
	return err
}
