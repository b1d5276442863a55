package floors

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// row is the cells of a table's row, and the line of the file that it begins on.
type row struct {
	line  int
	cells []string
}

// rows yields a table's header and then its rows. An error ends it, and comes with its line.
type rows = iter.Seq2[row, error]

// A splitter reads one way to write a table. text begins on the given line of the file.
type splitter func(text string, firstLine int) rows

func csvRows(separator rune) splitter {
	return func(text string, firstLine int) rows {
		return func(yield func(row, error) bool) {
			// Quotes are read strictly: a stray one would swallow the rows after it.
			reader := csv.NewReader(strings.NewReader(text))
			reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, true
			for {
				cells, err := reader.Read()
				if errors.Is(err, io.EOF) {
					return
				}
				if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
					yield(row{line: firstLine + malformed.StartLine - 1}, fmt.Errorf("%w; quote the whole value, and double each quote inside it", malformed.Err))
					return
				}
				line, _ := reader.FieldPos(0)
				if !yield(row{firstLine + line - 1, cells}, nil) {
					return
				}
			}
		}
	}
}

// numberedLines yields the lines of text, without their ends.
func numberedLines(text string, first int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		line := first
		for content := range strings.SplitSeq(text, "\n") {
			if !yield(line, content) {
				return
			}
			line++
		}
	}
}

func unquote(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.Trim(cell, `" `)
	}
	return cells
}

// tabRows reads what mysql prints into a pipe. It escapes tabs and newlines
// and quotes nothing, so a quote never joins cells or lines here.
func tabRows(text string, firstLine int) rows {
	return func(yield func(row, error) bool) {
		for line, content := range numberedLines(text, firstLine) {
			if !yield(row{line, unquote(strings.Split(content, "\t"))}, nil) {
				return
			}
		}
	}
}

var (
	// decoration is what a database's client prints around the rows.
	decoration    = regexp.MustCompile(`^([-+|: ]*|\d+ rows? in set.*|\(\d+ rows?\)|(mysql|MySQL \[.*\]|MariaDB \[.*\])>.*|Bye)$`)
	verticalStart = regexp.MustCompile(`^\s*\*+ \d+\. row \*+\s*$`)
)

// boxRows reads cells between bars, as mysql prints them on a terminal.
func boxRows(text string, firstLine int) rows {
	return func(yield func(row, error) bool) {
		var columns []string
		var pending row
		for line, content := range numberedLines(text, firstLine) {
			if content = strings.TrimSpace(content); decoration.MatchString(content) && pending.cells == nil {
				continue
			}
			cells := unquote(strings.Split(content, "|"))
			if pending.cells == nil {
				pending = row{line, cells}
			} else {
				pending.cells = append(pending.cells, cells[1:]...)
			}
			// mysql escapes nothing here, and Leaf's description is free text. A
			// newline in it leaves the row open, and a bar makes a cell too many.
			description := slices.Index(columns, "description")
			if description >= 0 && len(pending.cells) == description+1 && len(pending.cells) < len(columns) && columns[0] == "" {
				continue
			}
			if extra := len(pending.cells) - len(columns); description >= 0 && extra > 0 && line == pending.line {
				pending.cells = slices.Delete(pending.cells, description, description+extra)
			}
			if columns == nil {
				columns = columnsOf(pending.cells)
			}
			if !yield(pending, nil) {
				return
			}
			pending = row{}
		}
		if pending.cells != nil {
			yield(pending, nil)
		}
	}
}

// verticalRows reads what mysql prints for \G: a line of stars, and then one
// line for each column. text begins with the stars.
func verticalRows(text string, firstLine int) rows {
	return func(yield func(row, error) bool) {
		var header, names []string
		var pending row
		flush := func() bool {
			if header == nil {
				header = names
				if !yield(row{pending.line, slices.Clone(header)}, nil) {
					return false
				}
			}
			if !slices.Equal(names, header) {
				yield(pending, errors.New("this row has other columns than the first; select only the columns that are needed"))
				return false
			}
			return yield(pending, nil)
		}
		for line, content := range numberedLines(text, firstLine) {
			if verticalStart.MatchString(content) {
				if line > firstLine && !flush() {
					return
				}
				pending, names = row{line: line}, nil
			} else if name, value, ok := strings.Cut(content, ":"); ok && !decoration.MatchString(content) {
				names, pending.cells = append(names, strings.TrimSpace(name)), append(pending.cells, value)
			}
		}
		flush()
	}
}
