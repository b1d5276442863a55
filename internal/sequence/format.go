package sequence

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxFormatBytes = 128
	maxWidth       = 32
	// maxDigits is the length of the largest int64. Any number that long fits a uint64.
	maxDigits = 19
)

// field is a kind of part. Each is one bit, so that a field also serves as a set.
type field uint8

const (
	literal field = 1 << iota
	counter
	year4
	year2
	month
	dayOfMonth
	checkDigit
)

// part is a literal's text, or a placeholder for width digits. Only the counter
// may have width 0, and then takes as many digits as it needs.
type part struct {
	field field
	text  string
	width int
}

var placeholders = map[string]part{
	"{seq}":   {field: counter},
	"{yyyy}":  {field: year4, width: 4},
	"{yy}":    {field: year2, width: 2},
	"{mm}":    {field: month, width: 2},
	"{dd}":    {field: dayOfMonth, width: 2},
	"{check}": {field: checkDigit, width: 1},
}

// format is a parsed Definition.Format.
type format struct {
	parts  []part
	fields field
	// width is the counter's, and fixed the length of all other parts together.
	width, fixed int
}

// plain is the format of a sequence that has none.
var plain = format{parts: []part{{field: counter}}, fields: counter}

func parseFormat(text string) (format, error) {
	if text == "" {
		return plain, nil
	}
	if err := checkFormatText(text); err != nil {
		return format{}, err
	}
	var f format
	for rest := text; rest != ""; {
		p, length, err := firstPart(rest)
		if err != nil {
			return format{}, err
		}
		if f.has(p.field & (counter | checkDigit)) {
			return format{}, invalid("format %q may hold {seq} and {check} only once each", text)
		}
		if p.field == counter {
			f.width = p.width
		} else {
			f.fixed += p.width
		}
		f.parts, f.fields, rest = append(f.parts, p), f.fields|p.field, rest[length:]
	}
	if !f.has(counter) {
		return format{}, invalid("format %q needs {seq} or {seq:WIDTH}, or its IDs would repeat", text)
	}
	return f, nil
}

// checkFormatText keeps out what would not survive as one line of a reply, a
// log or a terminal, and what would make different IDs look alike.
func checkFormatText(text string) error {
	switch {
	case len(text) > maxFormatBytes:
		return invalid("a format may be at most %d bytes long, not %d", maxFormatBytes, len(text))
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return invalid("format %q may hold only printable characters", text)
	case strings.TrimSpace(text) != text:
		return invalid("format %q may not begin or end with a space", text)
	}
	return nil
}

// firstPart returns the part that text begins with, and how much of text it is.
func firstPart(text string) (p part, length int, err error) {
	if length = strings.IndexAny(text, "{}"); length != 0 {
		if length < 0 {
			length = len(text)
		}
		return part{field: literal, text: text[:length], width: length}, length, nil
	}
	length = strings.IndexByte(text, '}') + 1
	if length < 2 {
		return part{}, 0, invalid("the format has an unmatched %q; braces may only enclose a placeholder such as {seq:6}", text[:1])
	}
	name := text[:length]
	if p, ok := placeholders[name]; ok {
		return p, length, nil
	}
	digits, ok := strings.CutPrefix(name[:length-1], "{seq:")
	if !ok {
		return part{}, 0, invalid("the format's placeholder %s is unknown; use {seq}, {seq:WIDTH}, {yyyy}, {yy}, {mm}, {dd} or {check}", name)
	}
	width, err := strconv.ParseUint(digits, 10, 8)
	if err != nil || width < 1 || width > maxWidth {
		return part{}, 0, invalid("the width in the format's %s must be a number from 1 to %d", name, maxWidth)
	}
	return part{field: counter, width: int(width)}, length, nil
}

// has reports whether the format has any of the fields.
func (f format) has(fields field) bool { return f.fields&fields != 0 }

func (f format) dated() bool { return f.has(year4 | year2 | month | dayOfMonth) }

// largest returns the highest counter value that the format has room for.
func (f format) largest() int64 {
	if f.width == 0 || f.width >= maxDigits {
		return math.MaxInt64
	}
	return int64(power(10, f.width)) - 1
}

// years returns the first and the last of the years that the format tells apart.
func (f format) years() (from, to int) {
	if f.has(year4) {
		return 1, 9999
	}
	return century, century + 99
}

func power(base uint64, exponent int) uint64 {
	result := uint64(1)
	for range exponent {
		result *= base
	}
	return result
}
