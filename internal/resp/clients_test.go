package resp_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/certs/certtest"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
)

const pythonProgram = `
import os, sys, redis
r = redis.Redis(port=int(sys.argv[1]), host="127.0.0.1", password=os.environ["REDISCLI_AUTH"], db=1, client_name="app")
print(r.incr("k"), r.pipeline().incr("k", 5).expire("k", 1000).get("k").execute(), r.setnx("k", 0), r.mget("k", "x"))
print(list(r.scan_iter()), r.info()["loading"], r.command()["incr"]["arity"], r.execute_command("SNOWFLAKE").isdigit())
print(sum((p := r.pipeline(transaction=False), [p.incr("many") for _ in range(20000)])[0].execute()))
`

const nodeProgram = `
const client = require("redis").createClient({url: "redis://127.0.0.1:" + process.argv[1] + "/2", password: process.env.REDISCLI_AUTH});
(async () => {
  await client.connect();
  console.log(JSON.stringify([
    await Promise.all([client.incr("k"), client.incrBy("k", 5), client.set("k", 0, {NX: true, EX: 1000})]),
    await client.multi().incr("k").expire("k", 1000).get("k").exec(),
    typeof await client.sendCommand(["SNOWFLAKE"]),
  ]));
  await client.quit();
})();
`

func TestOutsideClientsWork(t *testing.T) {
	t.Parallel()
	_, port, _ := net.SplitHostPort(nodetest.Start(t, 1, withToken).Nodes[0].RedisAddress)
	for _, test := range []struct {
		name, program string
		probe, args   []string
		input, want   string
	}{
		{"redis-cli", "redis-cli", nil, []string{"-3", "-p", port}, "INCR k\nINCRBY k 5\nMGET k x\nSCAN 0 MATCH k\n", "1\n6\n6\n\n0\nk\n"},
		{"redis-cli --pipe", "redis-cli", nil, []string{"-p", port, "--pipe"}, strings.Repeat("INCR piped\r\n", 5000), "…errors: 0, replies: 5000\n"},
		{"redis-py", "/usr/bin/python3", []string{"-c", "import redis"}, []string{"-c", pythonProgram, port}, "",
			"1 [6, True, b'6'] False [b'6', None]\n[b'k'] 0 2 True\n200010000\n"},
		{"node-redis", "node", []string{"-e", `require.resolve("redis")`}, []string{"-e", nodeProgram, port}, "",
			`[[1,6,null],[7,true,"7"],"string"]` + "\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			run := func(args []string) ([]byte, error) {
				cmd := exec.CommandContext(t.Context(), testenv.Need(t, test.program), args...)
				cmd.Env = append(os.Environ(), "REDISCLI_AUTH="+adminToken, "NODE_PATH=/usr/share/nodejs")
				cmd.Stdin = strings.NewReader(test.input)
				return cmd.CombinedOutput()
			}
			if test.probe != nil {
				if _, err := run(test.probe); err != nil {
					testenv.Missing(t, test.name+" is not installed")
				}
			}
			if got, err := run(test.args); err != nil || !fits(string(got), test.want) {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}

func TestGoRedisWorksInBothProtocolsOverTLS(t *testing.T) {
	t.Parallel()
	cert, key := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	certtest.Write(t, cert, key)
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(cert); err != nil || !roots.AppendCertsFromPEM(pem) {
		t.Fatal("cannot trust the certificate: ", err)
	}
	n := nodetest.New(t, 1, withToken, func(config *node.Config) { config.TLSCert, config.TLSKey = cert, key }).Nodes[0]
	n.Start()
	for _, protocol := range []int{2, 3} {
		ctx, r := t.Context(), redis.NewClient(&redis.Options{
			Addr: n.RedisAddress, Password: adminToken, Protocol: protocol, DB: protocol, ClientName: "app",
			TLSConfig: &tls.Config{RootCAs: roots}, ReadTimeout: patience,
		})
		defer r.Close()
		nodetest.Eventually(t, func() error { return r.DBSize(ctx).Err() })
		var counted *redis.IntCmd
		_, err := r.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.SetNX(ctx, "k", 10, time.Hour)
			counted = p.IncrBy(ctx, "k", 5)
			return nil
		})
		keys, _ := r.Scan(ctx, 0, "*", 100).Val()
		got := fmt.Sprint(err, counted.Val(), r.Incr(ctx, "k").Val(), r.TTL(ctx, "k").Val().Round(time.Hour), keys,
			errors.Is(r.Get(ctx, "x").Err(), redis.Nil), r.Command(ctx).Val()["get"].ReadOnly)
		if want := "<nil> 15 16 1h0m0s [k] true true"; got != want {
			t.Errorf("RESP%d: got %s, want %s", protocol, got, want)
		}
	}
}
