package chaos

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/chaos/history"
)

const (
	// keyDay is how long one daily key is in use, and keyLifetime how long it is
	// kept: longer than any call to it can take.
	keyDay      = 500 * time.Millisecond
	keyLifetime = 3 * requestTimeout
	// shortLife is the lifetime of the keys whose expiry is watched, and
	// oldValue where they start, so that a restart shows.
	shortLife = 2 * clockTolerance
	oldValue  = 1_000_000
)

func newRedisClient(m *member) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: m.RedisAddress(), Password: adminToken, ReadTimeout: requestTimeout,
		MaxRetries: -1, DialerRetries: 1, // a retry would hide that a number was lost
	})
}

// redisError tells a refusal that no fault excuses from one that a fault does.
func redisError(err error) error {
	if _, replied := errors.AsType[redis.Error](err); replied && !strings.HasPrefix(err.Error(), "TRYAGAIN") {
		return history.Expected.Broken("Redis reply: %v", err)
	}
	return err
}

// increments draws from the ordered sequence with pipelines of INCR and INCRBY,
// beside its HTTP clients.
func increments(pause time.Duration) workload {
	return workload{name: "INCR", pause: pause, define: orderedSequence.define, step: func(m *member) (ids int, err error) {
		ctx, pipeline := m.h.t.Context(), m.redis.Pipeline()
		counts := make([]int64, batchSize(32))
		replies := make([]*redis.IntCmd, len(counts))
		for i := range counts {
			if counts[i] = int64(batchSize(3)); counts[i] == 1 {
				replies[i] = pipeline.Incr(ctx, orderedSequence.name)
			} else {
				replies[i] = pipeline.IncrBy(ctx, orderedSequence.name, counts[i])
			}
		}
		span := history.Span{Call: m.h.now()}
		if _, err := pipeline.Exec(ctx); err != nil {
			return 0, redisError(err)
		}
		span.Return = m.h.now()
		var numbers []int64
		for i, reply := range replies {
			for number := reply.Val() - counts[i] + 1; number <= reply.Val(); number++ {
				numbers = append(numbers, number)
			}
		}
		orderedSequence.stream(m.h).Add(m.source, span, history.Runs(numbers)...)
		return len(numbers), nil
	}}
}

// dailyKeys is the common pattern of one key a day, with the expiry set by the
// client that gets 1. Days are short here.
func dailyKeys(pause time.Duration) workload {
	var mu sync.Mutex
	// explained is true for a key whose 1 was received or may have been lost.
	explained := map[string]bool{}
	step := func(m *member) (int, error) {
		span := history.Span{Call: m.h.now()}
		key := fmt.Sprintf("orders:day%d", span.Call/keyDay)
		number, err := m.redis.Incr(m.h.t.Context(), key).Result()
		span.Return = m.h.now()
		mu.Lock()
		explained[key] = explained[key] || err != nil || number == 1
		mu.Unlock()
		if err != nil {
			return 0, redisError(err)
		}
		m.h.history.Stream(key, history.Total).Add(m.source, span, history.Run{First: number, Last: number})
		if number == 1 {
			err = m.redis.Expire(m.h.t.Context(), key, keyLifetime).Err()
		}
		return 1, redisError(err)
	}
	audit := func(*harness) error {
		for key, ok := range explained {
			if !ok {
				return history.FirstIs1.Broken("every INCR of %s succeeded, and none returned 1", key)
			}
		}
		return nil
	}
	return workload{name: "daily keys", pause: pause, step: step, audit: audit}
}

// watchedKey is a key that is about to expire.
type watchedKey struct {
	name    string
	expires time.Duration
}

// expiringKeys increments keys across their expiry, which must come neither
// early nor late.
func expiringKeys() workload {
	var serial, restarts atomic.Int64
	watched := make(chan watchedKey, 64)
	step := func(m *member) (int, error) {
		select {
		case key := <-watched:
			restarted, err := key.increment(m)
			if restarted {
				restarts.Add(1)
			} else {
				watched <- key
			}
			return 1, err
		default:
		}
		key := watchedKey{fmt.Sprintf("session:%d", serial.Add(1)), m.h.now() + shortLife}
		err := m.redis.Do(m.h.t.Context(), "SET", key.name, oldValue, "NX", "PXAT", m.h.clusterTime(key.expires).UnixMilli()).Err()
		if err == nil || errors.Is(err, redis.Nil) {
			watched <- key
			return 0, nil
		}
		return 0, redisError(err)
	}
	audit := func(h *harness) error {
		if restarts.Load() == 0 && h.now() > time.Minute {
			return history.Traffic.Broken("no key was seen to expire")
		}
		return nil
	}
	return workload{name: "expiring keys", pause: 100 * time.Millisecond, step: step, audit: audit}
}

func (k watchedKey) increment(m *member) (restarted bool, err error) {
	span := history.Span{Call: m.h.now()}
	number, err := m.redis.Incr(m.h.t.Context(), k.name).Result()
	span.Return = m.h.now()
	restarted = err == nil && number <= oldValue
	switch {
	case err != nil:
		return false, redisError(err)
	case restarted && span.Return < k.expires-clockTolerance, !restarted && span.Call > k.expires+clockTolerance:
		return true, history.OnTime.Broken("%s was to expire at %.4fs, and INCR returned %d at %s", k.name, k.expires.Seconds(), number, span)
	}
	m.h.history.Stream(k.name, history.Unordered).Add(m.source, span, history.Run{First: number, Last: number})
	return restarted, nil
}
