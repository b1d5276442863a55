package httpapi_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestThreeNodesInTurnGiveExactNumbers(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	for name, start := range map[string]int64{"order_no": 2193737508566913024, "common_no": 100001} {
		for turn := range int64(6) {
			callerOf(t, cluster.Nodes[turn%3].URL).
				do(fmt.Sprintf("POST /v1/sequences/%s/next?start=%d", name, start)).
				wantIDs(strconv.FormatInt(start+turn, 10))
		}
	}
	for _, url := range cluster.URLs() {
		c := callerOf(t, url)
		c.do("POST /v1/sequences/ordr_no/next").wantError(api.NotFound, "ordr_no", "start")
		if list := parse[api.SequenceList](c.must("GET /v1/sequences")); len(list.Sequences) != 2 {
			t.Errorf("a mistyped name made a counter: %+v", list)
		}
	}
}

func TestBadInputNamesItsCauseAndConsumesNothing(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.do("POST /v1/sequences/a/next?start=1").wantIDs("1")
	for _, call := range []string{"sequences/a/next", "sequences/a/ranges", "snowflakes/default/next"} {
		for _, count := range []string{"0", "-1", "many", "9223372036854775808", "1.5", "1e3", "", "1000000001"} {
			c.do("POST /v1/"+call+"?count="+count).wantError(api.Invalid, "count")
		}
	}
	for _, test := range []struct{ request, body, cause string }{
		{"POST /v1/sequences/a/next?count=100001", "", "100000"},
		{"POST /v1/sequences/a/next?cuont=2", "", `"cuont"`},
		{"POST /v1/sequences/a/next?count=1&count=2", "", `"count" is repeated`},
		{"POST /v1/sequences/a/next?count=%zz", "", "percent"},
		{"POST /v1/sequences/a/next?count=1;start=2", "", "count"},
		{"POST /v1/sequences/a/next", `{"count":5}`, "count"},
		{"POST /v1/sequences/a/next", `{"`, "body"},
		{"POST /v1/sequences/b/next?start=", "", "start"},
		{"POST /v1/sequences/b/next?start=2.19374E+18", "", "start"},
		{"POST /v1/sequences/b/next?start=1&count=0", "", "count"},
		{"POST /v1/sequences/" + strings.Repeat("n", 129) + "/next?start=1", "", "128"},
		{"PUT /v1/sequences/" + strings.Repeat("n", 129), "", "128"},
		{"PUT /v1/sequences/b%20c", "", "name"},
		{"PUT /v1/sequences/b", `{"start":`, "malformed JSON"},
		{"PUT /v1/sequences/b", `{"start":1} {}`, "malformed JSON"},
		{"PUT /v1/sequences/b", "{\"format\":\"\xff{seq}\"}", "UTF-8"},
		{"PUT /v1/sequences/b", `start=5`, "JSON object"},
		{"PUT /v1/sequences/b", `null`, "JSON object"},
		{"PUT /v1/sequences/b", `{"begin":5}`, `"begin"; the fields are: mode, start`},
		{"PUT /v1/sequences/b", `{"Start":5}`, `"Start"`},
		{"PUT /v1/sequences/b", `{"name":"c"}`, `"name"`},
		{"PUT /v1/sequences/b", `{"start":5,"start":6}`, `"start" is repeated`},
		{"PUT /v1/sequences/b", `{"start":1.5}`, `"start"`},
		{"PUT /v1/sequences/b", `{"max":9223372036854775808}`, `"max"`},
		{"PUT /v1/sequences/b", `{"scramble":"yes"}`, `"scramble" must be true or false`},
		{"PUT /v1/sequences/b", `{"mode":"fast"}`, "fast"},
		{"POST /v1/sequences/a/advance", `{}`, `"above"`},
		{"DELETE /v1/sequences/a?force=maybe", "", "force"},
		{"GET /v1/sequences?limit=0", "", "limit"},
		{"GET /v1/sequences?limit=1001", "", "1000"},
		{"PUT /v1/snowflakes/b", `{"epoch":"2026"}`, `"epoch" must be an RFC 3339 time`},
		{"PUT /v1/snowflakes/b", `{"workers":{"least":1}}`, `"workers/least"; the fields are: min, max`},
		{"POST /v1/snowflakes/default/workers", `{"ttl":600}`, `"ttl" must be a duration`},
		{"POST /v1/snowflakes/default/workers/one/renew", `{"token":"t"}`, "worker"},
		{"GET /v1/snowflakes/default/decode/1e18", "", "1e18"},
	} {
		c.do(test.request, test.body).wantError(api.Invalid, test.cause)
	}
	c.do("GET /v1/sequences/b").wantError(api.NotFound)
	c.do("POST /v1/sequences/a/next", "{}").wantIDs("2")
}

