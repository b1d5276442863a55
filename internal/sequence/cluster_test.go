package sequence_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

// site is a cluster whose wall clocks a test can set.
type site struct {
	*nodetest.Cluster
	t      *testing.T
	client *client.Client
	// ahead is how far the site's time is from the real one.
	ahead atomic.Int64
	// skews has, by node name, the time.Duration by which a clock is wrong.
	skews sync.Map
}

func startSite(t *testing.T, nodes int, now string) *site {
	s := &site{t: t}
	s.setClocks(now)
	s.Cluster = nodetest.Start(t, nodes, func(config *node.Config) {
		config.Seams.Wall = func() time.Time {
			skew, _ := s.skews.LoadOrStore(config.Name, time.Duration(0))
			return s.now().Add(skew.(time.Duration))
		}
	})
	s.client = s.connect(s.URLs()...)
	return s
}

func (s *site) connect(urls ...string) *client.Client {
	c, err := client.New(client.Config{Servers: urls, Timeout: 30 * time.Second})
	s.check(err)
	s.t.Cleanup(func() { s.check(c.Close()) })
	return c
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())).Round(0) }

func (s *site) setClocks(now string) {
	at, err := time.Parse(time.RFC3339, now)
	s.check(err)
	s.ahead.Store(int64(time.Until(at)))
}

// travel sets the clocks and waits until every running node has agreed to the new time.
func (s *site) travel(now string) {
	s.setClocks(now)
	for _, n := range s.Running() {
		nodetest.Eventually(s.t, func() error {
			status, err := n.Status()
			if err == nil && s.now().Sub(status.Time).Abs() > 5*time.Second {
				err = fmt.Errorf("%s takes the time to be %s", n.Name, status.Time)
			}
			return err
		})
	}
}

func (s *site) create(name, spec string) *client.Sequence {
	var parsed client.SequenceSpec
	s.check(json.Unmarshal([]byte(spec), &parsed))
	sequence := s.client.Sequence(name)
	_, _, err := sequence.Create(s.t.Context(), parsed)
	s.check(err)
	return sequence
}

func (s *site) texts(sequence *client.Sequence, count int) []string {
	s.t.Helper()
	ids, err := sequence.Texts(s.t.Context(), count)
	s.check(err)
	return ids
}

func TestTwoSitesNeverOverlap(t *testing.T) {
	t.Parallel()
	const daily = `"format":"{yy}{mm}{dd}-{seq:3}","reset":"daily","timezone":"UTC"`
	kinds := map[string]string{
		"plain":     `"max":999`,
		"cached":    `"max":999,"mode":"cached"`,
		"daily":     daily,
		"scrambled": daily + `,"scramble":true`,
	}
	issued := map[string]int{}
	for number, start := range []int{101, 2} {
		s := startSite(t, 1, "2031-05-06T12:00:00Z")
		draw := func(name string, count int) {
			for _, id := range s.texts(s.client.Sequence(name), count) {
				if other, taken := issued[name+" "+id]; taken {
					t.Fatalf("%s: site %d issued %s, as site %d had", name, number, id, other)
				}
				issued[name+" "+id] = number
			}
		}
		for name, spec := range kinds {
			sequence := s.create(name, fmt.Sprintf(`{"start":%d,"increment":2,%s}`, start, spec))
			draw(name, 100)
			// Both sites pass the same number, which lies in one's stripe only.
			_, err := sequence.Advance(t.Context(), 600)
			s.check(err)
			draw(name, 100)
		}
		s.travel("2031-05-07T12:00:00Z")
		for _, name := range []string{"daily", "scrambled"} {
			draw(name, 500-number)
			if _, err := s.client.Sequence(name).NextText(t.Context()); !errors.Is(err, client.ErrExhausted) {
				t.Errorf("%s: past the width, site %d answers %v", name, number, err)
			}
		}
	}
	for i := 1; i <= 999; i++ {
		if number, ok := issued[fmt.Sprintf("daily 310507-%03d", i)]; !ok || number != 1-i%2 {
			t.Fatalf("on the second day, number %d came from site %d (issued: %t)", i, number, ok)
		}
	}
}

