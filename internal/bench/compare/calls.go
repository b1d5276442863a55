package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/bench/report"
)

// listed is the length of every listing: one full page.
const listed = api.DefaultPageSize

// call is one operation in each interface that has it. In its texts, # stands
// for a number that no call has had, and a semicolon separates steps.
type call struct {
	name string
	// http is METHOD PATH [BODY].
	http, cli string
	client    func(ctx context.Context, c *client.Client, serial int64) error
	// overHTTP replaces http where a step needs the reply to the one before.
	overHTTP func(*bench.HTTPConn) error
}

var serials atomic.Int64

// steps calls do with the words of each step of a call's text.
func steps(text string, do func(words []string) error) error {
	text = strings.ReplaceAll(text, "#", strconv.FormatInt(serials.Add(1), 10))
	for step := range strings.SplitSeq(text, ";") {
		if err := do(strings.Fields(step)); err != nil {
			return err
		}
	}
	return nil
}

func (c call) viaHTTP(n *node) bench.Opener {
	return bench.OverHTTP(n.http, func(conn *bench.HTTPConn) func(*bench.Tally) error {
		return func(*bench.Tally) error {
			if c.overHTTP != nil {
				return c.overHTTP(conn)
			}
			return steps(c.http, func(words []string) error {
				return drop(conn.Do(words[0], words[1], []byte(strings.Join(words[2:], ""))))
			})
		}
	})
}

func drop[T any](_ T, err error) error { return err }

func drain[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareCalls stores what the calls read, and returns them.
func (s *session) prepareCalls(cluster *cluster) []call {
	type (
		ctx = context.Context
		cl  = *client.Client
	)
	admin := cluster.leader.client
	records := s.workload(cluster, bench.Gapless, 1)
	s.repeat(records.InBatches(listed).HTTP(cluster.leader.http), 1, 1)
	// With the gapless one, these make a page.
	name, gapless := s.workload(cluster, bench.Ordered, listed-1).Names[0], records.Names[0]
	key := must(admin.Sequence(gapless).Record(s.ctx, "1")).Key
	lease := s.acquire(cluster, "held", listed)[0]
	id := must(admin.Snowflakes(s.ctx, api.DefaultNamespace, 1))[0]
	floors := filepath.Join(s.dir, "floors")
	check(os.WriteFile(floors, must(cluster.leader.command(s.ctx, nil, "sequence", "export")), 0o600))
	sequences, recordsPath := "/v1/sequences/", "GET /v1/sequences/"+gapless+"/records"

	// The calls that leave something behind come last, and are measured last.
	return []call{
		{name: "show a sequence", http: "GET " + sequences + name, cli: "sequence show " + name,
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Sequence(name).Info(ctx)) }},
		{name: "list 100 sequences", http: "GET /v1/sequences", cli: "sequence list",
			client: func(ctx ctx, c cl, _ int64) error { return drain(c.Sequences(ctx, "")) }},
		{name: "export 100 sequences", http: "GET /v1/export", cli: "sequence export",
			client: func(ctx ctx, c cl, _ int64) error { return drain(c.Export(ctx)) }},
		{name: "get a record", http: recordsPath + "/1", cli: "record get " + gapless + " 1",
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Sequence(gapless).Record(ctx, "1")) }},
		{name: "get a record by key", http: recordsPath + "?key=" + key, cli: "record get " + gapless + " --key " + key,
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Sequence(gapless).RecordByKey(ctx, key)) }},
		{name: "list 100 records", http: recordsPath, cli: "record list " + gapless,
			client: func(ctx ctx, c cl, _ int64) error {
				return drain(c.Sequence(gapless).Records(ctx, client.RecordQuery{}))
			}},
		{name: "decode a snowflake", http: fmt.Sprint("GET /v1/snowflakes/default/decode/", id), cli: fmt.Sprint("snowflake decode ", id),
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Decode(ctx, api.DefaultNamespace, id)) }},
		{name: "show a namespace", http: "GET /v1/snowflakes/held", cli: "snowflake show held",
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Namespace(ctx, "held")) }},
		{name: "list namespaces", http: "GET /v1/snowflakes", cli: "snowflake list",
			client: func(ctx ctx, c cl, _ int64) error { return drain(c.Namespaces(ctx)) }},
		{name: "list 100 leases", http: "GET /v1/snowflakes/held/workers", cli: "worker list held",
			client: func(ctx ctx, c cl, _ int64) error { return drain(c.Workers(ctx, "held")) }},
		{name: "list tokens", http: "GET /v1/tokens", cli: "token list",
			client: func(ctx ctx, c cl, _ int64) error { return drain(c.Tokens(ctx)) }},
		{name: "cluster status", http: "GET /v1/cluster", cli: "cluster status",
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Cluster(ctx)) }},
		{name: "readiness", http: "GET /readyz", cli: "health",
			client: func(ctx ctx, c cl, _ int64) error { return c.Ready(ctx) }},
		{name: "metrics", http: "GET /metrics",
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Metrics(ctx)) }},
		{name: "range of 1,000", http: "POST " + sequences + name + "/ranges?count=1000",
			client: func(ctx ctx, c cl, _ int64) error { return drop(c.Sequence(name).Range(ctx, 1000)) }},
		{name: "Leaf segment ID", http: "GET /api/segment/get/" + name},
		{name: "advance", http: "POST " + sequences + name + `/advance {"above":#000000000}`, cli: "sequence advance " + name + " #000000000",
			client: func(ctx ctx, c cl, serial int64) error { return drop(c.Sequence(name).Advance(ctx, serial*1e9)) }},
		{name: "renew a lease", http: fmt.Sprintf(`POST /v1/snowflakes/held/workers/%d/renew {"token":%q}`, lease.Worker, lease.Token),
			client: func(ctx ctx, c cl, _ int64) error {
				return drop(c.Renew(ctx, "held", lease.Worker, api.RenewRequest{Token: lease.Token}))
			}},
		{name: "acquire, release a lease", overHTTP: leaseOverHTTP, client: leaseByClient, cli: "worker run --ttl 10s -- /bin/true"},
		{name: "create, revoke a token", http: `POST /v1/tokens {"name":"t#","scope":"read"}; DELETE /v1/tokens/t#`, cli: "token create t#; token revoke t#",
			client: func(ctx ctx, c cl, serial int64) error {
				name := fmt.Sprint("t", serial)
				return errors.Join(drop(c.CreateToken(ctx, api.TokenSpec{Name: name, Scope: api.ScopeRead})), drop(c.RevokeToken(ctx, name)))
			}},
		{name: "create, delete a sequence", http: "PUT " + sequences + "s#; DELETE " + sequences + "s#", cli: "sequence create s#; sequence delete s#",
			client: func(ctx ctx, c cl, serial int64) error {
				sequence := c.Sequence(fmt.Sprint("s", serial))
				_, _, err := sequence.Create(ctx, api.SequenceSpec{})
				return errors.Join(err, sequence.Delete(ctx, false))
			}},
		{name: "import", http: `POST /v1/import {"floors":[{"name":"imported","mark":#}]}`, cli: "sequence import " + floors,
			client: func(ctx ctx, c cl, serial int64) error {
				return drop(c.Import(ctx, api.ImportRequest{Floors: []api.Floor{{Name: "imported", Mark: new(api.Int64(serial))}}}))
			}},
		{name: "create a namespace", http: "PUT /v1/snowflakes/n#", cli: "snowflake create n#",
			client: func(ctx ctx, c cl, serial int64) error {
				_, _, err := c.CreateNamespace(ctx, fmt.Sprint("n", serial), api.NamespaceSpec{})
				return err
			}},
	}
}

