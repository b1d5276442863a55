package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/raftid/raftid/internal/api"
)

func TestBatchRendersAsEachIDWouldAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.OneOf(rapid.Int64Range(0, 20_000), rapid.Int64Min(0)).Draw(t, "first")
		var ids []int64
		var want api.IDs
		for _, step := range rapid.SliceOfN(rapid.Int64Range(0, 30_000), 1, 50).Draw(t, "steps") {
			ids, want.IDs = append(ids, id), append(want.IDs, strconv.FormatInt(id, 10))
			id += min(step, math.MaxInt64-id)
		}
		text, _ := json.Marshal(want)
		if got := string(jsonList.appendIDs(nil, ids)); got != string(text)+"\n" {
			t.Fatalf("got %s, want %s", got, text)
		}
	})
}

func TestPanicBecomesA500AndALogLineWithoutTheQuery(t *testing.T) {
	var log bytes.Buffer
	// With no issuer, any request panics.
	s := &server{logger: slog.New(slog.NewTextHandler(&log, nil))}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/tinyid/id/nextId?token=secret", nil))
	if recorder.Code != http.StatusInternalServerError || !strings.Contains(recorder.Body.String(), `"code":"internal"`) {
		t.Errorf("got %d %s", recorder.Code, recorder.Body)
	}
	if !strings.Contains(log.String(), "/tinyid/id/nextId") || strings.Contains(log.String(), "secret") {
		t.Errorf("logged %s", &log)
	}
}

func TestAnnouncedBodyCostsNothingUntilItArrives(t *testing.T) {
	c := &call{request: &http.Request{ContentLength: api.MaxBodyBytes, Body: io.NopCloser(iotest.ErrReader(os.ErrDeadlineExceeded))}}
	if _, err := c.read(api.MaxBodyBytes); !errors.Is(err, api.Invalid) || cap(c.buffer) > 4096 {
		t.Errorf("got %v with a buffer of %d bytes", err, cap(c.buffer))
	}
}

func TestDownloadOutlastsTheReplyTimeoutButNotAStall(t *testing.T) {
	// start serves writes through a patientWriter, with the server's own timeout long past.
	start := func(patience time.Duration, writes int) (address string, result chan error) {
		result = make(chan error, 1)
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			var err error
			for chunk, i := make([]byte, 1<<20), 0; i < writes && err == nil; i++ {
				_, err = patientWriter{w, patience}.Write(chunk)
			}
			result <- err
		}))
		server.Config.WriteTimeout = time.Nanosecond
		server.Start()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String(), result
	}
	request := func(address string) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		return conn
	}

	address, result := start(time.Minute, 8)
	if n, _ := io.Copy(io.Discard, request(address)); <-result != nil || n < 8<<20 {
		t.Errorf("a reader got only %d bytes", n)
	}
	address, result = start(20*time.Millisecond, math.MaxInt)
	request(address)
	if err := <-result; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a client that never reads ended with %v", err)
	}
}

func FuzzQueryAgreesWithNetURL(f *testing.F) {
	for _, seed := range []string{"", "count=1&start=2", "count=1&count=2", "%63ount=%31+", "&&count", "count=%", "x=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		c := &call{route: &route{query: []string{"count", "start"}, dialect: native}}
		err := c.parseQuery(query)
		want, wantErr := url.ParseQuery(query)
		if wantErr != nil {
			return
		}
		known := min(len(want["count"]), 1) + min(len(want["start"]), 1)
		acceptable := len(want) == known && len(want["count"])+len(want["start"]) == known
		if acceptable != (err == nil) || acceptable && (c.text("count") != want.Get("count") || c.text("start") != want.Get("start")) {
			t.Errorf("got %v, %v; net/url reads %v", c.arguments, err, want)
		}
	})
}

func FuzzRecordsSurviveParsingAndRendering(f *testing.F) {
	for _, seed := range []string{`{}`, `[]`, `[{"key":"a\n","data":{"n":1e400}},{}]`, `[{},1]`, `[{}]]`, `{"created_at":1}`, `{"key":{}}`, `[{},]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		records, _, err := parseRecords(body)
		if err != nil {
			if !errors.Is(err, api.Invalid) && !errors.Is(err, api.TooLarge) {
				t.Errorf("got %v", err)
			}
			return
		}
		var again []api.Record
		if err := json.Unmarshal(appendRecords(nil, records), &again); err != nil || !json.Valid(body) || len(again) != len(records) {
			t.Fatalf("accepted %q, which renders as %s: %v", body, appendRecords(nil, records), err)
		}
		for i, record := range records {
			if again[i].Key != record.Key || record.Data != nil && !bytes.Equal(again[i].Data, record.Data) {
				t.Errorf("%+v came back as %+v", record, again[i])
			}
		}
	})
}

func BenchmarkRenderThousandIDs(b *testing.B) {
	ids := make([]int64, 1000)
	for i := range ids {
		ids[i] = 2193737508566913024 + int64(i)
	}
	var buffer []byte
	for b.Loop() {
		buffer = jsonList.appendIDs(buffer[:0], ids)
	}
}

func BenchmarkParseAndRenderHundredRecords(b *testing.B) {
	record := fmt.Sprintf(`{"key":"order-12345678","data":{"total":1250,"note":%q}}`, strings.Repeat("x", 76))
	body := []byte("[" + strings.Repeat(record+",", 99) + record + "]")
	var buffer []byte
	for b.Loop() {
		records, _, err := parseRecords(body)
		if err != nil {
			b.Fatal(err)
		}
		buffer = appendRecords(buffer[:0], records)
	}
}
