package floors

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/strictjson"
)

const exportVersion = 1

// exportLine is one line of an export. Each carries the version, so that an
// export is still one after grep, sort or cat. A line without is the first version.
type exportLine struct {
	Version int `json:"version"`
	api.Floor
}

// Write writes floors as JSON Lines, and returns how many there were.
func Write(w io.Writer, floors iter.Seq2[api.Floor, error]) (count int, err error) {
	buffered := bufio.NewWriter(w)
	encoder := jsonv1.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for floor, err := range floors {
		if err != nil {
			return count, err
		}
		if err := encoder.Encode(exportLine{exportVersion, floor}); err != nil {
			return count, err
		}
		count++
	}
	return count, buffered.Flush()
}

// readExport also takes values that span lines, as jq writes them.
func (in *Input) readExport(text string, firstLine int) error {
	in.System = Raftid
	// Letter case matters as little as it does in a table's header.
	decoder := jsontext.NewDecoder(strings.NewReader(text), strictjson.Options, json.MatchCaseInsensitiveNames(true))
	for line, counted := firstLine, 0; ; {
		rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n")
		if rest == "" {
			return nil
		}
		start := len(text) - len(rest)
		line, counted = line+strings.Count(text[counted:start], "\n"), start

		floor, err := decodeFloor(decoder, rest)
		if err == nil {
			err = in.add(line, floor)
		}
		if err != nil {
			return atLine(line, err)
		}
	}
}

// decodeFloor reads the decoder's next value, which text begins with.
func decodeFloor(decoder *jsontext.Decoder, text string) (api.Floor, error) {
	var line exportLine
	err := json.UnmarshalDecode(decoder, &line)
	if err != nil {
		// A newer version explains any error, wherever in the value it is stated.
		var stamp struct{ Version int }
		if jsonv1.NewDecoder(strings.NewReader(text)).Decode(&stamp) == nil {
			line.Version = stamp.Version
		}
	}
	switch {
	case line.Version > exportVersion:
		err = fmt.Errorf("the export has version %d, and this raftid reads up to version %d; import it with a newer raftid", line.Version, exportVersion)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file ends in the middle of a floor; export it again")
	case err != nil:
		err = fmt.Errorf(`%w; each line must be a floor such as {"name":"orders","mark":"1000"}`, strictjson.Explain(err))
	case line.Mark == nil:
		err = fmt.Errorf(`%.140q has no "mark"; give the highest number that it may have issued`, line.Name)
	}
	return line.Floor, err
}
