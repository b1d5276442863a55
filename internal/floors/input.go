// Package floors moves counters between systems. It reads raftid's own export,
// Leaf's and Tinyid's tables and a running Redis, and raises a cluster's marks
// to what it found there.
//
// A mark that is read too low, or a row that is dropped, issues IDs again. So
// the readers refuse whatever they cannot read exactly, and nothing is applied
// until all of the input has been read and the cluster has accepted all of it.
package floors

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/raftid/raftid/internal/api"
)

const (
	// maxInputBytes bounds a file, which is held in memory. It is room for millions of rows.
	maxInputBytes = 256 << 20
	// maxTitleLines is how many lines may come before the floors or their header.
	maxTitleLines = 100
)

// System names where floors come from.
type System string

// The systems.
const (
	Raftid System = "raftid"
	Leaf   System = "leaf"
	Tinyid System = "tinyid"
	Redis  System = "redis"
)

// Input is the floors of one source, each for another sequence.
type Input struct {
	System System
	Floors []api.Floor
	// Notes are what the operator should know of the source, such as keys that were left out.
	Notes []string
	// lines has the line of the file that each name was read from.
	lines map[string]int
}

// Read reads a file of floors. If from is empty, the contents tell the system.
func Read(r io.Reader, from System) (*Input, error) {
	// Only ASCII matters in any of the formats, so other bytes need no decoding.
	decoded := transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	var all strings.Builder
	if _, err := io.Copy(&all, io.LimitReader(decoded, maxInputBytes+1)); err != nil {
		return nil, err
	}
	if all.Len() > maxInputBytes {
		return nil, fmt.Errorf("the input is larger than %d MiB; import it in parts", maxInputBytes>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(all.String())

	in := &Input{lines: map[string]int{}}
	switch err := in.read(text); {
	case err != nil:
		return nil, err
	case len(in.Floors) == 0:
		return nil, errors.New("the input holds no sequences")
	case from != "" && from != in.System:
		return nil, fmt.Errorf("the input has the fields of %s, not of %s; check the file, or leave --from out", in.System, from)
	}
	return in, nil
}

// read passes over titles until a line begins an export, or is a header in one
// of the ways to write a table, and reads on in that way.
func (in *Input) read(text string) error {
	for line := 1; strings.TrimSpace(text) != ""; line++ {
		first, rest, _ := strings.Cut(text, "\n")
		// A damaged floor must not pass for a title.
		if strings.HasPrefix(strings.TrimSpace(first), "{") || strings.Contains(first, `"mark":`) {
			return in.readExport(text, line)
		}
		if split := splitterFor(first); split != nil {
			return in.readRows(split(text, line))
		}
		if text = rest; line > maxTitleLines || strings.TrimSpace(text) == "" {
			return errNoHeader
		}
	}
	return nil
}

// add takes the floor that was read from a line.
func (in *Input) add(line int, floor api.Floor) error {
	if _, _, isKey := api.RedisKey(floor.Name); !isKey || in.System != Raftid {
		if err := api.CheckName("sequence", floor.Name); err != nil {
			return err
		}
	}
	if earlier, repeated := in.lines[floor.Name]; repeated {
		return fmt.Errorf("%q is on line %d too; keep only the row with the highest number", floor.Name, earlier)
	}
	in.lines[floor.Name] = line
	in.Floors = append(in.Floors, floor)
	return nil
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
