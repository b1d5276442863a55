package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
)

// stoppedNode is the URL of a port that is kept free of listeners.
func stoppedNode(t *testing.T) string {
	address, err := localcluster.FreeAddress()
	noError(t, err)
	return "http://" + address
}

func TestCallsMovePastNodesThatAreOfNoUse(t *testing.T) {
	for name, bad := range map[string]string{
		"stopped":     stoppedNode(t),
		"frozen":      serveMock(t, frozenNode),
		"leaderless":  serveMock(t, leaderlessNode),
		"crashing":    serveMock(t, crashingNode),
		"bad gateway": serveMock(t, badGateway),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := client.Config{Servers: []string{bad, serveMock(t, newMockCounter(api.Ordered))}, Patience: 20 * time.Millisecond, Timeout: time.Minute}
			if id, err := connectWith(t, config).Sequence("s").Next(t.Context()); id != 1 || err != nil {
				t.Errorf("a draw: %d, %v", id, err)
			}
			if err := connectWith(t, config).Sequence("s").Delete(t.Context(), false); err != nil {
				t.Errorf("a call that cannot be repeated: %v", err)
			}
		})
	}
}

func TestClientStaysWithTheNodeThatAnswered(t *testing.T) {
	var calls atomic.Int64
	c := connectTo(t, serveMock(t, counted(&calls, leaderlessNode)), serveMock(t, newMockCounter(api.Ordered)))
	for range 5 {
		_, err := c.Sequence("s").Next(t.Context())
		noError(t, err)
	}
	if calls.Load() != 1 {
		t.Errorf("the failing node was asked %d times", calls.Load())
	}
}

func TestShortDeadlinesStillFindTheLiveNode(t *testing.T) {
	c := connectTo(t, serveMock(t, frozenNode), serveMock(t, newMockCounter(api.Ordered)))
	waitUntil(t, "a call succeeds", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := c.Cluster(ctx)
		return err == nil
	})
}

func TestCallWaitsOutAnElection(t *testing.T) {
	counter := newMockCounter(api.Ordered)
	c := connectTo(t, serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counter.locked(func() {
			if counter.refuse = ""; counter.draws < 2 {
				counter.refuse = api.Unavailable
			}
		})
		counter.ServeHTTP(w, r)
	})))
	if id, err := c.Sequence("s").Next(t.Context()); id != 1 || err != nil || counter.drawCount() != 3 {
		t.Errorf("%d, %v after %d tries", id, err, counter.drawCount())
	}
}

func TestRefusalsAreFinalAndKeepTheirCode(t *testing.T) {
	for _, code := range []client.Code{
		client.ErrInvalid, client.ErrUnauthorized, client.ErrForbidden, client.ErrNotFound, client.ErrConflict,
		client.ErrExhausted, client.ErrLeaseLost, client.ErrSealed, client.ErrTooLarge, client.ErrInternal,
	} {
		counter := newMockCounter(api.Ordered)
		counter.refuse = code
		_, err := connectTo(t, serveMock(t, counter), serveMock(t, counter)).Sequence("s").Next(t.Context())
		refusal, ok := errors.AsType[*client.Error](err)
		if !errors.Is(err, code) || !ok || refusal.Message != "the mock says "+string(code) || counter.drawCount() != 1 {
			t.Errorf("%s: %v after %d tries", code, err, counter.drawCount())
		}
	}
}

func TestUnsafeCallsAreSentOnce(t *testing.T) {
	ctx := t.Context()
	second := func(_ any, err error) error { return err }
	for name, call := range map[string]func(*client.Client) error{
		"delete":   func(c *client.Client) error { return c.Sequence("s").Delete(ctx, false) },
		"join":     func(c *client.Client) error { return second(c.Join(ctx, "n4:7801")) },
		"remove":   func(c *client.Client) error { return second(c.Remove(ctx, "n3")) },
		"transfer": func(c *client.Client) error { return second(c.Transfer(ctx, "")) },
		"token":    func(c *client.Client) error { return second(c.CreateToken(ctx, client.TokenSpec{Name: "t"})) },
		"revoke":   func(c *client.Client) error { return second(c.RevokeToken(ctx, "t")) },
		"unseal":   func(c *client.Client) error { return second(c.Unseal(ctx, client.UnsealRequest{})) },
	} {
		for _, failing := range []http.Handler{crashingNode, leaderlessNode} {
			var calls atomic.Int64
			node := counted(&calls, readyBut(failing))
			err := call(connectTo(t, serveMock(t, node), serveMock(t, node)))
			if !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "may have taken effect") || calls.Load() != 1 {
				t.Errorf("%s: %v after %d tries", name, err, calls.Load())
			}
		}
	}
}

func TestRetriedRecordKeepsItsKeyAndData(t *testing.T) {
	bodies := make(chan string, 2)
	node := func(lose bool) string {
		return serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bodies <- string(body); lose {
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write(body)
		}))
	}
	const data = `{"n":9223372036854775807,"text":"<b>发票</b>&"}`
	records := []client.Record{{Data: json.RawMessage(data)}, {}, {Key: "mine"}}
	added, err := connectTo(t, node(true), node(false)).Sequence("s").AddRecords(t.Context(), records)
	noError(t, err)
	if first, second := <-bodies, <-bodies; first != second {
		t.Errorf("the retry differs:\n%s%s", first, second)
	}
	if added[0].Key == "" || added[0].Key == added[1].Key || added[2].Key != "mine" || string(added[0].Data) != data {
		t.Errorf("added %+v", added)
	}
	if records[0].Key != "" {
		t.Error("the caller's slice was changed")
	}
}

func TestStoppedClusterIsReportedWithoutWaitingForTheTimeout(t *testing.T) {
	t.Parallel()
	servers := []string{stoppedNode(t), stoppedNode(t)}
	_, err := connectTo(t, servers...).Cluster(t.Context())
	if !errors.Is(err, client.ErrUnavailable) || !errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, context.DeadlineExceeded) ||
		!strings.Contains(err.Error(), strings.Join(servers, ", ")) {
		t.Error(err)
	}
}

func TestTimeoutBoundsACallToFrozenNodes(t *testing.T) {
	c := connectWith(t, client.Config{Servers: []string{serveMock(t, frozenNode), serveMock(t, frozenNode)}, Timeout: 50 * time.Millisecond})
	if _, err := c.Sequence("s").Next(t.Context()); !errors.Is(err, client.ErrUnavailable) || !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestBackupGivesUpOnASilentNode(t *testing.T) {
	server := serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "start")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	c := connectWith(t, client.Config{Servers: []string{server}, Timeout: 200 * time.Millisecond})
	waitUntil(t, "the download starts in time", func() bool {
		file, size, err := c.Backup(t.Context())
		if err != nil {
			return false
		}
		defer file.Close()
		if got, err := io.ReadAll(file); size != 100 || string(got) != "start" || !errors.Is(err, client.ErrUnavailable) {
			t.Errorf("read %q of %d bytes, then %v", got, size, err)
		}
		return true
	})
}
