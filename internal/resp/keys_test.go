package resp_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestWhatCouldRepeatANumberIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	create(t, n, "plain", api.SequenceSpec{})
	create(t, n, "invoice", api.SequenceSpec{Mode: api.Gapless})
	create(t, n, "order", api.SequenceSpec{Format: "ORD-{seq}"})
	create(t, n, "odd", api.SequenceSpec{Increment: new(api.Int64(2))})
	dial(t, n.RedisAddress).expect(
		"INCRBY k 10", ":10",
		"DECR k", "-ERR raftid never lowers…",
		"INCRBY k -1", "-ERR raftid never lowers…",
		"DEL k", "-ERR raftid does not delete…",
		"FLUSHALL", "-ERR raftid does not delete…",
		"SET k 9", "-ERR …would lower it…",
		"SET k text", "-ERR raftid holds only counters…",
		"SET new -1", "-ERR raftid holds only counters…",
		"SET k 20 GET", "-ERR raftid cannot read and set…",
		"INCRBY k 1000000001", "-ERR …1000000000…",
		"INCRBY k 9223372036854775807", "-ERR …1000000000…",
		"INCR "+strings.Repeat("k", 513), "-ERR a key may be 512 bytes…",
		"MULTI", "+OK", "INCR k", "+QUEUED", "DEL k", "-ERR raftid does not delete…", "EXEC", "-EXECABORT…",
		"INCR k", ":11",
		"EXPIRE plain 10", "-ERR …not made through Redis…",
		"SET plain 10 EX 10", "-ERR …not made through Redis…",
		"INCR plain", ":1",
		"INCR invoice", "-ERR …gapless…",
		"INCR order", "-ERR …formatted…",
		"INCR odd", ":1", "INCR odd", ":3", "INCRBY odd 2", "-ERR …steps of 2…", "INCR odd", ":5",
	)
}

func TestMergedIncrementsUseUpASequenceAsSingleOnesWould(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	for _, n := range []*nodetest.Node{cluster.Leader(), cluster.Follower()} {
		for _, mode := range []api.Mode{api.Ordered, api.Cached} {
			name := fmt.Sprint(n.Name, mode)
			create(t, n, name, api.SequenceSpec{Mode: mode, Max: new(api.Int64(37))})
			w := dial(t, n.RedisAddress)
			for i, got := range w.pipeline(slices.Repeat([]string{"INCR " + name}, 100)...) {
				want := fmt.Sprint(":", i+1)
				if i >= 37 {
					want = "-ERR increment or decrement would overflow: …maximum of 37…"
				}
				if !fits(got, want) {
					t.Fatalf("INCR %d of %s: got %q, want %q", i+1, name, got, want)
				}
			}
		}
	}
}

func TestConcurrentPipelinesShareOutEveryNumberOnce(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	const rounds = 100
	replies := make([][]string, 6)
	var clients sync.WaitGroup
	for i := range replies {
		w := dial(t, cluster.Nodes[i%3].RedisAddress)
		clients.Go(func() {
			for range rounds {
				replies[i] = append(replies[i], w.pipeline("INCR k", "INCRBY k 3", "INCR k")...)
			}
		})
	}
	clients.Wait()
	var numbers []int
	for i, reply := range slices.Concat(replies...) {
		number, _ := strconv.Atoi(reply[1:])
		if numbers = append(numbers, number); i%3 == 1 {
			numbers = append(numbers, number-1, number-2)
		}
	}
	slices.Sort(numbers)
	if len(slices.Compact(numbers)) != len(replies)*rounds*5 || numbers[0] != 1 {
		t.Errorf("the numbers are not distinct, or do not begin at 1: %v", numbers)
	}
}

