package floors_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/floors"
	"github.com/raftid/raftid/internal/node/nodetest"
)

// target is a cluster to import into.
type target struct {
	*client.Client
	t     *testing.T
	nodes *nodetest.Cluster
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startTarget(t *testing.T) *target {
	nodes := nodetest.Start(t, 1)
	c, err := client.New(client.Config{Servers: nodes.URLs(), Timeout: 30 * time.Second})
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return &target{c, t, nodes}
}

func (c *target) create(name, spec string) *client.Sequence {
	var parsed client.SequenceSpec
	check(c.t, json.Unmarshal([]byte(spec), &parsed))
	_, _, err := c.Sequence(name).Create(c.t.Context(), parsed)
	check(c.t, err)
	return c.Sequence(name)
}

func (c *target) apply(text string, options floors.Options) ([]client.Change, error) {
	in, err := floors.Read(strings.NewReader(text), "")
	check(c.t, err)
	return in.Apply(c.t.Context(), c, options)
}

func (c *target) wantActions(text string, options floors.Options, want ...client.Action) {
	c.t.Helper()
	changes, err := c.apply(text, options)
	check(c.t, err)
	var got []client.Action
	for _, change := range changes {
		got = append(got, change.Action)
	}
	if !cmp.Equal(got, want) {
		c.t.Errorf("the import did %v, want %v", got, want)
	}
}

func (c *target) wantNext(name string, want ...string) {
	c.t.Helper()
	if got, err := c.Sequence(name).Texts(c.t.Context(), len(want)); err != nil || !cmp.Equal(got, want) {
		c.t.Errorf("%s issued %q, %v; want %q", name, got, err, want)
	}
}

func (c *target) export() string {
	var export bytes.Buffer
	_, err := floors.Write(&export, c.Export(c.t.Context()))
	check(c.t, err)
	return export.String()
}

func TestSequencesContinueWhereLeafAndTinyidStopped(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	for _, file := range []string{"testdata/leaf-box.txt", "testdata/tinyid.csv"} {
		table, err := os.ReadFile(file)
		check(t, err)
		c.wantActions(string(table), floors.Options{}, client.Created, client.Created, client.Created)
		c.wantActions(string(table), floors.Options{}, client.Unchanged, client.Unchanged, client.Unchanged)
	}
	c.wantNext("orders", "2001", "2002")
	c.wantNext("Refunds", "1")
	c.wantNext("pay.eu", "2193741234567891235")
	c.wantNext("users", "100002", "100003")
	c.wantNext("odd", "200003", "200005")
	c.wantNext("tens", "5010", "5020")
}

func TestImportOnlyRaisesAndHeadroomDoesNotPileUp(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.create("ahead", `{"start":9000}`)
	c.create("behind", `{"mode":"cached","increment":2}`)
	c.wantNext("behind", "1")
	const table = "name,mark\nahead,5000\nbehind,500000\nnew,5000\n"

	before := c.export()
	c.wantActions(table, floors.Options{Headroom: 100, DryRun: true}, client.Unchanged, client.Raised, client.Created)
	if strings.Count(before, "\n") != 2 || strings.Count(c.export(), "\n") != 2 {
		t.Errorf("a dry run left %s", c.export())
	}
	c.wantActions(table, floors.Options{Headroom: 100}, client.Unchanged, client.Raised, client.Created)
	c.wantActions(table, floors.Options{Headroom: 100}, client.Unchanged, client.Unchanged, client.Unchanged)
	c.wantNext("ahead", "9000")
	c.wantNext("behind", "500201")
	c.wantNext("new", "5101")
}

func TestHeadroomThatWouldUseASequenceUpIsRefused(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.create("ticket", `{"format":"T-{seq:3}"}`)
	const table = "name,mark\nwide,5000\nticket,900\n"
	before := c.export()
	_, err := c.apply(table, floors.Options{Headroom: 99})
	if err == nil || !strings.Contains(err.Error(), `use up sequence "ticket", which has 99 numbers left`) || c.export() != before {
		t.Fatalf("got %v, and %s", err, c.export())
	}
	c.wantActions(table, floors.Options{Headroom: 98}, client.Created, client.Raised)
	c.wantNext("ticket", "T-999")
}

func TestARefusalInTheLastRowChangesNothing(t *testing.T) {
	t.Parallel()
	c := startTarget(t)
	c.create("invoice", `{"mode":"gapless"}`)
	before := c.export()
	table := []byte("biz_tag,max_id\n")
	for i := range 2500 {
		table = fmt.Appendf(table, "tag%d,7\n", i)
	}
	_, err := c.apply(string(table)+"invoice,7\n", floors.Options{})
	if !errors.Is(err, client.ErrConflict) || !strings.Contains(err.Error(), "nothing was imported: line 2502: ") {
		t.Errorf("got %v", err)
	}
	if after := c.export(); after != before {
		t.Errorf("the cluster now has %d sequences", strings.Count(after, "\n"))
	}
	_, err = c.apply(string(table), floors.Options{})
	check(t, err)
	if count := strings.Count(c.export(), "\n"); count != 2501 {
		t.Errorf("without that row, the cluster has %d sequences", count)
	}
}

func TestAnExportCarriesSequencesToAnotherCluster(t *testing.T) {
	t.Parallel()
	from, to := startTarget(t), startTarget(t)
	from.create("unused", `{"start":0}`)
	from.create("orders", `{"start":3,"increment":10,"format":"O-{seq:5}"}`)
	from.wantNext("orders", "O-00003", "O-00013")
	from.create("yearly", `{"start":70,"format":"{yyyy}-{seq}","reset":"yearly","timezone":"Asia/Tokyo"}`)
	_, err := from.create("invoice", `{"mode":"gapless","start":4813}`).AddRecord(t.Context(), "a", nil)
	check(t, err)
	check(t, from.create("gone", `{"start":50}`).Delete(t.Context(), false))

	export := from.export()
	_, err = to.apply(export, floors.Options{})
	check(t, err)
	if diff := cmp.Diff(export, to.export()); diff != "" {
		t.Errorf("the exports differ (-from +to):\n%s", diff)
	}
	to.wantNext("unused", "0")
	if next, err := to.Sequence("orders").NextText(t.Context()); err != nil || next <= "O-00013" || !strings.HasSuffix(next, "3") {
		t.Errorf("orders continue with %q, %v", next, err)
	}
	if record, err := to.Sequence("invoice").AddRecord(t.Context(), "b", nil); err != nil || record.ID != "4814" {
		t.Errorf("invoices continue with %q, %v", record.ID, err)
	}
	if _, err := to.Sequence("gone").Next(t.Context()); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("a deleted sequence answers %v", err)
	}

	// Under another key, higher counter values would map to IDs that are taken.
	from.create("secret", `{"format":"{seq:6}","scramble":true}`)
	if _, err := to.apply(from.export(), floors.Options{}); !errors.Is(err, client.ErrConflict) || !strings.Contains(err.Error(), "key") {
		t.Errorf("a scrambled sequence gives %v", err)
	}
	_, err = from.apply(from.export(), floors.Options{})
	check(t, err)
}
