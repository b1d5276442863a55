package resp_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
)

func startRedis(t *testing.T, flags ...string) (address string) {
	program := testenv.Need(t, "redis-server")
	address = nodetest.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	process, err := localcluster.StartProcess(exec.Command(program, append([]string{"--bind", host, "--port", port, "--save", "", "--dir", t.TempDir()}, flags...)...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Kill)
	nodetest.Eventually(t, func() error {
		socket, err := net.Dial("tcp", address)
		if err == nil {
			err = socket.Close()
		}
		return err
	})
	if info := dial(t, address).pipeline("AUTH "+adminToken, "INFO server")[1]; !strings.Contains(info, "redis_version:7.0.") {
		testenv.Missing(t, "redis-server is not 7.0, whose error texts raftid has")
	}
	return address
}

// ownFacts are the parts of HELLO's reply in which two servers differ.
var ownFacts = regexp.MustCompile(`version \$\d+ \S+|id :\d+`)

func compare(t *testing.T, ours, theirs *wire, commands ...string) {
	t.Helper()
	got, want := ours.pipeline(commands...), theirs.pipeline(commands...)
	for i := range commands {
		if ownFacts.ReplaceAllString(got[i], "") != ownFacts.ReplaceAllString(want[i], "") {
			t.Fatalf("the last of %q\nraftid: %s\n Redis: %s", commands[:i+1], got[i], want[i])
		}
	}
}

// script makes up commands whose replies depend on neither time nor a deliberate difference.
type script struct {
	*rand.Rand
	prefix string
	// floor is above every counter, so that no SET lowers one.
	floor int
}

func (s *script) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *script) key() string {
	return `"` + s.prefix + s.pick("a", "b", "c", "A", `\x00\xff\r\n`, "~41", "a b") + `"`
}

func (s *script) command() string {
	s.floor += 100
	later := 4_000_000_000 + s.IntN(4)
	return strings.NewReplacer(
		"KEY2", s.key(), "KEY", s.key(), "HIGH", fmt.Sprint(s.floor), "FEW", fmt.Sprint(s.IntN(50)),
		"LATER", fmt.Sprint(later), "IF", s.pick("", "", "NX", "xx", "GT", "LT", "XX LT"), "WHEN", s.pick("", "NX", "xx"),
	).Replace(s.pick(
		"INCR KEY", "incr KEY", "INCR KEY", "INCR KEY", "INCRBY KEY FEW", "INCRBY KEY 1", "INCRBY KEY 0", "INCRBY KEY 1.5",
		"GET KEY", "GET KEY", "MGET KEY KEY2 KEY", "EXISTS KEY", "EXISTS KEY KEY2 KEY", "TYPE KEY",
		"SETNX KEY HIGH", "SETNX KEY 0", "SET KEY HIGH WHEN", "SET KEY HIGH WHEN EXAT LATER", "SET KEY HIGH KEEPTTL", "SET KEY HIGH PXAT LATER600",
		"EXPIREAT KEY LATER IF", "PEXPIREAT KEY LATER499 IF", "EXPIRE KEY -1 IF", "PEXPIRE KEY 0", "EXPIREAT KEY 1", "PERSIST KEY",
		"EXPIRETIME KEY", "PEXPIRETIME KEY", "TTL missing", "PTTL missing",
		s.pick("MULTI", "MULTI", "DISCARD", "INCR", "NOPE KEY"), "EXEC", s.pick("SELECT 0", "SELECT 15", "PING", "ECHO KEY"),
	))
}

func TestSeededPipelinesGetTheRepliesOfRedis(t *testing.T) {
	t.Parallel()
	redis, cluster := startRedis(t), nodetest.Start(t, 3)
	for seed := range uint64(4) {
		n := []*nodetest.Node{cluster.Leader(), cluster.Follower()}[seed%2]
		ours, theirs := dial(t, n.RedisAddress), dial(t, redis)
		compare(t, ours, theirs, fmt.Sprint("HELLO ", 2+seed/2))
		s := script{Rand: rand.New(rand.NewPCG(seed, 0)), prefix: fmt.Sprint(seed)}
		for range 30 {
			commands := make([]string, 1+s.IntN(30))
			for i := range commands {
				commands[i] = s.command()
			}
			compare(t, ours, theirs, commands...)
		}
	}
}