func TestMidnightSurvivesWrongClocksAndAFailover(t *testing.T) {
	t.Parallel()
	// In Havana this day has no 00:00: the clocks go from 23:59:59 to 01:00.
	const spec = `"format":"{yyyy}{mm}{dd}-{seq:6}","reset":"daily","timezone":"America/Havana"}`
	const before, after = "20240309-", "20240310-"
	s := startSite(t, 3, "2024-03-09T20:00:00-05:00")
	s.create("ordered", `{`+spec)
	s.create("cached", `{"mode":"cached",`+spec)

	// The leader's own clock is past midnight already, and a follower's is a little slow.
	leader := s.Leader()
	s.skews.Store(leader.Name, 6*time.Hour)
	s.skews.Store(s.Follower().Name, -700*time.Millisecond)
	s.travel("2024-03-09T23:00:00-05:00")

	var inOrder, unique []string
	clients := map[*nodetest.Node]*client.Client{}
	for _, n := range s.Nodes {
		clients[n] = s.connect(n.URL)
	}
	drawEverywhere := func() (ids []string) {
		for _, n := range s.Running() {
			one, other := s.texts(clients[n].Sequence("ordered"), 2), s.texts(clients[n].Sequence("cached"), 2)
			inOrder, unique, ids = append(inOrder, one...), append(unique, other...), slices.Concat(ids, one, other)
		}
		return ids
	}
	dated := func(prefix string, ids []string) error {
		if slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) }) {
			return fmt.Errorf("%q are not all of %s", ids, prefix)
		}
		return nil
	}
	s.check(dated(before, drawEverywhere()))

	s.travel("2024-03-09T23:59:59-05:00")
	drawEverywhere()
	leader.Stop()
	nodetest.Eventually(t, func() error { return dated(after, drawEverywhere()) })

	// Even when every clock goes back over midnight, an ordered period does not.
	s.travel("2024-03-09T23:00:00-05:00")
	drawEverywhere()

	if !slices.IsSorted(inOrder) || !slices.Contains(inOrder, after+"000001") {
		t.Errorf("ordered IDs must rise, and begin the day at 1: %q", inOrder)
	}
	for _, ids := range [][]string{inOrder, unique} {
		if sorted := slices.Sorted(slices.Values(ids)); len(slices.Compact(sorted)) != len(ids) {
			t.Errorf("an ID was issued twice: %q", ids)
		}
	}
}

func TestInvoicesContinueFrom4813AndStartAt1NextYear(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, "2031-12-31T22:00:00+01:00")
	invoices := s.create("invoice", `{"mode":"gapless","start":4813,"format":"INV/{yyyy}/{seq:4}","reset":"yearly","timezone":"Europe/Berlin"}`)
	add := func(key, want string) {
		t.Helper()
		if record, err := invoices.AddRecord(t.Context(), key, json.RawMessage(`{"total":1}`)); err != nil || record.ID != want {
			t.Fatalf("%s got %q, %v; want %s", key, record.ID, err, want)
		}
	}
	add("a", "INV/2031/4813")
	add("b", "INV/2031/4814")

	// It is still 2031 in UTC.
	s.travel("2032-01-01T00:01:00+01:00")
	s.Leader().Stop()
	add("c", "INV/2032/0001")
	add("a", "INV/2031/4813")
	add("d", "INV/2032/0002")

	if record, err := invoices.Record(t.Context(), "INV/2031/4814"); err != nil || record.Key != "b" {
		t.Errorf("last year's invoice is %+v, %v", record, err)
	}
	if _, err := invoices.Record(t.Context(), "INV/2031/0001"); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("a number below the start gives %v", err)
	}
}

func TestScrambleKeepsItsKeyThroughAFailover(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, "2031-05-06T12:00:00Z")
	tickets := s.create("tickets", `{"format":"T{seq:3}","scramble":true,"start":0}`)
	ids := s.texts(tickets, 500)
	s.Leader().Stop()
	// With another key, about half of these would be repeats.
	ids = append(ids, s.texts(tickets, 300)...)
	if slices.Sort(ids); len(slices.Compact(ids)) != 800 {
		t.Error("an ID was issued twice")
	}
}
