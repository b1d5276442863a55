package floors

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps.
const spreadsheetDigits = 15

// schema is how one system keeps its counters in a table.
type schema struct {
	system System
	// name and number are the columns that identify the table.
	name, number string
	// also lists the other columns that must be there.
	also []string
	// unread lists the columns that seem to define a sequence, but would be passed over.
	unread []string
	// floor completes a floor whose name is set, from the value in the number column.
	floor func(f *api.Floor, number int64, r record) error
}

var schemas = []schema{
	{system: Leaf, name: "biz_tag", number: "max_id", floor: leafFloor},
	{system: Tinyid, name: "biz_type", number: "max_id", also: []string{"delta", "remainder"}, floor: tinyidFloor},
	{
		system: Raftid, name: "name", number: "mark", floor: plainFloor,
		unread: []string{"mode", "start", "increment", "max", "format", "reset", "timezone", "scramble"},
	},
}

// leafFloor reads leaf_alloc, whose max_id is the next ID to issue.
func leafFloor(f *api.Floor, maxID int64, _ record) error {
	f.Mark = new(api.Int64(max(maxID-1, 0)))
	return nil
}

// tinyidFloor reads tiny_id_info, whose max_id is the last ID reserved. Only
// IDs that leave remainder when divided by delta are issued: the others belong
// to another database.
func tinyidFloor(f *api.Floor, maxID int64, r record) error {
	delta, err := r.number("delta")
	if err != nil {
		return err
	}
	remainder, err := r.number("remainder")
	if err != nil {
		return err
	}
	if remainder >= delta {
		return fmt.Errorf("no ID leaves remainder %d when divided by delta %d; the remainder must be below the delta", remainder, delta)
	}
	f.Mark = new(api.Int64(maxID))
	// With a delta of 1 any existing sequence will do, so the spec stays open.
	if delta > 1 {
		f.Start, f.Increment = new(api.Int64(remainder)), new(api.Int64(delta))
		if remainder == 0 {
			f.Start = f.Increment
		}
	}
	return nil
}

// plainFloor reads a table of the highest numbers in use, as a query can give it.
func plainFloor(f *api.Floor, mark int64, r record) error {
	f.Mark, f.Period = new(api.Int64(mark)), r.text("period")
	return nil
}

// schemaOf returns the schema that a header belongs to, or nil.
func schemaOf(columns []string) *schema {
	for i, s := range schemas {
		if slices.Contains(columns, s.name) && slices.Contains(columns, s.number) {
			return &schemas[i]
		}
	}
	return nil
}

func (s *schema) checkHeader(columns []string) error {
	for _, column := range append([]string{s.name, s.number}, s.also...) {
		first := slices.Index(columns, column)
		if first < 0 {
			return fmt.Errorf("the column %s is missing; export the whole table", column)
		}
		if slices.Contains(columns[first+1:], column) {
			return fmt.Errorf("the column %s is there twice; remove one", column)
		}
	}
	// A sequence that is created without its definition can never be given it.
	for _, column := range s.unread {
		if slices.Contains(columns, column) {
			return fmt.Errorf(`a table cannot define a sequence, so the column %s would have no effect; remove it and create the sequences first, `+
				`or write lines such as {"name":"orders","increment":"10","mark":"1001"}`, column)
		}
	}
	return nil
}

// record is one row of a table, under its header.
type record struct{ columns, cells []string }

func (r record) text(column string) string {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.cells[i]
	}
	return ""
}

var (
	scientific = regexp.MustCompile(`^\d+([.,]\d*)?[eE][+-]?\d+$`)
	longFloat  = regexp.MustCompile(`^\d{16,}[.,]\d+$`)
	// zeroFraction has at most two zeros, since 1.000 is a thousand in many countries.
	zeroFraction = regexp.MustCompile(`^(\d{1,15})[.,]00?$`)
)

func (r record) number(column string) (int64, error) {
	text := r.text(column)
	number, err := strconv.ParseUint(text, 10, 63)
	if err == nil {
		return int64(number), nil
	}
	if whole := zeroFraction.FindStringSubmatch(text); whole != nil {
		return strconv.ParseInt(whole[1], 10, 64)
	}
	switch {
	case scientific.MatchString(text):
		return 0, fmt.Errorf("%s %.40s was rounded by a spreadsheet, and its last digits are lost; export the table again and do not save it from one", column, text)
	case longFloat.MatchString(text):
		return 0, fmt.Errorf("%s %.40s has passed through floating point, which rounds numbers this long; export the table again", column, text)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s %.40q is above the largest ID, %d", column, text, int64(math.MaxInt64))
	}
	return 0, fmt.Errorf("%s must be a whole number of 0 or more, in digits only, not %.40q", column, text)
}

// mayBeRounded reports whether digits look as a spreadsheet leaves a long
// number. Counters that move in round steps look the same, so this proves nothing.
func mayBeRounded(digits string) bool {
	return len(digits) > spreadsheetDigits && strings.Trim(digits[spreadsheetDigits:], "0") == ""
}
