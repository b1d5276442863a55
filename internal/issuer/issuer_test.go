package issuer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func redisAt(t *testing.T, n *nodetest.Node) *redis.Client {
	t.Helper()
	r := redis.NewClient(&redis.Options{Addr: n.RedisAddress, MaxRetries: -1, ReadTimeout: 2 * api.MaxWait})
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func create(t *testing.T, n *nodetest.Node, name string, mode api.Mode) {
	t.Helper()
	_, _, err := n.Client().Sequence(name).Create(t.Context(), client.SequenceSpec{Mode: mode})
	must(t, err)
}

// incr draws one number from the node itself. The Go client would buffer a cached sequence.
func incr(t *testing.T, r *redis.Client, name string) int64 {
	t.Helper()
	number, err := r.Incr(t.Context(), name).Result()
	must(t, err)
	return number
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// loseReplies makes each forwarded call lose its first reply, after the leader has served it.
func loseReplies(lost *atomic.Int64) func(*node.Config) {
	return func(config *node.Config) {
		var seen sync.Map
		config.Seams.Forward = func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				body, _ := r.GetBody()
				call, _ := io.ReadAll(body)
				response, err := next.RoundTrip(r)
				if _, again := seen.LoadOrStore(r.URL.Path+string(call), true); again || err != nil {
					return response, err
				}
				lost.Add(1)
				return nil, errors.Join(errors.New("the reply was lost"), response.Body.Close())
			})
		}
	}
}

func TestANodesOwnRetriesChangeNoAnswer(t *testing.T) {
	t.Parallel()
	var lost atomic.Int64
	follower, ctx := nodetest.Start(t, 3, loseReplies(&lost)).Follower(), t.Context()
	c, r := follower.Client(), redisAt(t, follower)

	if first := incr(t, r, "key"); first != 1 {
		t.Errorf("the first INCR gave %d", first)
	}
	if set, err := r.SetNX(ctx, "other", 0, 0).Result(); err != nil || !set {
		t.Errorf("the first SETNX gave %v, %v", set, err)
	}
	if _, created, err := c.Sequence("g").Create(ctx, client.SequenceSpec{Mode: api.Gapless}); err != nil || !created {
		t.Errorf("create gave %v, %v", created, err)
	}
	keyless, err := http.NewRequestWithContext(ctx, http.MethodPost, follower.URL+"/v1/sequences/g/records", strings.NewReader(`{"data":1}`))
	must(t, err)
	response, err := http.DefaultClient.Do(keyless)
	must(t, err)
	must(t, response.Body.Close())
	if info, err := c.Sequence("g").Info(ctx); err != nil || info.Records != 1 {
		t.Errorf("one keyless request made %d records (%v)", info.Records, err)
	}

	_, _, err = c.CreateNamespace(ctx, "one", client.NamespaceSpec{Workers: &api.WorkerRange{}})
	must(t, err)
	lease, err := c.Acquire(ctx, "one", client.LeaseRequest{})
	must(t, err)
	must(t, c.Release(ctx, "one", lease.Worker, client.ReleaseRequest{Token: lease.Token}))
	must(t, c.Sequence("key").Delete(ctx, false))
	if lost.Load() < 8 {
		t.Errorf("only %d replies were lost", lost.Load())
	}
}

func TestEveryKindOfOrderedDrawSharesOneBuffer(t *testing.T) {
	t.Parallel()
	c, ctx := nodetest.Start(t, 3), t.Context()
	create(t, c.Nodes[0], "s", api.Ordered)
	var last int64
	for round := range 30 {
		n := c.Nodes[round%3]
		batch, err := n.Client().Sequence("s").Texts(ctx, 3)
		must(t, err)
		run, err := c.Nodes[(round+1)%3].Client().Sequence("s").Range(ctx, 50)
		must(t, err)
		r := redisAt(t, n)
		block, err := r.IncrBy(ctx, "s", 7).Result()
		must(t, err)
		read, err := r.Get(ctx, "s").Int64()
		must(t, err)
		got := fmt.Sprint(batch[0], " ", run.First, " ", block, " ", read)
		if want := fmt.Sprint(last+1, " ", last+4, " ", last+60, " ", last+60); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		last += 60
	}
}

