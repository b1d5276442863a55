package resp_test

import (
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/resp"
)

// uses has a valid use of each command, under the callers that may run it.
// "nobody" has no token, "anonymous" has none under --anonymous-issue, and
// "other" has an admin token for other names.
var uses = map[string]string{
	"nobody anonymous read issue other": "QUIT; RESET; AUTH " + adminToken + "; HELLO 3 AUTH default " + adminToken,
	"anonymous read issue other": `PING; ECHO a; SELECT 1; INFO; MULTI; EXEC; DISCARD; CONFIG GET save; CONFIG HELP
CLIENT ID; CLIENT INFO; CLIENT GETNAME; CLIENT SETNAME a; CLIENT SETINFO lib-name a; CLIENT HELP
COMMAND; COMMAND COUNT; COMMAND LIST; COMMAND INFO; COMMAND DOCS; COMMAND HELP
DECR; DECRBY; DEL; UNLINK; GETDEL; FLUSHDB; FLUSHALL; RENAME; RENAMENX; MOVE; SWAPDB; INCRBYFLOAT; GETSET; MSET; MSETNX; WATCH; EVAL; EVALSHA; SCRIPT`,
	"anonymous issue": "INCR k; INCRBY k 2; SNOWFLAKE",
	"issue": `INCR new; INCRBY k 0; SET k 1; SETNX k 1; SETEX k 1000 1; PSETEX k 1000000 1
EXPIRE k 1000; PEXPIRE k 1000000; EXPIREAT k 4000000000; PEXPIREAT k 4000000000000; PERSIST k`,
	"read issue": "GET k; MGET k k; EXISTS k; EXISTS k k; TYPE k; TTL k; PTTL k; EXPIRETIME k; PEXPIRETIME k",
	"read other": "SCAN 0; KEYS *; DBSIZE",
}

func TestEveryCommandRefusesACallerWithoutTheRight(t *testing.T) {
	t.Parallel()
	closed := nodetest.Start(t, 1, withToken).Nodes[0]
	n := nodetest.Start(t, 1, withToken, func(config *node.Config) { config.AnonymousIssue = true }).Nodes[0]
	logIn(t, n, adminToken).expect("INCR k", ":1")
	read, issue, other := newToken(t, n, "r", api.ScopeRead), newToken(t, n, "i", api.ScopeIssue), newToken(t, n, "o", api.ScopeAdmin, "other*")
	callers := []struct {
		name    string
		connect func() *wire
	}{
		{"nobody", func() *wire { return dial(t, closed.RedisAddress) }},
		{"anonymous", func() *wire { return dial(t, n.RedisAddress) }},
		{"read", func() *wire { return logIn(t, n, read) }},
		{"other", func() *wire { return logIn(t, n, other) }},
		{"issue", func() *wire { return logIn(t, n, issue) }},
	}
	walked := map[string]bool{}
	for allowed, commands := range uses {
		for _, command := range split(commands) {
			words := strings.Fields(strings.ToLower(command))
			walked[words[0]], walked[strings.Join(words[:min(2, len(words))], "|")] = true, true
			for _, caller := range callers {
				w := caller.connect()
				reply := w.do(command)
				_ = w.Close()
				refused := fits(reply, "-NOPERM …") || fits(reply, "-…NOAUTH …") || fits(reply, "-ERR …may not create…")
				if refused == strings.Contains(allowed, caller.name) {
					t.Errorf("%s by %s: %.200s", command, caller.name, reply)
				}
			}
		}
	}
	for _, name := range resp.Commands() {
		if !walked[name] {
			t.Errorf("%s has no entry in uses", name)
		}
	}

	logIn(t, n, other).expect("INCR other", ":1", "KEYS *", "*1 $5 other", "DBSIZE", ":1")
	logIn(t, n, other).expect("GET other", "$1 1", "GET k", "-NOPERM…", "TTL other2", ":-2", "MGET other k", "-NOPERM…")
	logIn(t, n, read).expect("MULTI", "+OK", "INCR k", "+QUEUED", "EXEC", "*1 -NOPERM…")
	// A command runs as whoever sent it, not as whoever the pipeline goes on to be.
	logIn(t, n, read).expect("INCR k", "-NOPERM…", "AUTH "+issue, "+OK", "INCR k", ":…", "RESET", "+RESET", "GET k", "-NOAUTH…")
}

func TestARevokedTokenStopsWorkingOnOpenConnections(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3, withToken, func(config *node.Config) { config.AnonymousIssue = true })
	token := newToken(t, cluster.Leader(), "app", api.ScopeIssue)
	var plain, queued []*wire
	for i, n := range cluster.Nodes {
		plain, queued = append(plain, logIn(t, n, token)), append(queued, logIn(t, n, token))
		plain[i].expect("INCR k", ":…")
		queued[i].expect("MULTI", "+OK", "INCR k", "+QUEUED")
	}
	if _, err := cluster.Leader().Client().RevokeToken(t.Context(), "app"); err != nil {
		t.Fatal(err)
	}
	for i := range cluster.Nodes {
		queued[i].expect("EXEC", "-EXECABORT …NOAUTH…")
		plain[i].expect("INCR k", "-NOAUTH…")
		plain[i].expect("INCR k", "-NOAUTH…", "AUTH "+token, "-WRONGPASS…", "AUTH "+adminToken, "+OK", "GET k", "$1 3")
	}
}