func TestAPipelineOfManyKeysSharesCommits(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	logWrites := 0
	n := nodetest.Start(t, 1, func(config *node.Config) {
		config.Seams.BeforeWrite = func(step string) error {
			mu.Lock()
			defer mu.Unlock()
			if step == "log" {
				logWrites++
			}
			return nil
		}
	}).Nodes[0]
	const keys = 600
	var pairs []string
	for i := range keys {
		key := fmt.Sprint(" k", i)
		pairs = append(pairs, "SETNX"+key+" 6", ":1", "MULTI", "+OK", "INCR"+key, "+QUEUED", "EXPIRE"+key+" 1000", "+QUEUED", "EXEC", "*2 :7 :1")
	}
	w := dial(t, n.RedisAddress)
	w.expect(pairs...)
	mu.Lock()
	if logWrites > keys {
		t.Errorf("%d commands took %d writes of the log", 3*keys, logWrites)
	}
	mu.Unlock()

	seen := 0
	for cursor := "0"; seen == 0 || cursor != "0"; {
		fields := strings.Fields(w.do("SCAN " + cursor + " COUNT 70"))
		cursor, seen = fields[2], seen+len(fields[4:])/2
	}
	if seen != keys {
		t.Errorf("SCAN gave %d keys of %d", seen, keys)
	}
	w.expect("EXISTS"+strings.Repeat(" k1 x", 1500), ":1500")
}

func TestAKeyIsASequenceWhateverItsBytes(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	w := dial(t, n.RedisAddress)
	w.expect(`INCR "\xac\xed/k"`, ":1", "SELECT 2", "+OK", "INCRBY k 5", ":5")
	var names []string
	for sequence, err := range n.Client().Sequences(t.Context(), "") {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, sequence.Name)
	}
	if want := []string{"db2~~k", "~AC~ED~2Fk"}; !slices.Equal(names, want) {
		t.Fatalf("HTTP lists %q, want %q", names, want)
	}
	if id, err := n.Client().Sequence("~AC~ED~2Fk").Next(t.Context()); id != 2 {
		t.Errorf("HTTP drew %d, %v", id, err)
	}
	w.expect("KEYS *", "*1 $1 k", "SELECT 0", "+OK", `INCR "\xac\xed/k"`, ":3", "KEYS *", "*1 $4 \xac\xed/k", "GET ~AC~ED~2Fk", "$-1")
}

func TestAnExpiredKeyStartsAgainAtOne(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	w := dial(t, cluster.Follower().RedisAddress)
	w.expect("INCRBY k 500", ":500", "EXPIRE k 1950", ":1", "TTL k", ":19…", "PTTL k", ":19…", "PEXPIRE k 50", ":1")
	w.await("EXISTS k", ":0")
	w.expect("DBSIZE", ":0", "INCR k", ":1", "TTL k", ":-1")
}

func TestOnlyKeysThatMatchTheOperatorsPatternsAreCreated(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1, func(config *node.Config) { config.RedisCreate = []string{"daily:*"} }).Nodes[0]
	create(t, n, "order", api.SequenceSpec{})
	const refused = "-ERR …--redis-create…"
	dial(t, n.RedisAddress).expect(
		"INCR daily:1", ":1", "INCR order", ":1", "INCR ordr", refused, "INCR ordr", refused, "INCRBY ordr 0", refused,
		"SETNX ordr 1", refused, "SET ordr 1", refused, "SETNX daily:2 1", ":1", "SELECT 1", "+OK", "INCR daily:1", ":1", "INCR order", refused,
	)
}

func TestSnowflakesAreDistinctStrings(t *testing.T) {
	t.Parallel()
	w := dial(t, nodetest.Start(t, 1).Nodes[0].RedisAddress)
	w.expect("SNOWFLAKE nope", "-ERR …nope…", "SNOWFLAKE default 0", "-ERR count…", "SNOWFLAKE default x", "-ERR value is not…", "SNOWFLAKE a 1 2", "-ERR wrong number…")
	replies := w.pipeline("SNOWFLAKE", "SNOWFLAKE default", "SNOWFLAKE default 3")
	fields := strings.Fields(replies[0] + " " + replies[1] + strings.TrimPrefix(replies[2], "*3"))
	if len(fields) != 10 {
		t.Fatal(replies)
	}
	var last int64
	for pair := range slices.Chunk(fields, 2) {
		id, _ := strconv.ParseInt(pair[1], 10, 64)
		if pair[0][0] != '$' || id <= last {
			t.Fatal(replies)
		}
		last = id
	}
}