func TestSequenceAtItsMaximumReportsExhaustion(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	for _, mode := range []string{"ordered", "cached"} {
		path := "/v1/sequences/" + mode
		c.must("PUT "+path, `{"mode":"`+mode+`","start":9223372036854775805}`)
		c.do("POST "+path+"/next?count=4").wantError(api.Exhausted, mode)
		c.do("POST "+path+"/next?count=3").wantIDs("9223372036854775805", "9223372036854775806", "9223372036854775807")
		c.do("POST "+path+"/next").wantError(api.Exhausted, mode)
		c.do("POST "+path+"/ranges").wantError(api.Exhausted, mode)
	}
}

func TestSequenceLivesThroughCreateAdvanceAndDelete(t *testing.T) {
	t.Parallel()
	c := startNode(t).with("Content-Type", "application/x-www-form-urlencoded") // As curl -d sends.
	const spec = `{"start":"10","increment":5}`
	c.do("PUT /v1/sequences/a:b", "\uFEFF", spec).wantStatus(http.StatusCreated)
	c.do("PUT /v1/sequences/a%3Ab", spec).wantStatus(http.StatusOK)
	c.do("PUT /v1/sequences/a:b", `{"start":11}`).wantError(api.Conflict)

	ranges := c.must("POST /v1/sequences/a:b/ranges?count=3")
	ranges.wantBody(`{"first":"10","last":"20","increment":"5"}` + "\n")
	if mode := ranges.header.Get(api.ModeHeader); mode != "ordered" {
		t.Errorf("mode header is %q", mode)
	}
	c.must("POST /v1/sequences/a:b/advance", `{"above":"1000000001"}`)
	c.do("POST /v1/sequences/a:b/next?start=1").wantIDs("1000000005")
	if shown := parse[api.Sequence](c.must("GET /v1/sequences/a:b")); shown.Last != 1000000005 {
		t.Errorf("last is %d", shown.Last)
	}
	c.do("DELETE /v1/sequences/a:b").wantStatus(http.StatusNoContent)
	c.do("POST /v1/sequences/a:b/next").wantError(api.NotFound)
	c.do("GET /v1/sequences").wantBody(`{"sequences":[]}` + "\n")
}

func TestSequencesAreListedInPagesByPrefix(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	for _, name := range []string{"a", "b3", "b1", "b2", "c"} {
		c.must("PUT /v1/sequences/" + name)
	}
	first := parse[api.SequenceList](c.must("GET /v1/sequences?prefix=b&limit=2"))
	second := parse[api.SequenceList](c.must("GET /v1/sequences?prefix=b&limit=2&after=" + first.Next))
	var names []string
	for _, sequence := range append(first.Sequences, second.Sequences...) {
		names = append(names, sequence.Name)
	}
	if got := strings.Join(names, " "); got != "b1 b2 b3" || len(first.Sequences) != 2 || second.Next != "" {
		t.Errorf("got %q in pages of %d and %d, then next %q", got, len(first.Sequences), len(second.Sequences), second.Next)
	}
}

func TestLinesOfTextGoOnlyToCallersWhoPreferThem(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/f", `{"format":"\"é\\{seq:2}"}`)
	c.with("Accept", "text/plain").do("POST /v1/sequences/f/next?count=2").wantBody("\"é\\01\n\"é\\02\n")
	c.with("Accept", "application/json, text/plain, */*").do("POST /v1/sequences/f/next").wantIDs(`\"é\\03`)
	c.with("Accept", "application/json;q=0.5, text/plain").do("POST /v1/sequences/n/next?start=9&count=2").wantBody("9\n10\n")
}

func TestLargestBatchArrivesWholeWithItsLength(t *testing.T) {
	t.Parallel()
	r := startNode(t).with("Accept", "text/plain").must("POST /v1/sequences/a/next?start=1&count=100000")
	var want strings.Builder
	for n := 1; n <= api.MaxCount; n++ {
		fmt.Fprintln(&want, n)
	}
	r.wantBody(want.String())
	if got := r.header.Get("Content-Length"); got != strconv.Itoa(want.Len()) {
		t.Errorf("Content-Length is %q", got)
	}
}
