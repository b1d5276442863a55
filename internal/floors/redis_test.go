package floors_test

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/floors"
	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
)

const password = "open-sesame"

func connect(t *testing.T, options redis.Options) *redis.Client {
	c := redis.NewClient(&options)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

// startRedis returns the address of a real Redis.
func startRedis(t *testing.T, flags ...string) string {
	testenv.Need(t, "redis-server")
	address := nodetest.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	check(t, err)
	flags = append(flags, "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir(), "--requirepass", password)
	server, err := localcluster.StartProcess(exec.Command("redis-server", flags...))
	check(t, err)
	t.Cleanup(server.Kill)
	nodetest.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address
}

func TestRedisCountersMoveWithTheirDatabasesAndExpiry(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), startRedis(t)
	old := connect(t, redis.Options{Addr: address, Password: password})
	const binary = "id:\xac\xed\x00 a"
	fill := old.Pipeline()
	fill.MSet(ctx, "id:big", "9007199254740993", binary, 7, "other", 1)
	fill.MSet(ctx, "id:text", "abc", "id:padded", "007", "id:negative", -4, "id:long", strings.Repeat("1", 1<<20))
	fill.HSet(ctx, "id:hash", "field", 1)
	fill.Set(ctx, "id:today", 41, time.Hour)
	for i := range 2500 {
		fill.Set(ctx, fmt.Sprint("id:many:", i), i, 0)
	}
	_, err := fill.Exec(ctx)
	check(t, err)
	check(t, connect(t, redis.Options{Addr: address, Password: password, DB: 3}).Set(ctx, "id:big", 30, 0).Err())

	in, err := floors.ReadRedis(ctx, floors.RedisSource{URL: "redis://" + address, Password: password, Match: "id:*"})
	check(t, err)
	if len(in.Floors) != 2504 || len(in.Notes) != 1 || !strings.Contains(in.Notes[0], "left out 5 ") {
		t.Fatalf("read %d floors, with the notes %q", len(in.Floors), in.Notes)
	}
	c := startTarget(t)
	_, err = in.Apply(ctx, c, floors.Options{})
	check(t, err)

	door := c.nodes.Nodes[0].RedisAddress
	moved, third := connect(t, redis.Options{Addr: door}), connect(t, redis.Options{Addr: door, DB: 3})
	for key, want := range map[string]int64{"id:big": 9007199254740994, binary: 8, "id:today": 42, "id:many:2499": 2500, "other": 1} {
		if got, err := moved.Incr(ctx, key).Result(); got != want || err != nil {
			t.Errorf("INCR %q gives %d, %v; want %d", key, got, err, want)
		}
	}
	if got, err := third.Incr(ctx, "id:big").Result(); got != 31 || err != nil {
		t.Errorf("database 3 gives %d, %v", got, err)
	}
	if life := moved.TTL(ctx, "id:today").Val(); life < 55*time.Minute || life > 61*time.Minute {
		t.Errorf("an hour's expiry became %s", life)
	}
	if life := moved.TTL(ctx, "id:big").Val(); life != -1 {
		t.Errorf("a lasting key expires in %s", life)
	}

	in, err = floors.ReadRedis(ctx, floors.RedisSource{URL: "redis://:" + password + "@" + address + "/3"})
	check(t, err)
	if got := in.Floors; len(got) != 1 || got[0].Name != "db3~~id:big" {
		t.Errorf("database 3 alone has %+v", got)
	}
}

func TestARedisThatCannotBeTrustedIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	address := startRedis(t)
	_, primaryPort, _ := net.SplitHostPort(address)
	replica := startRedis(t, "--replicaof", "127.0.0.1", primaryPort)
	old := connect(t, redis.Options{Addr: address, Password: password})
	check(t, old.Set(t.Context(), "long"+strings.Repeat("x", 509), 1, 0).Err())

	login := "redis://:" + password + "@"
	for source, want := range map[[2]string]string{
		{"redis://" + address}:                       "RAFTID_REDIS_PASSWORD",
		{"redis://:" + password + "-not@" + address}: "RAFTID_REDIS_PASSWORD",
		{"redis://:" + password + "%zz@" + address}:  "malformed",
		{"redis://:12/" + password + "@" + address}:  "malformed",
		{login + address + "/zero"}:                  "redis://HOST:PORT/DB",
		{login + address + "/99"}:                    "out of range",
		{login + address, "typo:*"}:                  `no key that matches "typo:*"`,
		{login + address, "long*"}:                   "513 bytes long",
		{login + replica}:                            "replica",
	} {
		_, err := floors.ReadRedis(t.Context(), floors.RedisSource{URL: source[0], Match: source[1]})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
