package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
)

// Kind is a kind of ID.
type Kind string

// The kinds. Formatted and scrambled sequences are ordered ones.
const (
	Ordered   Kind = "ordered"
	Cached    Kind = "cached"
	Gapless   Kind = "gapless"
	Formatted Kind = "formatted"
	Scrambled Kind = "scrambled"
	Snowflake Kind = "snowflake"
)

// Kinds lists every kind.
var Kinds = []Kind{Ordered, Cached, Gapless, Formatted, Scrambled, Snowflake}

// Namespace is where snowflakes are drawn. A namespace cannot be deleted, so
// all runs share one.
const Namespace = "raftid-bench"

// RecordData is the 100 bytes of JSON in every record.
const RecordData = `{"customer":"c-20417","currency":"EUR","total":"1249.00","lines":3,"memo":"net 30, order 7731-A/12"}`

const (
	// setupCalls is how many sequences are created at once, to share commits.
	setupCalls = 256
	// With this exponent, 1% of 10,000 sequences get about two thirds of the calls.
	zipfExponent = 1.1
)

// MaxBatch is the most IDs that one call can draw.
func (k Kind) MaxBatch() int {
	if k == Gapless {
		return api.MaxRecordsPerCall
	}
	return api.MaxCount
}

// HasRedis reports whether the Redis protocol serves the kind.
func (k Kind) HasRedis() bool { return k == Ordered || k == Cached || k == Snowflake }

// spec's formats end with the counter and never reset, so an ID's last digits
// identify it.
func (k Kind) spec() api.SequenceSpec {
	switch k {
	case Formatted:
		return api.SequenceSpec{Format: "ORD-{yyyy}{mm}{dd}-{seq:12}", Timezone: "UTC"}
	case Scrambled:
		return api.SequenceSpec{Format: "T-{seq:12}", Scramble: true}
	default:
		return api.SequenceSpec{Mode: api.Mode(k)}
	}
}

// Workload says what to draw.
type Workload struct {
	Kind Kind
	// Names are the sequences, or the namespace. Each call picks one at random.
	Names []string
	// Batch is the number of IDs in a call.
	Batch int
	// Skewed picks names by Zipf's law instead of evenly.
	Skewed bool
}

// NewWorkload returns a workload of single IDs, on sequences with random names
// that no user has.
func NewWorkload(kind Kind, sequences int) Workload {
	w := Workload{Kind: kind, Batch: 1}
	if kind == Snowflake {
		w.Names = []string{Namespace}
		return w
	}
	prefix := "raftid-bench-" + strings.ToLower(rand.Text()[:10]) + "-"
	for i := range sequences {
		w.Names = append(w.Names, prefix+strconv.Itoa(i))
	}
	return w
}

// InBatches returns the workload with another batch size.
func (w Workload) InBatches(size int) Workload {
	w.Batch = size
	return w
}

// Check refuses a workload that the cluster would.
func (w Workload) Check() error {
	if !slices.Contains(Kinds, w.Kind) {
		return fmt.Errorf("%q is not a kind of ID; choose one of %s", w.Kind, Kinds)
	}
	if w.Batch < 1 || w.Batch > w.Kind.MaxBatch() {
		return fmt.Errorf("a batch of %s IDs must be from 1 to %d, not %d", w.Kind, w.Kind.MaxBatch(), w.Batch)
	}
	return nil
}

// Create makes the workload's sequences or namespace.
func (w Workload) Create(ctx context.Context, c *client.Client) error {
	return w.eachName(ctx, func(ctx context.Context, name string) (err error) {
		if w.Kind == Snowflake {
			_, _, err = c.CreateNamespace(ctx, name, api.NamespaceSpec{})
		} else {
			_, _, err = c.Sequence(name).Create(ctx, w.Kind.spec())
		}
		return err
	})
}

// Delete removes those of the workload's sequences that exist.
func (w Workload) Delete(ctx context.Context, c *client.Client) error {
	if w.Kind == Snowflake {
		return nil
	}
	return w.eachName(ctx, func(ctx context.Context, name string) error {
		if err := c.Sequence(name).Delete(ctx, true); err != nil && api.AsError(err).Code != api.NotFound {
			return err
		}
		return nil
	})
}

func (w Workload) eachName(ctx context.Context, do func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(setupCalls)
	for _, name := range w.Names {
		group.Go(func() error { return do(ctx, name) })
	}
	return group.Wait()
}

// picker returns one caller's source of indexes into Names.
func (w Workload) picker() func() int {
	if !w.Skewed {
		return func() int { return mathrand.IntN(len(w.Names)) }
	}
	source := mathrand.New(mathrand.NewPCG(mathrand.Uint64(), mathrand.Uint64()))
	zipf := mathrand.NewZipf(source, zipfExponent, 1, uint64(len(w.Names)-1))
	return func() int { return int(zipf.Uint64()) }
}

// AppendKey appends a new record key. Keys are random, as UUIDs are: rising
// ones would flatter every index.
func AppendKey(dst []byte) []byte {
	return strconv.AppendUint(strconv.AppendUint(dst, mathrand.Uint64(), 32), uint64(mathrand.Uint32()), 32)
}

// AppendRecord appends a new record as JSON.
func AppendRecord(dst []byte) []byte {
	return append(AppendKey(append(dst, `{"key":"`...)), `","data":`+RecordData+`}`...)
}
