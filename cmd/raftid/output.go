package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// output prints results for people, or with --json in the HTTP API's shapes.
// Results go to stdout; notes and progress go to stderr.
type output struct {
	stdout, stderr io.Writer
	json           bool
}

// result prints value with --json, and otherwise one line of text.
func (o output) result(value any, format string, args ...any) error {
	if o.json {
		return writeJSON(o.stdout, value)
	}
	_, err := fmt.Fprintln(o.stdout, printable(fmt.Sprintf(format, args...)))
	return err
}

// note tells the user something that is not the result.
func (o output) note(format string, args ...any) {
	_, _ = fmt.Fprintln(o.stderr, printable(fmt.Sprintf(format, args...)))
}

// field is a label and its value.
type field struct{ label, value string }

// details prints value with --json, and otherwise the fields that are not empty.
func (o output) details(value any, fields []field) error {
	if o.json {
		return writeJSON(o.stdout, value)
	}
	t := newTable(o.stdout)
	for _, f := range fields {
		if f.value != "" {
			t.row(f.label, f.value)
		}
	}
	return t.flush()
}

// listing prints {"KEY":[items]} with --json, and otherwise a table.
func listing[T any](o output, key string, items iter.Seq2[T, error], heading []string, cells func(T) []string) error {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return err
		}
		all = append(all, item)
	}
	if o.json {
		return writeJSON(o.stdout, map[string][]T{key: all})
	}
	t := newTable(o.stdout, heading...)
	for _, item := range all {
		t.row(cells(item)...)
	}
	return t.flush()
}

// writeJSON writes value on one line.
func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// table aligns rows in columns. Errors wait for flush.
type table struct {
	columns  *tabwriter.Writer
	buffered *bufio.Writer
}

func newTable(w io.Writer, heading ...string) *table {
	t := &table{buffered: bufio.NewWriter(w)}
	t.columns = tabwriter.NewWriter(t.buffered, 0, 0, 2, ' ', 0)
	if len(heading) > 0 {
		t.row(heading...)
	}
	return t
}

// row shows an empty cell as a dash, so that every line splits into its columns.
func (t *table) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		if shown[i] = printable(cell); cell == "" {
			shown[i] = "-"
		}
	}
	_, _ = io.WriteString(t.columns, strings.Join(shown, "\t")+"\n")
}

func (t *table) flush() error { return errors.Join(t.columns.Flush(), t.buffered.Flush()) }

// printable escapes what a terminal would obey instead of showing.
func printable(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// timeText is empty for the zero time.
func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// when returns text if condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
