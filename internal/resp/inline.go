package resp

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const maxInlineBytes = 64 << 10

const (
	errInlineSize protocolError = "too big inline request"
	errQuotes     protocolError = "unbalanced quotes in request"
	errHTTP       protocolError = "this port speaks the Redis protocol, not HTTP"
	errTLS        protocolError = "this port does not expect a TLS handshake"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// inline reads a request as one would type it: words on a line.
//
// Any web page can make a browser send HTTP or a TLS handshake to a loopback
// port, with lines of the page's choosing further on. Both are known by how
// they begin, and end the connection before those lines are reached.
func (p *parser) inline(in []byte, limit *limits) (int, error) {
	if in[0] == tlsHandshake {
		return 0, errTLS
	}
	most := min(maxInlineBytes, limit.requestBytes)
	in = in[:min(len(in), max(most, p.position))]
	length := bytes.IndexByte(in[p.position:], '\n')
	if length < 0 {
		if p.position = len(in); len(in) >= most {
			return 0, errInlineSize
		}
		return 0, nil
	}
	line := in[:p.position+length+1]
	if isHTTP(line) {
		return 0, errHTTP
	}
	for rest := skipSpace(line); len(rest) > 0; rest = skipSpace(rest) {
		if len(p.args) == limit.arguments {
			return 0, limit.tooMany
		}
		word, size, ok := cutWord(rest)
		if !ok {
			return 0, errQuotes
		}
		p.args, rest = append(p.args, word), rest[size:]
	}
	return len(line), nil
}

func isHTTP(line []byte) bool {
	return bytes.HasSuffix(line, []byte(" HTTP/1.1\r\n")) || bytes.HasSuffix(line, []byte(" HTTP/1.0\r\n")) ||
		len(line) > 5 && (isWord(line[:5], "post ") || isWord(line[:5], "host:"))
}

const spaces = " \t\r\n\v\f"

func skipSpace(text []byte) []byte { return bytes.TrimLeft(text, spaces) }

// cutWord decodes, in place, the word that line begins with, and returns how
// many bytes it took up. The line ends with a newline.
func cutWord(line []byte) (word []byte, size int, ok bool) {
	open := bytes.IndexAny(line, " \t\r\n\"'")
	word, quote := line[:open], line[open]
	if quote != '"' && quote != '\'' {
		return word, open, true
	}
	for i := open + 1; i < len(line); {
		if line[i] == quote {
			return word, i + 1, strings.IndexByte(spaces, line[i+1]) >= 0
		}
		c, width := unescape(line[i:], quote)
		word, i = append(word, c), i+width
	}
	return nil, 0, false
}

// unescape returns the byte that quoted text begins with, and its width there.
func unescape(text []byte, quote byte) (c byte, width int) {
	if text[0] != '\\' || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
