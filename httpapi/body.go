package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// maxStrayBodyBytes bounds what is read for a call that needs no body, and so
// what a caller without a token can make the node hold.
const maxStrayBodyBytes = 4 << 10

// strictJSON adds to what JSON v2 always refuses and encoding/json lets through:
// a repeated field, a name in another letter case, and invalid UTF-8.
var strictJSON = json.RejectUnknownMembers(true)

// read returns the body without the space around it. The buffer grows as bytes
// arrive, so announcing a large body and stalling costs the node nothing.
func (c *call) read(limit int64) ([]byte, error) {
	if c.request.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	buffer := bytes.NewBuffer(c.buffer[:0])
	_, err := buffer.ReadFrom(http.MaxBytesReader(c.writer, c.request.Body, limit))
	c.buffer = buffer.Bytes()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, bodyTooLarge(limit)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, api.Errorf(api.Invalid, "the body did not arrive within %v", requestTimeout)
	} else if err != nil {
		return nil, api.Errorf(api.Invalid, "the body could not be read: %v", err)
	}
	// Windows tools put a byte-order mark before UTF-8.
	return bytes.Trim(bytes.TrimPrefix(c.buffer, []byte("\uFEFF")), " \t\r\n"), nil
}

func bodyTooLarge(limit int64) error {
	return api.Errorf(api.TooLarge, "the body of this call may be at most %d bytes; send less at a time", limit)
}

// body reads the body of a call that needs a right. The issuer checks that
// right again; here it keeps strangers from making the node buffer megabytes.
func (c *call) body(right auth.Right) ([]byte, error) {
	if err := c.caller.CheckSome(right); err != nil {
		return nil, err
	}
	return c.read(api.MaxBodyBytes)
}

// decode reads a JSON object, whatever the Content-Type says. No body is taken for {}.
func decode[T any](c *call, right auth.Right) (value T, err error) {
	body, err := c.body(right)
	if err != nil || len(body) == 0 {
		return value, err
	}
	if body[0] != '{' {
		return value, api.Errorf(api.Invalid, "the body must be a JSON object, but it begins %.20q", body)
	}
	err = json.Unmarshal(body, &value, strictJSON)
	return value, explainJSON(err)
}

// refuseBody fails unless the body says nothing, so that {"count":5} sent to a
// call that takes count in its query does not quietly give one ID.
func (c *call) refuseBody() error {
	body, err := c.read(maxStrayBodyBytes)
	if err != nil || len(body) == 0 || json.Unmarshal(body, &struct{}{}, strictJSON) == nil {
		return err
	}
	return api.Errorf(api.Invalid, "this call takes no JSON fields or other body, but got %.60q; its query parameters are: %s",
		body, listOrNone(c.route.query))
}

// explainJSON words a decoder's error for someone who has not seen our Go types.
func explainJSON(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return api.Errorf(api.Invalid, "field %s is repeated; give it once", fieldPath(syntax.JSONPointer))
		}
		return api.Errorf(api.Invalid, "malformed JSON at byte %d: %.200v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return api.Errorf(api.Invalid, "malformed JSON: %.200v", err)
	}
	field := fieldPath(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return api.Errorf(api.Invalid, "unknown field %s; the fields are: %s", field, listOrNone(fieldNames(semantic.GoType)))
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return api.Errorf(api.Invalid, "field %s: %v", field, refusal)
	}
	return api.Errorf(api.Invalid, "field %s must be %s", field, describe(semantic.GoType))
}

func fieldPath(pointer jsontext.Pointer) string {
	return fmt.Sprintf("%.100q", strings.TrimPrefix(string(pointer), "/"))
}

func fieldNames(object reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return `an RFC 3339 time such as "2026-01-01T00:00:00Z"`
	case t == reflect.TypeFor[api.Duration]():
		return `a duration such as "10m"`
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct:
		return "an object"
	default:
		return "a whole number"
	}
}

// parseRecords reads one record, or an array of them. It walks an array itself
// so as to stop at the limit: 4 MiB of "{}," would decode to 25 times as much.
func parseRecords(body []byte) (records []api.Record, array bool, err error) {
	if len(body) > 0 && body[0] == '{' {
		one := make([]api.Record, 1)
		return one, false, explainJSON(json.Unmarshal(body, &one[0], strictJSON))
	}
	if len(body) == 0 || body[0] != '[' {
		return nil, false, api.Errorf(api.Invalid, `the body must be a JSON record such as {"key":"k","data":{}}, or an array of them`)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), strictJSON)
	if _, err := decoder.ReadToken(); err != nil {
		return nil, true, explainJSON(err)
	}
	for decoder.PeekKind() == '{' {
		if len(records) == api.MaxRecordsPerCall {
			return nil, true, api.Errorf(api.TooLarge, "a call may hold at most %d records; send fewer at a time", api.MaxRecordsPerCall)
		}
		records = append(records, api.Record{})
		if err := json.UnmarshalDecode(decoder, &records[len(records)-1]); err != nil {
			return nil, true, explainJSON(err)
		}
	}
	if end, err := decoder.ReadToken(); err != nil {
		return nil, true, explainJSON(err)
	} else if end.Kind() != ']' {
		return nil, true, api.Errorf(api.Invalid, "item %d of the array must be a record object", len(records))
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, true, api.Errorf(api.Invalid, "malformed JSON: there is more after the array")
	}
	return records, true, nil
}
