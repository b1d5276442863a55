package resp_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/resp"
)

func TestABadRequestCostsOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	bystander := dial(t, n.RedisAddress)
	const body = "Host: localhost\r\n\r\nINCR k\r\n"
	for request, want := range map[string]string{
		"POST / HTTP/1.1\r\n" + body:                                  "-ERR …not HTTP\r\n",
		"GET / HTTP/1.1\r\n" + body:                                   "-ERR …not HTTP\r\n",
		"OPTIONS / HTTP/1.1\r\n" + body:                               "-ERR …not HTTP\r\n",
		"GET /" + strings.Repeat("a", 70000) + " HTTP/1.1\r\n" + body: "-ERR …too big inline request\r\n",
		"\x16\x03\x01\x02\x00\r\n" + body:                             "-ERR …TLS…\r\n",
		"*1\r\n$2000000\r\n" + strings.Repeat("a", 2000000):           "-ERR …1 MiB at most\r\n",
		"*2147483647\r\n":                                             "-ERR …16384 arguments at most\r\n",
		"INCR good\r\n*1\r\n$-5\r\nINCR k\r\n":                        ":1\r\n-ERR Protocol error: invalid bulk length\r\n",
	} {
		w := dial(t, n.RedisAddress)
		w.send(request)
		if got := w.rest(); !fits(got, want) {
			t.Errorf("%.40q: got %q, want %q", request, got, want)
		}
		bystander.expect("EXISTS k", ":0")
	}
	bystander.expect(`"\x1b[2J\r\n+OK"`, "-ERR unknown command ' [2J  +OK'…")
}

func TestLimitsWidenWithAToken(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1, withToken, func(config *node.Config) { config.AnonymousIssue = true }).Nodes[0]
	large := strings.Repeat("x", 1_000_000)
	w := dial(t, n.RedisAddress)
	w.send("AUTH " + adminToken + "\r\n*2\r\n$4\r\nECHO\r\n$1000000\r\n" + large + "\r\n")
	if w.reply() != "+OK" || w.reply() != "$1000000 "+large {
		t.Error("a large request straight after AUTH was not echoed")
	}
	for w, fitting := range map[*wire]int{w: 8 << 20 / 16_024, dial(t, n.RedisAddress): 64 << 10 / 16_024} {
		echo := "ECHO " + large[:16_000]
		w.expect("MULTI", "+OK")
		w.expect(slices.Repeat([]string{echo, "+QUEUED"}, fitting)...)
		w.expect(echo, "-ERR a transaction may be…", "EXEC", "-EXECABORT…", "PING", "+PONG")
	}
}

