package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// runAgainst makes 100 calls to a server whose reply follows from their number.
func runAgainst(t *testing.T, reply func(w http.ResponseWriter, call int64)) Result {
	t.Helper()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" || !strings.HasPrefix(r.URL.Path, "/ids/v1/sequences/raftid-bench-") {
			t.Errorf("unexpected request %s %v", r.URL, r.Header)
		}
		reply(w, calls.Add(1))
	}))
	defer server.Close()
	open := NewWorkload(Ordered, 1).HTTP(Endpoint{Address: server.Listener.Addr().String(), Token: "token", Prefix: "/ids"})
	result, err := Run(t.Context(), Load{Open: open, Connections: 4, Duration: time.Hour, Calls: 100})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEveryFramingOfAGoodReplyCounts(t *testing.T) {
	result := runAgainst(t, func(w http.ResponseWriter, call int64) {
		if call%5 == 0 {
			w.Header().Set("Connection", "close")
		}
		_, _ = fmt.Fprint(w, `{"ids":["`)
		if call%2 == 0 {
			w.(http.Flusher).Flush()
		}
		_, _ = fmt.Fprint(w, call, `"]}`)
	})
	if result.Err() != nil || result.IDs != 100 || result.Calls != 100 || result.Rate <= 0 || result.P50 <= 0 {
		t.Errorf("got %+v", result)
	}
}

func TestFailedCallsAddNothingToTheRate(t *testing.T) {
	result := runAgainst(t, func(w http.ResponseWriter, call int64) {
		switch call {
		case 10:
			http.Error(w, `{"error":{"code":"unavailable","message":"no leader"}}`, http.StatusServiceUnavailable)
		case 20:
			panic(http.ErrAbortHandler)
		case 30:
			_, _ = fmt.Fprint(w, `{"ids":[]}`)
		default:
			_, _ = fmt.Fprintf(w, `{"ids":["%d"]}`, call)
		}
	})
	if result.Err() == nil || result.Failures != 3 || result.IDs != 97 {
		t.Errorf("got %+v", result)
	}
}

func TestADuplicateFailsTheRun(t *testing.T) {
	result := runAgainst(t, func(w http.ResponseWriter, call int64) { _, _ = fmt.Fprintf(w, `{"ids":["%d"]}`, call%99) })
	if result.Err() == nil || result.Duplicates != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestAnInterruptionIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result, err := Run(ctx, Load{Connections: 2, Duration: time.Hour, Open: func(ctx context.Context, _ int) (Caller, error) {
		return Caller{Call: func(*Tally) error { cancel(); return ctx.Err() }}, nil
	}})
	cancel()
	if err != nil || result.Err() != nil {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRecordsAreJSONWithAHundredBytesOfData(t *testing.T) {
	var records []struct {
		Key  string
		Data json.RawMessage
	}
	if err := json.Unmarshal(appendRecords(nil, 2), &records); err != nil {
		t.Fatal(err)
	}
	if len(records) != 2 || len(records[0].Data) != 100 || records[0].Key == records[1].Key {
		t.Errorf("got %s", records)
	}
}

func wireOf(reply string) wire { return wire{reader: bufio.NewReader(strings.NewReader(reply))} }

func TestRedisRepliesAreReadToTheirEnd(t *testing.T) {
	conn := RedisConn{wireOf("*3\r\n:1\r\n*2\r\n$2\r\n23\r\n$-1\r\n+OK\r\n-ERR no\r\n")}
	var values []string
	err := conn.receive(func(value []byte) error { values = append(values, string(value)); return nil })
	if got := strings.Join(values, " "); err != nil || got != "1 23 OK" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := conn.receive(nil); err == nil || !strings.Contains(err.Error(), "ERR no") {
		t.Errorf("an error reply gave %v", err)
	}
}

func FuzzReplyYieldsNoMoreThanWasSent(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
	f.Add("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n-1\r\n\r\n")
	f.Add("*2\r\n$1\r\na\r\n$2147483647\r\n")
	f.Fuzz(func(t *testing.T, reply string) {
		web, redis := HTTPConn{wire: wireOf(reply)}, RedisConn{wireOf(reply)}
		if _, err := web.receive(); err == nil && len(web.reply) > len(reply) {
			t.Errorf("the HTTP body has %d bytes", len(web.reply))
		}
		if err := redis.receive(nil); err == nil && len(redis.reply) > len(reply) {
			t.Errorf("the Redis string has %d bytes", len(redis.reply))
		}
	})
}