// leaseOverHTTP gives the whole window back, or the worker IDs would run out.
func leaseOverHTTP(conn *bench.HTTPConn) error {
	const workers = "/v1/snowflakes/default/workers"
	reply, err := conn.Do(http.MethodPost, workers, []byte("{}"))
	if err != nil {
		return err
	}
	var lease api.Lease
	if err := json.Unmarshal(reply, &lease); err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"token":%q,"last_used":%q}`, lease.Token, lease.NotBefore.Format(time.RFC3339Nano))
	return drop(conn.Do(http.MethodPost, fmt.Sprintf("%s/%d/release", workers, lease.Worker), body))
}

func leaseByClient(ctx context.Context, c *client.Client, _ int64) error {
	lease, err := c.Acquire(ctx, api.DefaultNamespace, api.LeaseRequest{})
	if err != nil {
		return err
	}
	return c.Release(ctx, api.DefaultNamespace, lease.Worker, api.ReleaseRequest{Token: lease.Token, LastUsed: lease.NotBefore})
}

// redisCalls read and write the key "key", which the first of them makes.
var redisCalls = []string{"SET key 0 NX", "PING", "GET key", "MGET key key key", "EXISTS key", "TTL key", "EXPIRE key 3600", "SCAN 0 COUNT 100"}

func measureCalls(s *session) {
	const share = 0.06
	c := s.startCluster(shape{})
	at := func(name, via string, n *node, connections int, open bench.Opener) *trial {
		return s.load(report.Case{System: n.role, Call: name, Via: via, Connections: connections, Batch: 1}, open)
	}
	overWire := func(name, via string, open func(*node) bench.Opener) []*trial {
		return []*trial{at(name, via, c.leader, 1, open(c.leader)), at(name, via, c.leader, usual, open(c.leader)), at(name, via, c.follower, 1, open(c.follower))}
	}
	for _, call := range s.prepareCalls(c) {
		trials := overWire(call.name, viaHTTP, call.viaHTTP)
		if call.client != nil {
			trials = append(trials, at(call.name, viaClient, c.leader, 1, connectionless(func(ctx context.Context, _ *bench.Tally) error {
				return call.client(ctx, c.leader.client, serials.Add(1))
			})))
		}
		if call.cli != "" {
			trials = append(trials, at(call.name, viaCLI, c.leader, 1, connectionless(func(ctx context.Context, _ *bench.Tally) error {
				return steps(call.cli, func(words []string) error { return drop(c.leader.command(ctx, nil, words...)) })
			})))
		}
		s.measure(share, trials...)
	}
	for _, text := range redisCalls {
		words := strings.Fields(text)
		s.measure(share, overWire(text, viaRedis, func(n *node) bench.Opener {
			return bench.OverRedis(n.redis, func(conn *bench.RedisConn) func(*bench.Tally) error {
				return func(*bench.Tally) error { return conn.Do(nil, words...) }
			})
		})...)
	}
}
