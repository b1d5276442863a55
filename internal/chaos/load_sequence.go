package chaos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
)

const (
	// clockTolerance is how far the cluster's time may be from the majority's.
	clockTolerance = time.Second
	// perDay separates the date of a dated ID from its nine-digit counter.
	perDay = 1_000_000_000
)

// sequence is a sequence that the workloads use. The digits of each of its IDs,
// read as one number, stand for the ID in the history.
type sequence struct {
	name  string
	order history.Order
	spec  api.SequenceSpec
	// onFirstUse makes each draw create the sequence if it is missing.
	onFirstUse bool
}

var (
	probeSequence   = sequence{name: "probe", order: history.Total, onFirstUse: true}
	orderedSequence = sequence{name: "ordered", order: history.Total}
	cachedSequence  = sequence{name: "cached", order: history.PerSource, spec: api.SequenceSpec{Mode: api.Cached}}
	datedSequence   = sequence{name: "dated", order: history.Total, spec: daily(api.Ordered, "ORD-{yyyy}{mm}{dd}-{seq:9}")}
	hiddenSequence  = sequence{name: "hidden", spec: api.SequenceSpec{
		Mode: api.Cached, Format: "T{yyyy}{mm}{dd}{seq:9}", Reset: "daily", Timezone: zoneName, Scramble: true,
	}}
)

func daily(mode api.Mode, format string) api.SequenceSpec {
	return api.SequenceSpec{Mode: mode, Format: format, Reset: "daily", Timezone: zoneName}
}

func (s sequence) path() string { return "/v1/sequences/" + s.name }

func (s sequence) define(h *harness) { administer(h, http.MethodPut, s.path(), s.spec) }

func (s sequence) stream(h *harness) *history.Stream { return h.history.Stream(s.name, s.order) }

// next draws batches of up to limit IDs.
func (s sequence) next(limit int, pause time.Duration) workload {
	return workload{
		name:   s.name,
		pause:  pause,
		define: s.define,
		step: func(m *member) (int, error) {
			ids, err := m.h.draw(m, s, batchSize(limit))
			return len(ids), err
		},
		audit: func(h *harness) error { return s.stream(h).Linearize() },
	}
}

// ranges draws ranges, which compete with next for the same numbers.
func (s sequence) ranges() workload {
	return workload{name: s.name + " ranges", pause: 100 * time.Millisecond, define: s.define, step: func(m *member) (int, error) {
		return 0, s.drawRange(m, 1+rand.Int64N(100_000))
	}}
}

func (s sequence) drawRange(m *member, count int64) error {
	got, span, err := call[api.Range](m, http.MethodPost, fmt.Sprintf("%s/ranges?count=%d", s.path(), count), nothing(nil))
	if err != nil {
		return err
	}
	if int64(got.Last-got.First)+1 != count {
		return history.Expected.Broken("asked for %d numbers and got %+v", count, got)
	}
	s.stream(m.h).Add(m.source, span, history.Run{First: int64(got.First), Last: int64(got.Last)})
	return nil
}

// advance aims a little above the highest number seen, which is often inside a
// buffer that some node holds.
func (s sequence) advance() workload {
	return workload{name: s.name + " advance", pause: 600 * time.Millisecond, define: s.define, step: func(m *member) (int, error) {
		return 0, s.advanceBy(m, rand.Int64N(10_000))
	}}
}

func (s sequence) advanceBy(m *member, distance int64) error {
	above := api.Int64(s.stream(m.h).Highest() + distance)
	_, span, err := call[nothing](m, http.MethodPost, s.path()+"/advance", api.AdvanceRequest{Above: &above})
	if err == nil {
		s.stream(m.h).Advanced(span, int64(above))
	}
	return err
}

// draw calls next and records the reply.
func (h *harness) draw(m *member, s sequence, count int) ([]int64, error) {
	query := ""
	if s.onFirstUse {
		query = "&start=1"
	}
	ids, span, err := h.next(m, s.path(), count, query)
	if err != nil {
		return nil, err
	}
	s.stream(h).Add(m.source, span, history.Runs(ids)...)
	if s.spec.Reset != "" {
		h.history.Report(h.checkDate(s.name, ids[0], span))
	}
	return ids, nil
}

// next asks a sequence or a namespace for IDs.
func (h *harness) next(m *member, path string, count int, query string) ([]int64, history.Span, error) {
	text, span, err := h.send(m, http.MethodPost, fmt.Sprintf("%s/next?count=%d%s", path, count, query), "text/plain", nil)
	if err != nil {
		return nil, span, err
	}
	ids := make([]int64, 0, count)
	for line := range bytes.Lines(text) {
		ids = append(ids, digits(line))
	}
	if len(ids) != count {
		return nil, span, history.Expected.Broken("asked %s for %d IDs and got %d", path, count, len(ids))
	}
	return ids, span, nil
}

func digits(id []byte) (number int64) {
	for _, c := range id {
		if '0' <= c && c <= '9' {
			number = number*10 + int64(c-'0')
		}
	}
	return number
}

// checkDate fails unless a dated ID bears a date of the time of its call.
func (h *harness) checkDate(name string, id int64, span history.Span) error {
	dateAt := func(at time.Duration) int64 { return digits([]byte(h.clusterTime(at).In(zone).Format(time.DateOnly))) }
	earliest, latest := dateAt(span.Call-clockTolerance), dateAt(span.Return+clockTolerance)
	if date := id / perDay; date < earliest || date > latest {
		return history.OnTime.Broken("%s issued %d at %s, when the date was %d", name, id, span, latest)
	}
	return nil
}
