package resp

import "strconv"

// writer encodes replies, or requests, in memory.
type writer struct {
	bytes []byte
	resp3 bool
}

func (w *writer) line(kind byte, number int64) {
	w.bytes = append(strconv.AppendInt(append(w.bytes, kind), number, 10), '\r', '\n')
}

func (w *writer) integer(number int64) { w.line(':', number) }

func (w *writer) status(text string) {
	w.bytes = append(append(append(w.bytes, '+'), text...), '\r', '\n')
}

func (w *writer) ok() { w.status("OK") }

// failure may quote the client, so it blanks control characters: a newline
// would forge a reply, and an escape would reach a terminal.
func (w *writer) failure(err error) {
	w.bytes = append(w.bytes, '-')
	for _, c := range []byte(errorText(err)) {
		if c < ' ' || c == 0x7f {
			c = ' '
		}
		w.bytes = append(w.bytes, c)
	}
	w.bytes = append(w.bytes, '\r', '\n')
}

func (w *writer) bulk(value []byte) {
	w.line('$', int64(len(value)))
	w.bytes = append(append(w.bytes, value...), '\r', '\n')
}

func (w *writer) text(value string) { w.bulk([]byte(value)) }

// digits is a number as a string, which no client rounds.
func (w *writer) digits(number int64) {
	var scratch [20]byte
	w.bulk(strconv.AppendInt(scratch[:0], number, 10))
}

// verbatim is text for people to read.
func (w *writer) verbatim(value string) {
	if !w.resp3 {
		w.text(value)
		return
	}
	start := len(w.bytes)
	w.text("txt:" + value)
	w.bytes[start] = '='
}

func (w *writer) null() {
	if w.resp3 {
		w.bytes = append(w.bytes, "_\r\n"...)
	} else {
		w.line('$', -1)
	}
}

func (w *writer) array(length int) { w.line('*', int64(length)) }

func (w *writer) bulks(values [][]byte) {
	w.array(len(values))
	for _, value := range values {
		w.bulk(value)
	}
}

func (w *writer) set(length int) {
	if w.resp3 {
		w.line('~', int64(length))
	} else {
		w.array(length)
	}
}

// pairs begins a map, which RESP2 flattens.
func (w *writer) pairs(length int) {
	if w.resp3 {
		w.line('%', int64(length))
	} else {
		w.array(2 * length)
	}
}

func (w *writer) pair(key, value string) {
	w.text(key)
	w.text(value)
}
