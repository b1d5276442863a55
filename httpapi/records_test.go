package httpapi_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

const records = "/v1/sequences/invoice/records"

func idsOf(records []api.Record) string {
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID
	}
	return strings.Join(ids, " ")
}

func TestKeyGivesOneNumberOnAnyNodeAndAcrossFailover(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	survivor := callerOf(t, cluster.Follower().URL)
	survivor.must("PUT /v1/sequences/invoice", `{"mode":"gapless"}`)
	const data = `{"total":2193737508566913025,"price":1.10,"to":"株式会社 <b>&</b> \u00e9 مرحبا 🙂","z":null,"a":[]}`
	const record = `{"key":"order/1 ü","data":` + data + `}`
	first := survivor.must("POST "+records, record)
	if got := parse[api.Record](first); got.ID != "1" || got.Key != "order/1 ü" || string(got.Data) != data {
		t.Fatalf("got %s", first.body)
	}
	for _, url := range cluster.URLs() {
		c := callerOf(t, url)
		c.do("GET " + records + "/1").wantBody(first.body)
		c.do("POST "+records, record).wantBody(first.body)
		c.do("POST "+records, `{"key":"order/1 ü","data":1}`).wantError(api.Conflict, "order/1")
	}
	cluster.Leader().Stop()
	survivor.do("POST "+records, record).wantBody(first.body)
	if next := parse[api.Record](survivor.must("POST "+records, `{}`)); next.ID != "2" || next.Key == "" {
		t.Errorf("the next record is %+v", next)
	}
}

func TestBatchOfRecordsIsAllOrNothing(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/invoice", `{"mode":"gapless"}`)
	add := func(body string) string { return idsOf(parse[[]api.Record](c.must("POST "+records, body))) }
	if got := add(`[{"key":"a","data":1}]`); got != "1" {
		t.Errorf("an array of one gave %q", got)
	}
	for _, test := range []struct {
		body  string
		code  api.Code
		cause string
	}{
		{`[{"key":"b"},{"key":"a","data":2}]`, api.Conflict, `"a"`},
		{`[{"key":"b"},{"kye":"c"}]`, api.Invalid, `"1/kye"`},
		{`[{"key":"b"},null]`, api.Invalid, "item 1"},
		{`[{"key":"b"},`, api.Invalid, "malformed JSON"},
		{`[{"key":"b"}][]`, api.Invalid, "malformed JSON"},
		{`{"key":7}`, api.Invalid, `"key" must be a string`},
		{``, api.Invalid, "body"},
		{`[` + strings.Repeat(`{},`, api.MaxRecordsPerCall) + `{}]`, api.TooLarge, "1000"},
		{`[{},{"data":"` + strings.Repeat("x", api.MaxRecordBytes) + `"}]`, api.TooLarge, ""},
	} {
		c.do("POST "+records, test.body).wantError(test.code, test.cause)
	}
	if got := add(`[{"key":"b"},{"key":"a","data":1},{"key":"c"}]`); got != "2 1 3" {
		t.Errorf("after the refusals a batch gave %q", got)
	}
	if got := add(`[` + strings.Repeat(`{},`, api.MaxRecordsPerCall-1) + `{}]`); !strings.HasSuffix(got, " 1003") {
		t.Errorf("the largest batch gave %q", got)
	}
}

func TestRecordsAreFoundByNumberByKeyAndInPages(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	// Decoding the path twice would turn %41 into A.
	c.must("PUT /v1/sequences/invoice", `{"mode":"gapless","start":4813,"format":"INV/%41/{seq:5}"}`)
	for i := range 3 {
		c.must("POST "+records, fmt.Sprintf(`{"key":"k&%d","data":%d}`, i, i))
	}
	for _, id := range []string{"INV/%2541/04814", "INV%2F%2541%2F04814"} {
		if got := parse[api.Record](c.must("GET " + records + "/" + id)); got.Key != "k&1" {
			t.Errorf("%s is %+v", id, got)
		}
	}
	c.do("GET " + records + "/INV/%2541/04816").wantError(api.NotFound)

	list := func(query string) api.RecordList {
		return parse[api.RecordList](c.must("GET " + records + "?" + query))
	}
	newest := list("order=desc&limit=2")
	for got, want := range map[string]string{
		idsOf(newest.Records): "INV/%41/04815 INV/%41/04814",
		idsOf(list("order=desc&after=" + url.QueryEscape(newest.Next)).Records): "INV/%41/04813",
		idsOf(list("key=k%262").Records):                                        "INV/%41/04815",
		idsOf(list("key=none").Records):                                         "",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	c.do("GET "+records+"?order=newest").wantError(api.Invalid, "order")
}

func TestGaplessSequenceRefusesWhatWouldLeaveAHole(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/invoice", `{"mode":"gapless"}`)
	c.must("POST "+records, `{}`)
	for _, r := range []reply{
		c.do("POST /v1/sequences/invoice/next"),
		c.do("POST /v1/sequences/invoice/ranges"),
		c.do("POST /v1/sequences/invoice/advance", `{"above":9}`),
	} {
		if r.status/100 != 4 || !strings.Contains(r.body, "records") {
			t.Errorf("%s: %d %s, want a refusal that points to records", r.request, r.status, r.body)
		}
	}
	c.do("DELETE /v1/sequences/invoice").wantError(api.Conflict, "force")
	c.do("DELETE /v1/sequences/invoice?force=true").wantStatus(http.StatusNoContent)
}
