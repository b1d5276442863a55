package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/strictjson"
)

// maxStrayBodyBytes bounds what is read for a call that needs no body, and so
// what a caller without a token can make the node hold.
const maxStrayBodyBytes = 4 << 10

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
	err = strictjson.Unmarshal(body, &value)
	return value, err
}

// refuseBody fails unless the body says nothing, so that {"count":5} sent to a
// call that takes count in its query does not quietly give one ID.
func (c *call) refuseBody() error {
	body, err := c.read(maxStrayBodyBytes)
	if err != nil || len(body) == 0 || strictjson.Unmarshal(body, &struct{}{}) == nil {
		return err
	}
	return api.Errorf(api.Invalid, "this call takes no JSON fields or other body, but got %.60q; its query parameters are: %s",
		body, listOrNone(c.route.query))
}

// parseRecords reads one record, or an array of them. It walks an array itself
// so as to stop at the limit: 4 MiB of "{}," would decode to 25 times as much.
func parseRecords(body []byte) (records []api.Record, array bool, err error) {
	if len(body) > 0 && body[0] == '{' {
		one := make([]api.Record, 1)
		return one, false, strictjson.Unmarshal(body, &one[0])
	}
	if len(body) == 0 || body[0] != '[' {
		return nil, false, api.Errorf(api.Invalid, `the body must be a JSON record such as {"key":"k","data":{}}, or an array of them`)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), strictjson.Options)
	if _, err := decoder.ReadToken(); err != nil {
		return nil, true, strictjson.Explain(err)
	}
	for decoder.PeekKind() == '{' {
		if len(records) == api.MaxRecordsPerCall {
			return nil, true, api.Errorf(api.TooLarge, "a call may hold at most %d records; send fewer at a time", api.MaxRecordsPerCall)
		}
		records = append(records, api.Record{})
		if err := json.UnmarshalDecode(decoder, &records[len(records)-1]); err != nil {
			return nil, true, strictjson.Explain(err)
		}
	}
	if end, err := decoder.ReadToken(); err != nil {
		return nil, true, strictjson.Explain(err)
	} else if end.Kind() != ']' {
		return nil, true, api.Errorf(api.Invalid, "item %d of the array must be a record object", len(records))
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, true, api.Errorf(api.Invalid, "malformed JSON: there is more after the array")
	}
	return records, true, nil
}
