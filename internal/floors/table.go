package floors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

var errNoHeader = errors.New("found neither a raftid export nor a header line; the table needs one that names " +
	"biz_tag and max_id (Leaf), biz_type, max_id, delta and remainder (Tinyid), or name and mark")

// splitterFor returns the splitter under which a line begins a table of counters, or nil.
func splitterFor(line string) splitter {
	if verticalStart.MatchString(line) {
		return verticalRows
	}
	for _, split := range []splitter{csvRows(','), csvRows(';'), tabRows, boxRows} {
		for header, err := range split(line, 1) {
			if err == nil && schemaOf(columnsOf(header.cells)) != nil {
				return split
			}
		}
	}
	return nil
}

var columnSpelling = strings.NewReplacer(" ", "_", "-", "_", "`", "")

func columnsOf(header []string) []string {
	columns := make([]string, len(header))
	for i, cell := range header {
		columns[i] = columnSpelling.Replace(strings.ToLower(strings.TrimSpace(cell)))
	}
	return columns
}

// readRows reads a header and the rows under it.
func (in *Input) readRows(all rows) error {
	var t *table
	for r, err := range all {
		for i, cell := range r.cells {
			r.cells[i] = strings.TrimSpace(cell)
		}
		switch {
		case err != nil:
		case t == nil:
			t, err = newTable(in, r.cells)
		default:
			err = t.read(r)
		}
		if err != nil {
			return atLine(r.line, err)
		}
	}
	return nil
}

// table is a table that is being read into an Input.
type table struct {
	*schema
	in              *Input
	header, columns []string
}

func newTable(in *Input, header []string) (*table, error) {
	t := &table{in: in, header: header, columns: columnsOf(header)}
	if t.schema = schemaOf(t.columns); t.schema == nil {
		return nil, errNoHeader
	}
	in.System = t.system
	return t, t.checkHeader(t.columns)
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func (t *table) read(r row) error {
	if blank(r.cells) || slices.Equal(r.cells, t.header) {
		return nil
	}
	// A row of another length was cut short, or has a separator inside a value,
	// as in 1,000,000. Either could pass for a lower number.
	if len(r.cells) != len(t.columns) {
		return fmt.Errorf("the header has %d columns and this row has %d; look for a row that is cut short, or a separator inside a value", len(t.columns), len(r.cells))
	}
	values := record{t.columns, r.cells}
	floor := api.Floor{Name: values.text(t.name)}
	if floor.Name == "" {
		return fmt.Errorf("%s is empty; remove the row if it is not a counter", t.name)
	}
	number, err := values.number(t.number)
	if err == nil {
		err = t.floor(&floor, number, values)
	}
	if err != nil {
		return fmt.Errorf("%.140q: %w", floor.Name, err)
	}
	if digits := values.text(t.number); len(t.in.Notes) == 0 && mayBeRounded(digits) {
		t.in.Notes = append(t.in.Notes, fmt.Sprintf("line %d: %s has only zeros after its first %d digits; if a spreadsheet saved this file, "+
			"they may be rounded, so export the table again", r.line, digits, spreadsheetDigits))
	}
	return t.in.add(r.line, floor)
}
