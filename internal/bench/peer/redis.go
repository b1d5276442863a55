package peer

import (
	"context"
	"crypto/rand"
	"encoding/csv"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/localcluster"
)

// recordScript does a gapless sequence's job: a key that is known keeps its
// number, and a new one is stored with the next number and its data.
const recordScript = `
local ids = {}
for i = 1, #ARGV, 2 do
  local id = redis.call('HGET', KEYS[2], ARGV[i])
  if not id then
    id = redis.call('INCR', KEYS[1])
    redis.call('HSET', KEYS[2], ARGV[i], id)
    redis.call('HSET', KEYS[3], id, ARGV[i + 1])
  end
  ids[#ids + 1] = id
end
return ids`

// Redis is one redis-server.
type Redis struct {
	*localcluster.Process
	bench.Endpoint
}

// StartRedis starts a server with no persistence, or a durable one that syncs
// every write before it replies.
func StartRedis(ctx context.Context, parent string, durable bool) (*Redis, error) {
	dir, err := os.MkdirTemp(parent, "redis")
	if err != nil {
		return nil, err
	}
	address, err := localcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	r := &Redis{Endpoint: bench.Endpoint{Address: address, Token: rand.Text()}}
	args := []string{"--bind", host, "--port", port, "--dir", dir, "--save", "", "--requirepass", r.Token}
	if durable {
		// A rewrite would fork and run on into another system's turn.
		args = append(args, "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")
	}
	if r.Process, err = launch(dir, exec.Command("redis-server", args...)); err != nil {
		return nil, err
	}
	return r, await(ctx, r.Process, func(ctx context.Context) error {
		conn, err := bench.DialRedis(ctx, r.Endpoint)
		conn.Close()
		return err
	})
}

// Records adds records in batches, each with one call of a Lua script.
func (r *Redis) Records(batch int) bench.Opener {
	return bench.OverRedis(r.Endpoint, func(conn *bench.RedisConn) func(*bench.Tally) error {
		var command []string
		return func(t *bench.Tally) error {
			if command == nil {
				loaded := func(sha []byte) error {
					command = []string{"EVALSHA", string(sha), "3", "counter", "keys", "records"}
					return nil
				}
				if err := conn.Do(loaded, "SCRIPT", "LOAD", recordScript); err != nil {
					return err
				}
			}
			command = command[:6]
			for range batch {
				command = append(command, string(bench.AppendKey(nil)), bench.RecordData)
			}
			return t.Expect(batch, func() error {
				return conn.Do(func(id []byte) error { return t.AddText(0, id) }, command...)
			})
		}
	})
}

// Incr is a load that redis-benchmark puts on Redis or raftid.
type Incr struct {
	bench.Endpoint
	Connections, Pipeline int
	Key                   string
	// Keys, unless zero, spreads the commands over that many random keys that begin with Key.
	Keys int
}

// Run sends about count INCRs.
func (b Incr) Run(ctx context.Context, count int64) (bench.Result, error) {
	if b.Keys > 0 {
		return b.send(ctx, count, "-r", strconv.Itoa(b.Keys), "INCR", b.Key+":__rand_int__")
	}
	// redis-benchmark discards its replies. But a counter that has risen by
	// less than the number of INCRs has repeated itself.
	before, err := b.next(ctx)
	if err != nil {
		return bench.Result{}, err
	}
	result, err := b.send(ctx, count, "INCR", b.Key)
	if err != nil {
		return bench.Result{}, err
	}
	after, err := b.next(ctx)
	if err != nil {
		return bench.Result{}, err
	}
	result.Duplicates = max(result.IDs-(after-before-1), 0)
	return result, nil
}

func (b Incr) send(ctx context.Context, count int64, rest ...string) (bench.Result, error) {
	// It sends whole pipelines, and divides only the count asked for by the time.
	round := int64(b.Connections * b.Pipeline)
	count = (count/round + 1) * round
	host, port, _ := net.SplitHostPort(b.Address)
	args := []string{"-h", host, "-p", port, "-a", b.Token, "--csv", "-n", strconv.FormatInt(count, 10),
		"-c", strconv.Itoa(b.Connections), "-P", strconv.Itoa(b.Pipeline)}
	// It ends with a failure at the first error reply.
	text, err := output(exec.CommandContext(ctx, "redis-benchmark", append(args, rest...)...))
	if err != nil {
		return bench.Result{}, err
	}
	return parseRedisBenchmark(text, count)
}

func (b Incr) next(ctx context.Context) (value int64, err error) {
	conn, err := bench.DialRedis(ctx, b.Endpoint)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	err = conn.Do(func(reply []byte) (err error) {
		value, err = bench.ParseID(reply)
		return err
	}, "INCR", b.Key)
	return value, err
}

func parseRedisBenchmark(text string, count int64) (bench.Result, error) {
	_, table, _ := strings.Cut(text, `"test",`)
	lines, err := csv.NewReader(strings.NewReader("test," + table)).ReadAll()
	if err != nil || len(lines) != 2 {
		return bench.Result{}, fmt.Errorf("redis-benchmark printed no result: %.300q", text)
	}
	columns := make(map[string]float64)
	for i, name := range lines[0] {
		columns[name], _ = strconv.ParseFloat(lines[1][i], 64) // the first column is text
	}
	latency := func(name string) time.Duration {
		return time.Duration(columns[name+"_latency_ms"] * float64(time.Millisecond))
	}
	// Its clock counts whole milliseconds, so a very short run has an infinite rate.
	seconds := max(float64(count)/columns["rps"], 0.001)
	return bench.Result{
		Seconds: seconds, Calls: count, IDs: count, Rate: float64(count) / seconds,
		Latency: bench.Latency{P50: latency("p50"), P99: latency("p99"), Max: latency("max")},
	}, nil
}