const oddCommands = `HELLO; HELLO 4; HELLO x; HELLO 3 foo; HELLO 3 AUTH a; HELLO 2 SETNAME "a b"; AUTH; AUTH x; AUTH default x; AUTH a b; AUTH a b c
PING a; PING a b; ECHO; ECHO a"b c"; ECHO 'a\'b\n'; SELECT 16; SELECT -1; SELECT x; SELECT 99999999999; foo; foo a b; "a\nb" "c\x00d" e
CLIENT; CLIENT foo; CLIENT SETNAME; CLIENT SETNAME "a b"; CLIENT GETNAME; client setname n; CLIENT GETNAME; CLIENT ID 1
COMMAND foo; COMMAND INFO nope; COMMAND DOCS nope; INFO nope; INFO cluster; CONFIG GET; CONFIG GET datab*; CONFIG GET nope
INCRBY a +1; INCRBY a 01; INCRBY a -0; INCRBY a ""; INCRBY a 9223372036854775808; INCR a b; GET; MGET; INCR ""; GET ""
SET a 1 EX 0; SET a 1 EX x; SET a 1 EX; SET a 1 EX 1 PX 2; SET a 1 NX XX; SET a 1 KEEPTTL EX 1; SET a 1 EX 9223372036854775
SET a 1 PX 9223372036854775807; SET a 1 EX x FOO; SETEX a 0 1; PSETEX a x 1; SET a 1 EX 1 EX 1000; SET a 1 NX NX; PERSIST a; TTL a
SETEX a 1000 1; PERSIST a; PSETEX a 1000000 1; PERSIST a; PERSIST a; EXPIRE a 1000; EXPIRE a 10 GT; EXPIRE a 100 LT
EXPIRE a x; EXPIRE a x foo; EXPIRE a 1 NX XX; EXPIRE a 1 GT LT; EXPIRE a 9223372036854775807; EXPIRE a -9223372036854775807
PEXPIRE a 9223372036854775807; PEXPIREAT a 9223372036854775807; PEXPIRETIME a; EXPIREAT a 0; SET a 1 EXAT 1; GET a
SET m 9223372036854775800; INCR m; INCRBY m 7; INCRBY m 2; INCR m; INCR m; INCR m; INCR m; INCR m; INCR m; GET m
SCAN x; SCAN 0 COUNT 0; SCAN 0 COUNT x; SCAN 0 MATCH; SCAN 0 TYPE list; SCAN 0 MATCH m TYPE STRING COUNT 100; DBSIZE
EXEC; DISCARD; MULTI; MULTI; EXEC; MULTI; EXEC 1; EXEC; MULTI; AUTH x; HELLO 3; GET z; EXEC; GET z; MULTI; RESET; GET z; CLIENT GETNAME`

func split(commands string) []string { return regexp.MustCompile(`; |\n`).Split(commands, -1) }

func TestOddCommandsGetTheRepliesOfRedis(t *testing.T) {
	t.Parallel()
	redis, n := startRedis(t), nodetest.Start(t, 1).Nodes[0]
	ours, theirs := dial(t, n.RedisAddress), dial(t, redis)
	for db, hello := range []string{"HELLO 2", "HELLO 3"} {
		compare(t, ours, theirs, append([]string{hello, fmt.Sprint("SELECT ", db)}, split(oddCommands)...)...)
	}
	compare(t, ours, theirs, "SELECT 3", strings.Repeat("x", 200)+strings.Repeat(" "+strings.Repeat("y", 50), 5))

	keys := []string{"a", "b", "ab", "abc", "a*", "a]", "a-c", `a\\`, "^"}
	for _, key := range keys {
		compare(t, ours, theirs, `INCR "`+key+`"`)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		pattern := make([]byte, 1+random.IntN(6))
		for i := range pattern {
			pattern[i] = `aabc**?[[]]^-\`[random.IntN(14)]
		}
		sorted := func(w *wire) []string { return slices.Sorted(strings.FieldsSeq(w.do("KEYS " + string(pattern)))) }
		if got, want := sorted(ours), sorted(theirs); !slices.Equal(got, want) {
			t.Errorf("KEYS %s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestAuthenticationGetsTheRepliesOfRedis(t *testing.T) {
	t.Parallel()
	redis, n := startRedis(t, "--requirepass", adminToken), nodetest.Start(t, 1, withToken).Nodes[0]
	compare(t, dial(t, n.RedisAddress), dial(t, redis), split(strings.ReplaceAll(
		`GET a; GET; foo; PING; HELLO 3; HELLO; AUTH x; AUTH ""; AUTH bob TOKEN; MULTI; EXEC; HELLO 3 AUTH default x; CLIENT SETNAME a; CLIENT foo
AUTH TOKEN; AUTH x; INCR a; RESET; INCR a; HELLO 3 AUTH default TOKEN SETNAME n; INCR a; GET b; CLIENT GETNAME`, "TOKEN", adminToken))...)

	for _, request := range []string{"*11\r\n", "*1\r\n$16385\r\n", "*x\r\n", "*1\r\n+a\r\n", "*1\r\n$-1\r\n", "a \"b\r\n", "QUIT\r\nPING\r\n"} {
		ours, theirs := dial(t, n.RedisAddress), dial(t, redis)
		ours.send(request)
		theirs.send(request)
		if got, want := ours.rest(), theirs.rest(); got != want {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
	}
}
