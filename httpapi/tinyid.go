package httpapi

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/internal/sequence"
)

// Tinyid's result codes, which travel in the body of an HTTP 200.
const (
	tinyidOK          = 200
	tinyidTokenError  = 5
	tinyidSystemError = 6
)

// tinyidSegmentSize stands in for the step column of Tinyid's table.
const tinyidSegmentSize = 10_000

// tinyidErrorHeader carries the reason that the Simple routes have no room for.
const tinyidErrorHeader = "Raftid-Error"

var (
	tinyidDialect       = &dialect{authenticate: (*server).authenticateTinyid, refuse: refuseInEnvelope}
	tinyidSimpleDialect = &dialect{authenticate: (*server).authenticateTinyid, refuse: refuseWithEmptyBody}

	tinyidList = &listStyle{
		contentType: contentJSON, open: `{"data":[`, between: ",", close: `],"code":200,"message":""}`, json: true,
	}
)

func tinyidRoute(name, path string, handle func(*server, *call) error) route {
	return route{
		name: name, methods: methodsAny, path: "/tinyid/id/" + path, handle: handle,
		query: []string{"bizType", "token", "batchSize"}, unsafeGet: true,
	}
}

func tinyidRoutes() []route {
	return []route{
		tinyidRoute("tinyid_next", "nextId", func(s *server, c *call) error { return s.tinyidNext(c, tinyidList) }),
		tinyidRoute("tinyid_segment", "nextSegmentId", (*server).tinyidSegmentInEnvelope),
	}
}

func tinyidSimpleRoutes() []route {
	return []route{
		tinyidRoute("tinyid_next", "nextIdSimple", func(s *server, c *call) error { return s.tinyidNext(c, commaList) }),
		tinyidRoute("tinyid_segment", "nextSegmentIdSimple", (*server).tinyidSegmentAsText),
	}
}

// authenticateTinyid takes the token from the parameters, which Tinyid also
// accepts as a form.
func (s *server) authenticateTinyid(c *call) (auth.Caller, error) {
	if c.request.ContentLength != 0 && strings.HasPrefix(c.request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, err := c.read(maxStrayBodyBytes)
		if err == nil {
			err = c.parseQuery(string(form))
		}
		if err != nil {
			return auth.Caller{}, err
		}
	}
	token := c.text("token")
	if token == "" {
		return s.authenticateBearer(c)
	}
	caller, err := s.issuer.Authenticate(c.context(), token)
	if errors.Is(err, api.Unauthorized) {
		// Tinyid's clients always send a token. One left over from Tinyid must
		// not be worse than none on a node that issues to anyone.
		if anyone, _ := s.issuer.Authenticate(c.context(), ""); anyone.May(auth.Draw, c.text("bizType")) {
			return anyone, nil
		}
	}
	return caller, err
}

// tinyidArguments returns the sequence and the count. Tinyid cuts a batch that
// is too large down to size instead of refusing it.
func (c *call) tinyidArguments(fallback int64) (name string, count int64, err error) {
	if name = c.text("bizType"); name == "" {
		return "", 0, api.Errorf(api.NotFound, "bizType is missing; give the name of a sequence")
	}
	if text := c.text("batchSize"); text != "" {
		count, err = parseNumber("batchSize", text)
		return name, min(count, api.MaxCount), err
	}
	return name, fallback, nil
}

func (s *server) tinyidNext(c *call, style *listStyle) error {
	name, count, err := c.tinyidArguments(1)
	if err != nil {
		return err
	}
	numbers, err := s.issuer.Next(c.context(), c.caller, name, count, nil)
	if err != nil {
		return err
	}
	return c.sendNumbers(style, &numbers)
}

// tinyidSegment is the IDs in (Current, Max] that leave Remainder when divided
// by Delta. A client fetches its next segment on passing Loading.
type tinyidSegment struct {
	Current   int64 `json:"currentId"`
	Loading   int64 `json:"loadingId"`
	Max       int64 `json:"maxId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

// segmentOf describes exactly the numbers of a range.
func segmentOf(r sequence.Range) (tinyidSegment, error) {
	// The Java client keeps delta in an int. It finds a segment's end by
	// stepping past it, which near 2^63 would wrap to negative IDs.
	if r.Step > math.MaxInt32 || r.Last() > math.MaxInt64-r.Step*tinyidSegmentSize {
		return tinyidSegment{}, api.Errorf(api.Invalid,
			"Tinyid's client cannot count in steps of %d up to %d; use nextId", r.Step, r.Last())
	}
	return tinyidSegment{
		Current:   r.First - 1,
		Loading:   r.At((r.Count - 1) / 5),
		Max:       r.Last(),
		Delta:     r.Step,
		Remainder: r.First % r.Step,
	}, nil
}

func (s *server) drawTinyidSegment(c *call) (tinyidSegment, error) {
	name, count, err := c.tinyidArguments(tinyidSegmentSize)
	if err != nil {
		return tinyidSegment{}, err
	}
	numbers, err := s.issuer.Ranges(c.context(), c.caller, name, count, nil)
	if err != nil {
		return tinyidSegment{}, err
	}
	return segmentOf(numbers.Range)
}

func (s *server) tinyidSegmentAsText(c *call) error {
	segment, err := s.drawTinyidSegment(c)
	if err != nil {
		return err
	}
	return c.send(contentText, fmt.Appendf(c.buffer[:0], "%d,%d,%d,%d,%d",
		segment.Current, segment.Loading, segment.Max, segment.Delta, segment.Remainder))
}

// tinyidEnvelope wraps a segment or a failure.
type tinyidEnvelope struct {
	Data    *tinyidSegment `json:"data"`
	Code    int            `json:"code"`
	Message string         `json:"message"`
}

func (s *server) tinyidSegmentInEnvelope(c *call) error {
	segment, err := s.drawTinyidSegment(c)
	return c.answer(tinyidEnvelope{Data: &segment, Code: tinyidOK}, err)
}

func refuseInEnvelope(c *call, refusal *api.Error) {
	code := tinyidSystemError
	if refusal.Code == api.Unauthorized || refusal.Code == api.Forbidden || refusal.Code == api.NotFound {
		code = tinyidTokenError
	}
	_ = c.answer(tinyidEnvelope{Code: code, Message: refusal.Message}, nil) // A number and a string always marshal.
}

func refuseWithEmptyBody(c *call, refusal *api.Error) {
	c.writer.Header().Set(tinyidErrorHeader, string(refusal.Code)+" "+strconv.QuoteToASCII(refusal.Message))
	write(c.writer, http.StatusOK, contentText, nil)
}