func TestClientsThatHoldOnAreDropped(t *testing.T) {
	resp.Tighten(t, 100, time.Second)
	n := nodetest.Start(t, 1, withToken).Nodes[0]
	idle, partial := logIn(t, n, adminToken), logIn(t, n, adminToken)
	idle.expect("HELLO 3", "%7…", "SELECT 1", "+OK", "INCR k", ":1")
	partial.send("*2\r\n$4\r\nEC")
	silent, chatty, deaf := dial(t, n.RedisAddress), dial(t, n.RedisAddress), logIn(t, n, adminToken)

	sendUntilDropped := func(w *wire, text string, pause time.Duration) (err error) {
		for ; err == nil; time.Sleep(pause) {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	dropped := make(chan error)
	go func() { dropped <- sendUntilDropped(deaf, strings.Repeat("COMMAND\r\n", 1000), 0) }()
	go func() { dropped <- sendUntilDropped(chatty, "PING\r\n", 20*time.Millisecond) }()
	for range 2 {
		if err := <-dropped; errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error(err)
		}
	}
	if got := silent.rest(); got != "" {
		t.Error(got)
	}
	// These two have rested meanwhile, and lost nothing by it.
	idle.expect("INCR k", ":2", "GET missing", "_")
	partial.expect("HO\r\n$2\r\nhi", "$2 hi")
}

func TestConnectionsPastTheLimitAreToldSo(t *testing.T) {
	resp.Tighten(t, 1, patience)
	n := nodetest.Start(t, 1).Nodes[0]
	first := dial(t, n.RedisAddress)
	first.expect("PING", "+PONG")
	if got := dial(t, n.RedisAddress).rest(); got != "-ERR max number of clients reached\r\n" {
		t.Errorf("got %q", got)
	}
	first.send("QUIT\r\n")
	nodetest.Eventually(t, func() error {
		if got := dial(t, n.RedisAddress).do("PING"); got != "+PONG" {
			return errors.New(got)
		}
		return nil
	})
}

func TestAClientThatHasFinishedSendingGetsItsRepliesAndTheEnd(t *testing.T) {
	t.Parallel()
	w := dial(t, nodetest.Start(t, 1).Nodes[0].RedisAddress)
	w.send("INCR k\r\nINCR k\r\n")
	if err := w.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got := w.rest(); got != ":1\r\n:2\r\n" {
		t.Errorf("got %q", got)
	}
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func TestIdleConnectionsGiveUpTheirBuffers(t *testing.T) {
	resp.Tighten(t, 1000, 2*time.Second)
	n := nodetest.Start(t, 1).Nodes[0]
	const connections, mostBytes = 200, 10 << 10 // of which the test's own end has 5 KiB
	before := memory().HeapAlloc
	for range connections {
		dial(t, n.RedisAddress).pipeline(slices.Repeat([]string{"INCR k"}, 1000)...)
	}
	nodetest.Eventually(t, func() error {
		if each := int64(memory().HeapAlloc-before) / connections; each > mostBytes {
			return fmt.Errorf("an idle connection holds %d bytes", each)
		}
		return nil
	})
}

func TestAnIncrementAllocatesNothing(t *testing.T) {
	n := nodetest.Start(t, 1, withToken).Nodes[0]
	create(t, n, "k", api.SequenceSpec{Mode: api.Cached, Start: new(api.Int64(1e15))})
	w := logIn(t, n, newToken(t, n, "app", api.ScopeIssue))
	request, reply := []byte("*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n"), make([]byte, len(":1000000000000000\r\n"))
	// The average is rounded down, which leaves out refills and the node's background.
	allocations := testing.AllocsPerRun(5000, func() {
		_, _ = w.Write(request)
		if _, err := io.ReadFull(w, reply); err != nil || reply[0] != ':' {
			t.Fatalf("%q, %v", reply, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestCommandsWaitThroughAnElectionAndFailTogetherWithoutAQuorum(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	w, atLeader := dial(t, follower.RedisAddress), dial(t, leader.RedisAddress)
	atLeader.expect("INCR k", ":1")
	stopped := make(chan error, 1)
	go func() { stopped <- leader.Terminate() }()
	for last, after := 1, 0; after < 10; after += len(stopped) {
		replies := w.pipeline("INCR k", "EXPIRE k 1000", "EXISTS k")
		number, _ := strconv.Atoi(replies[0][1:])
		if number <= last || replies[1] != ":1" || replies[2] != ":1" {
			t.Fatalf("after %d: %q", last, replies)
		}
		last = number
	}
	if err := <-stopped; err != nil || atLeader.rest() != "" {
		t.Errorf("the leader did not stop cleanly: %v", err)
	}

	for _, n := range cluster.Running() {
		if n != follower {
			n.Stop()
		}
	}
	// One wait each would outlast the connection's deadline many times over.
	w.expect(slices.Repeat([]string{"EXPIRE k 1000", "-TRYAGAIN …", "MGET k k", "-TRYAGAIN …", "PING", "+PONG"}, 12)...)
}

func TestStoppingANodeFinishesTheCommandsUnderWay(t *testing.T) {
	t.Parallel()
	hold, held := make(chan chan struct{}, 1), make(chan struct{})
	n := nodetest.Start(t, 1, func(config *node.Config) {
		config.Seams.BeforeWrite = func(step string) error {
			if step == "log" && len(hold) > 0 {
				release := <-hold
				close(held)
				<-release
			}
			return nil
		}
	}).Nodes[0]
	busy, idle, release := dial(t, n.RedisAddress), dial(t, n.RedisAddress), make(chan struct{})
	idle.expect("PING", "+PONG")
	busy.expect("PING", "+PONG")
	hold <- release
	busy.send("SET k 5\r\nINCR k\r\n")
	<-held
	stopped := make(chan error)
	go func() { stopped <- n.Terminate() }()
	idle.rest()
	close(release)
	if got := busy.rest(); got != "+OK\r\n:6\r\n" {
		t.Errorf("got %q", got)
	}
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}
