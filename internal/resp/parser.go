package resp

import (
	"bytes"
	"math"
)

// limits bound what one connection can make the server hold.
type limits struct {
	arguments, requestBytes, transactionBytes int
	// tooMany and tooLong refuse a request as soon as its header shows it to be too large.
	tooMany, tooLong protocolError
}

var (
	anonymousLimits = &limits{
		arguments: 10, requestBytes: 16 << 10, transactionBytes: 64 << 10,
		tooMany: "unauthenticated multibulk length", tooLong: "unauthenticated bulk length",
	}
	authenticatedLimits = &limits{
		arguments: 16 << 10, requestBytes: 1 << 20, transactionBytes: 8 << 20,
		tooMany: "invalid multibulk length: a request may have 16384 arguments at most",
		tooLong: "invalid bulk length: a request may be 1 MiB at most",
	}
)

// maxHeaderBytes holds a type byte, any int64 and the line's end.
const maxHeaderBytes = 24

// protocolError is input after which the next request cannot be found.
type protocolError string

func (e protocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArrayLength protocolError = "invalid multibulk length"
	errBulkLength  protocolError = "invalid bulk length"
	errBulkEnd     protocolError = "expected CRLF after a bulk string"
)

// parser finds requests in a stream. It remembers how far it got in a partial
// request, so one that arrives byte by byte is still scanned only once.
type parser struct {
	position int
	// expected is the length of the array under way, and spans are its arguments
	// so far. They are offsets because the input may move between calls.
	expected int
	spans    []span
	args     [][]byte
}

type span struct{ start, end int32 }

// next returns the arguments of the request that in begins with, and its size.
// The size is zero if the request is not whole yet; the next call must then
// begin with the same bytes. A blank request has a size and no arguments.
// The arguments point into in, and are valid until the next call.
func (p *parser) next(in []byte, limit *limits) (args [][]byte, size int, err error) {
	if len(in) == 0 {
		return nil, 0, nil
	}
	p.args = p.args[:0]
	if in[0] == '*' {
		size, err = p.array(in, limit)
	} else {
		size, err = p.inline(in, limit)
	}
	if size > 0 {
		p.position, p.expected, p.spans = 0, 0, p.spans[:0]
	}
	return p.args, size, err
}

func (p *parser) array(in []byte, limit *limits) (int, error) {
	if p.expected == 0 {
		count, size, valid := header(in)
		switch {
		case !valid || count > math.MaxInt32:
			return 0, errArrayLength
		case count <= 0:
			return size, nil
		case count > int64(limit.arguments):
			return 0, limit.tooMany
		}
		p.position, p.expected = size, int(count)
	}
	for len(p.spans) < p.expected {
		rest := in[p.position:]
		if len(rest) == 0 {
			return 0, nil
		}
		if rest[0] != '$' {
			return 0, protocolError("expected '$', got '" + string(rest[:1]) + "'")
		}
		length, size, valid := header(rest)
		start := p.position + size
		switch {
		case !valid || length < 0:
			return 0, errBulkLength
		case size == 0:
			return 0, nil
		case length > int64(limit.requestBytes-start-2):
			return 0, limit.tooLong
		}
		end := start + int(length)
		if len(in) < end+2 {
			return 0, nil
		}
		if in[end] != '\r' || in[end+1] != '\n' {
			return 0, errBulkEnd
		}
		p.spans, p.position = append(p.spans, span{int32(start), int32(end)}), end+2
	}
	for _, s := range p.spans {
		p.args = append(p.args, in[s.start:s.end])
	}
	return p.position, nil
}

// header reads a line such as "$3\r\n". Its size is zero if it is not whole yet.
func header(in []byte) (number int64, size int, valid bool) {
	if len(in) >= 4 && in[1]-'0' <= 9 && in[2] == '\r' && in[3] == '\n' {
		return int64(in[1] - '0'), 4, true
	}
	for i, c := range in[:min(len(in), maxHeaderBytes)] {
		if c == '\n' {
			digits, ended := bytes.CutSuffix(in[1:i], []byte("\r"))
			number, valid = parseInt(digits)
			return number, i + 1, valid && ended
		}
	}
	return 0, 0, len(in) < maxHeaderBytes
}

// parseInt reads an integer as Redis does: only as it would itself be printed,
// so without a plus sign, spaces or leading zeros.
func parseInt(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 || text[0] == '0' && (negative || len(text) > 1) {
		return 0, false
	}
	var magnitude uint64
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude < 1<<63
}

// isWord reports whether arg is word, which is in lower case, in any case.
func isWord(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if lower(c) != word[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c + 'a' - 'A'
	}
	return c
}
