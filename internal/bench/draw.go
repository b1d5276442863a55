package bench

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/raftid/raftid/client"
)

// HTTP draws the workload over HTTP.
func (w Workload) HTTP(endpoint Endpoint) Opener {
	collection, action := "/v1/sequences/", "/next"
	switch {
	case w.Kind == Gapless:
		action = "/records"
	case w.Batch > 1:
		action += "?count=" + strconv.Itoa(w.Batch)
	}
	if w.Kind == Snowflake {
		collection = "/v1/snowflakes/"
	}
	paths := make([]string, len(w.Names))
	for i, name := range w.Names {
		paths[i] = collection + name + action
	}
	return OverHTTP(endpoint, func(conn *HTTPConn) func(*Tally) error {
		var body []byte
		return w.call(func(t *Tally, picked int) error {
			if w.Kind == Gapless {
				body = appendRecords(body[:0], w.Batch)
			}
			reply, err := conn.Do(http.MethodPost, paths[picked], body)
			if err != nil {
				return err
			}
			return t.AddJSON(picked, reply)
		})
	})
}

// call returns a call that picks a name, draws from it and checks the count.
func (w Workload) call(draw func(t *Tally, picked int) error) func(*Tally) error {
	pick := w.picker()
	return func(t *Tally) error {
		return t.Expect(w.Batch, func() error { return draw(t, pick()) })
	}
}

func appendRecords(dst []byte, count int) []byte {
	if count == 1 {
		return AppendRecord(dst)
	}
	dst = append(dst, '[')
	for range count {
		dst = append(AppendRecord(dst), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}

// Redis draws the workload over the Redis protocol; a batch is one INCRBY.
func (w Workload) Redis(endpoint Endpoint) Opener {
	batch := strconv.Itoa(w.Batch)
	return OverRedis(endpoint, func(conn *RedisConn) func(*Tally) error {
		return w.call(func(t *Tally, picked int) error {
			name := w.Names[picked]
			each := func(id []byte) error { return t.AddText(picked, id) }
			switch {
			case w.Kind == Snowflake:
				return conn.Do(each, "SNOWFLAKE", name, batch)
			case w.Batch == 1:
				return conn.Do(each, "INCR", name)
			}
			return conn.Do(func(id []byte) error {
				last, err := ParseID(id)
				if err == nil {
					t.AddRange(picked, last-int64(w.Batch)+1, int64(w.Batch))
				}
				return err
			}, "INCRBY", name, batch)
		})
	})
}

// Client draws the workload with one goroutine for each caller, all on c.
// Snowflakes are minted by a node.
func (w Workload) Client(c *client.Client) Opener {
	sequences := make([]*client.Sequence, len(w.Names))
	for i, name := range w.Names {
		sequences[i] = c.Sequence(name)
	}
	return func(ctx context.Context, _ int) (Caller, error) {
		return Caller{Call: w.call(func(t *Tally, picked int) error {
			s := sequences[picked]
			var numbers []int64
			var texts []string
			var err error
			switch {
			case w.Kind == Snowflake:
				numbers, err = c.Snowflakes(ctx, w.Names[picked], w.Batch)
			case w.Kind == Gapless:
				texts, err = addRecords(ctx, s, w.Batch)
			case w.Kind == Formatted || w.Kind == Scrambled:
				texts, err = s.Texts(ctx, w.Batch)
			case w.Batch > 1:
				numbers, err = s.Batch(ctx, w.Batch)
			default:
				var id int64
				if id, err = s.Next(ctx); err == nil {
					t.Add(picked, id)
				}
			}
			for _, id := range numbers {
				t.Add(picked, id)
			}
			for _, text := range texts {
				id, err := ParseID(text)
				if err != nil {
					return err
				}
				t.Add(picked, id)
			}
			return err
		})}, nil
	}
}

func addRecords(ctx context.Context, s *client.Sequence, count int) (ids []string, err error) {
	records := make([]client.Record, count)
	data := json.RawMessage(RecordData)
	for i := range records {
		records[i] = client.Record{Key: string(AppendKey(nil)), Data: data}
	}
	records, err = s.AddRecords(ctx, records)
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids, err
}