func TestAnOrderedSequenceHoldsNumbersOnlyWhileItIsBusy(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 1).Nodes[0]
	r := redisAt(t, n)
	held := func() int64 {
		info, err := n.Client().Sequence("s").Info(t.Context())
		must(t, err)
		return int64(info.Mark - info.Last)
	}
	if incr(t, r, "s"); held() != 0 {
		t.Fatal("one request made the leader hold numbers")
	}
	var last int64
	nodetest.Eventually(t, func() error {
		for range 100 {
			last = incr(t, r, "s")
		}
		if held() == 0 {
			return errors.New("a busy sequence holds nothing")
		}
		return nil
	})
	nodetest.Eventually(t, func() error {
		if count := held(); count != 0 {
			return fmt.Errorf("an idle sequence holds %d numbers", count)
		}
		return nil
	})
	if next := incr(t, r, "s"); next != last+1 {
		t.Errorf("got %d after %d", next, last)
	}
}

func TestAdvanceReachesEveryNodesBufferOrNamesTheSilentOne(t *testing.T) {
	t.Parallel()
	c, ctx := nodetest.Start(t, 3), t.Context()
	for _, mode := range []api.Mode{api.Ordered, api.Cached} {
		name := string(mode)
		create(t, c.Nodes[0], name, mode)
		for _, n := range c.Nodes {
			incr(t, redisAt(t, n), name)
		}
		// Below the mark of the cached one: its buffers must go all the same.
		_, err := c.Follower().Client().Sequence(name).Advance(ctx, 2500)
		must(t, err)
		for i, n := range c.Nodes {
			if got := incr(t, redisAt(t, n), name); got <= 2500 || mode == api.Ordered && got != int64(2501+i) {
				t.Errorf("%s: %s gave %d", mode, n.Name, got)
			}
		}
	}
	silent := c.Follower()
	silent.Stop()
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := c.Leader().Client().Sequence("cached").Advance(brief, 9000); !errors.Is(err, api.Unavailable) || !strings.Contains(err.Error(), silent.Name) {
		t.Errorf("with a silent node: %v", err)
	}
	_, err := c.Leader().Client().Sequence("ordered").Advance(ctx, 9000)
	must(t, err)
}

func TestConcurrentCallersGetEveryNumberOfAShortSequence(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, 3)
	const total = 600
	for _, mode := range []api.Mode{api.Ordered, api.Cached} {
		_, _, err := c.Nodes[0].Client().Sequence(string(mode)).Create(t.Context(), client.SequenceSpec{Mode: mode, Max: new(api.Int64(total))})
		must(t, err)
		drawn := make([][]int64, 12)
		var callers sync.WaitGroup
		for i := range drawn {
			r := redisAt(t, c.Nodes[i%3])
			callers.Go(func() {
				for number, err := r.Incr(t.Context(), string(mode)).Result(); err == nil; number, err = r.Incr(t.Context(), string(mode)).Result() {
					drawn[i] = append(drawn[i], number)
				}
			})
		}
		callers.Wait()
		all := slices.Sorted(slices.Values(slices.Concat(drawn...)))
		if len(all) != total || len(slices.Compact(all)) != total {
			t.Errorf("%s: %d numbers were issued, want each of %d once", mode, len(all), total)
		}
	}
}

func TestAnIdleClusterWritesNothing(t *testing.T) {
	t.Parallel()
	var writes atomic.Int64
	c := nodetest.Start(t, 3, func(config *node.Config) {
		config.Seams.BeforeWrite = func(string) error {
			writes.Add(1)
			return nil
		}
	})
	incr(t, redisAt(t, c.Follower()), "s")
	// Long enough for several leases to run out, and for a sweep.
	nodetest.Eventually(t, func() error {
		before := writes.Load()
		time.Sleep(1200 * time.Millisecond)
		if more := writes.Load() - before; more > 0 {
			return fmt.Errorf("%d writes while idle", more)
		}
		return nil
	})
}

func TestAnExpiryPastTheYear9999DoesNotBreakListings(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, 3).Follower()
	r := redisAt(t, n)
	incr(t, r, "k")
	must(t, r.Do(t.Context(), "EXPIRE", "k", 999_999_999_999).Err())
	var years []int
	for info, err := range n.Client().Sequences(t.Context(), "") {
		must(t, err)
		years = append(years, info.ExpiresAt.Year())
	}
	for floor, err := range n.Client().Export(t.Context()) {
		must(t, err)
		years = append(years, floor.ExpiresAt.Year())
	}
	if !slices.Equal(years, []int{9999, 9999}) {
		t.Errorf("the expiries are in %v", years)
	}
}
