package floors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/raftid/raftid/internal/api"
)

const (
	keysPerScan = 1000
	// counterBytes is more than any counter has, so a long value is never fetched whole.
	counterBytes = 21
)

// go-redis would print each failure that it also returns.
func init() { logging.Disable() }

// RedisSource is a running Redis and the keys to read from it.
type RedisSource struct {
	// URL is redis://[USER@]HOST[:PORT][/DB], or rediss:// for TLS. With no DB, every database is read.
	URL string
	// Password is used if the URL has none.
	Password string
	// Match is a pattern as SCAN takes it. Empty matches every key.
	Match    string
	Progress Progress
}

// IsRedisURL reports whether source names a Redis and not a file.
func IsRedisURL(source string) bool {
	return strings.HasPrefix(source, "redis://") || strings.HasPrefix(source, "rediss://")
}

// ReadRedis reads the counters among the matching keys, with their expiry. It writes nothing to Redis.
func ReadRedis(ctx context.Context, source RedisSource) (*Input, error) {
	options, err := redis.ParseURL(source.URL)
	if err != nil {
		// The error would quote the URL, or a part of it that may be the password.
		return nil, errors.New("the Redis URL is malformed; write it as redis://HOST:PORT/DB, and put the password in RAFTID_REDIS_PASSWORD")
	}
	address, _ := url.Parse(source.URL) // ParseURL has accepted it
	options.Password = cmp.Or(options.Password, source.Password)
	source.Match = cmp.Or(source.Match, "*")

	scan := &redisScan{RedisSource: source, in: &Input{System: Redis}, seen: map[string]bool{}}
	everyDatabase := strings.Trim(address.Path, "/") == "" && !address.Query().Has("db")
	if err := scan.run(ctx, *options, everyDatabase); redis.IsAuthError(err) {
		return nil, fmt.Errorf("reading Redis at %s: %w; put its password in RAFTID_REDIS_PASSWORD", options.Addr, err)
	} else if err != nil {
		return nil, fmt.Errorf("reading Redis at %s: %w", options.Addr, err)
	}
	if len(scan.in.Floors) == 0 {
		return nil, fmt.Errorf("no key that matches %q in Redis at %s holds a counter; check the pattern and the database", source.Match, options.Addr)
	}
	if scan.skipped > 0 {
		scan.in.Notes = append(scan.in.Notes, fmt.Sprintf("left out %d of the matching keys, such as %.140s, for not holding a whole number of 0 or more",
			scan.skipped, scan.firstSkipped))
	}
	return scan.in, nil
}

// redisScan is a ReadRedis under way.
type redisScan struct {
	RedisSource
	in *Input
	// seen has the names read so far: SCAN may return a key more than once.
	seen         map[string]bool
	skipped      int
	firstSkipped string
}

var usedDatabase = regexp.MustCompile(`(?m)^db(\d+):keys=`)

func (s *redisScan) run(ctx context.Context, options redis.Options, everyDatabase bool) error {
	server := redis.NewClient(new(options))
	defer server.Close()
	info, err := server.Info(ctx).Result()
	if err != nil {
		return err
	}
	if strings.Contains(info, "\nrole:slave") {
		return errors.New("it is a replica, whose counters may be behind; import from its primary")
	}
	if strings.Contains(info, "\ncluster_enabled:1") {
		s.in.Notes = append(s.in.Notes, "this Redis is one shard of a cluster; import from each of the other primaries too")
	}
	if !everyDatabase {
		return s.readDatabase(ctx, options)
	}
	for _, used := range usedDatabase.FindAllStringSubmatch(info, -1) {
		if options.DB, err = strconv.Atoi(used[1]); err != nil {
			return err
		}
		if err := s.readDatabase(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

func (s *redisScan) readDatabase(ctx context.Context, options redis.Options) error {
	database := redis.NewClient(&options)
	defer database.Close()
	for cursor := uint64(0); ; {
		keys, next, err := database.Scan(ctx, cursor, s.Match, keysPerScan).Result()
		if err != nil {
			return err
		}
		if err := s.readKeys(ctx, database, keys); err != nil {
			return err
		}
		s.Progress.report("read", len(s.in.Floors), 0)
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

func (s *redisScan) readKeys(ctx context.Context, database *redis.Client, keys []string) error {
	values, lives := make([]*redis.StringCmd, len(keys)), make([]*redis.Cmd, len(keys))
	pipeline := database.Pipeline()
	for i, key := range keys {
		// PTTL is read as a plain number: a Duration overflows at 292 years.
		values[i], lives[i] = pipeline.GetRange(ctx, key, 0, counterBytes-1), pipeline.Do(ctx, "pttl", key)
	}
	if _, err := pipeline.Exec(ctx); err != nil && !isWrongType(err) {
		return err
	}
	// Read after the replies, so that a key expires no sooner than it would in Redis.
	now := time.Now().UnixMilli()
	for i, key := range keys {
		value, err := values[i].Result()
		if err != nil && !isWrongType(err) {
			return err
		}
		life, err := lives[i].Int64()
		if err != nil {
			return err
		}
		if err := s.add(database.Options().DB, key, value, life, now); err != nil {
			return err
		}
	}
	return nil
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// add takes a key, its value and what PTTL said of it.
func (s *redisScan) add(db int, key, value string, life, now int64) error {
	const missing = -2
	name := api.RedisName(db, []byte(key))
	if life == missing || s.seen[name] {
		return nil
	}
	s.seen[name] = true
	// INCR, too, refuses any other spelling of a number.
	mark, err := strconv.ParseInt(value, 10, 64)
	if err != nil || mark < 0 || strconv.FormatInt(mark, 10) != value {
		s.skipped, s.firstSkipped = s.skipped+1, cmp.Or(s.firstSkipped, name)
		return nil
	}
	if len(key) > api.MaxRedisKeyBytes {
		return fmt.Errorf("the key that begins %.60s is %d bytes long, and raftid takes up to %d; rename it, or narrow --match", name, len(key), api.MaxRedisKeyBytes)
	}
	floor := api.Floor{Name: name, Mark: new(api.Int64(mark)), Redis: true}
	if life >= 0 {
		floor.ExpiresAt = api.Time(now + min(life, api.LastMillis-now))
	}
	s.in.Floors = append(s.in.Floors, floor)
	return nil
}
