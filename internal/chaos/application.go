package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/snowflake"
)

const (
	// applicationVariable makes the test binary an application, and holds its settings.
	applicationVariable = "CHAOS_APPLICATION"
	applicationBatch    = 1000
	applicationPause    = 20 * time.Millisecond
)

// report is one line of an application's output.
type report struct {
	Granted    *api.Lease    `json:",omitempty"`
	Releasing  *api.Lease    `json:",omitempty"`
	LastUsed   time.Time     `json:",omitzero"`
	Snowflakes []history.Run `json:",omitempty"`
	Cached     []history.Run `json:",omitempty"`
	Count      int           `json:",omitempty"`
	Failure    string        `json:",omitempty"`
}

// application is the inside of a holder. It is its generator's Leaser, so that
// each change to a window is reported before it can matter.
type application struct {
	Servers   []string
	Namespace string

	client *client.Client
	leases *sync.Map // by token
}

// runApplication draws IDs until the process is killed.
func runApplication(settings string) error {
	a := application{leases: new(sync.Map)}
	err := json.Unmarshal([]byte(settings), &a)
	if err != nil {
		return err
	}
	if a.client, err = client.New(client.Config{Servers: a.Servers, Token: adminToken}); err != nil {
		return err
	}
	cached := a.client.Sequence(cachedSequence.name)
	generator := snowflake.NewGenerator(snowflake.Config{Layout: snowflake.Default(), Leaser: a, Request: api.LeaseRequest{Module: "chaos"}})
	go repeat(cached.Next, func(runs []history.Run) report { return report{Cached: runs} })
	repeat(generator.Next, func(runs []history.Run) report { return report{Snowflakes: runs} })
	return nil
}

func repeat(next func(context.Context) (int64, error), describe func([]history.Run) report) {
	for ids := make([]int64, 0, applicationBatch); ; ids = ids[:0] {
		for range batchSize(applicationBatch) {
			id, err := next(context.Background())
			if err != nil {
				if !excused(err) && !errors.Is(err, api.Exhausted) {
					emit(report{Failure: err.Error()})
				}
				break
			}
			ids = append(ids, id)
		}
		if len(ids) > 0 {
			r := describe(history.Runs(ids))
			r.Count = len(ids)
			emit(r)
		}
		time.Sleep(rand.N(applicationPause))
	}
}

// emit needs no lock: a line is one Write, and os.File does not interleave those.
func emit(r report) {
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		log.Fatal(err)
	}
}

func (a application) Acquire(ctx context.Context, request api.LeaseRequest) (api.Lease, error) {
	lease, err := a.client.Acquire(ctx, a.Namespace, request)
	if err == nil {
		a.leases.Store(lease.Token, &lease)
		emit(report{Granted: &lease})
	}
	return lease, err
}

func (a application) Renew(ctx context.Context, worker int64, request api.RenewRequest) (api.Lease, error) {
	lease, err := a.client.Renew(ctx, a.Namespace, worker, request)
	if err == nil {
		emit(report{Granted: &lease})
	}
	return lease, err
}

func (a application) Release(ctx context.Context, worker int64, request api.ReleaseRequest) error {
	stored, _ := a.leases.LoadAndDelete(request.Token)
	if lease, ok := stored.(*api.Lease); ok && !request.LastUsed.IsZero() {
		emit(report{Releasing: lease, LastUsed: request.LastUsed})
	}
	return a.client.Release(ctx, a.Namespace, worker, request)
}
