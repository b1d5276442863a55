package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/raftid/raftid/internal/bench"
)

func rowOf(rates ...float64) Row {
	var rounds []bench.Result
	for _, rate := range rates {
		rounds = append(rounds, bench.Result{Rate: rate})
	}
	return NewRow(Case{System: "leader", Call: "ordered", Via: "HTTP", Connections: 50, Batch: 1}, rounds)
}

func TestARowTakesMediansAndKeepsEveryFault(t *testing.T) {
	row := NewRow(Case{}, []bench.Result{
		{Rate: 900, Latency: bench.Latency{P99: 2, Max: 5}},
		{Rate: 100, Latency: bench.Latency{P99: 9, Max: 70}, Duplicates: 1},
		{Rate: 200, Latency: bench.Latency{P99: 3, Max: 6}},
	})
	if row.Rate != 200 || row.P99 != 3 || row.Max != 70 || !strings.Contains(row.Problem, "duplicates") {
		t.Errorf("got %+v", row)
	}
	if got := rowOf(4, 1, 2, 100).Rate; got != 3 {
		t.Errorf("the median of an even number of rounds is %v", got)
	}
}

func TestATargetIsMetOnlyByASoundFigure(t *testing.T) {
	failed := NewRow(Case{}, []bench.Result{{Rate: 100, Failures: 1}})
	for _, test := range []struct {
		figure Figure
		missed bool
	}{
		{RateRatio("at the bound", rowOf(85), rowOf(100), AtLeast(0.85)), false},
		{RateRatio("below", rowOf(84.99), rowOf(100), AtLeast(0.85)), true},
		{RateRatio("we failed", failed, rowOf(1), AtLeast(2)), true},
		{RateRatio("the peer failed", rowOf(1000), failed, AtLeast(2)), true},
		{RateRatio("the peer did nothing", rowOf(1000), rowOf(0), AtLeast(2)), true},
		{Ratio("we did nothing", 0, 1, AtMost(1)), true},
		{Figure{Name: "none allowed", Value: 0, Target: AtMost(0)}, false},
		{Figure{Name: "one too many", Value: 1, Target: AtMost(0)}, true},
		{Figure{Name: "no target", Value: 1}, false},
	} {
		shown := strings.Contains(Group{Figures: []Figure{test.figure}}.Text(), "MISSED")
		if test.figure.Missed() != test.missed || shown != test.missed {
			t.Errorf("%+v: missed is %v, and shown as %v", test.figure, test.figure.Missed(), shown)
		}
	}
}

func TestALaterRunReplacesOnlyItsOwnGroups(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	kept := Group{Name: "redis", Rows: []Row{rowOf(1, 2)}, Figures: []Figure{{Name: "f", Target: AtMost(0)}}}
	fresh := Group{Name: "http", Setting: Setting{Commit: "new"}}
	if err := Save(first, Group{Name: "http", Rows: []Row{rowOf(3)}}, kept); err != nil {
		t.Fatal(err)
	}
	if err := Save(second, fresh); err != nil {
		t.Fatal(err)
	}
	got, err := Load(first, second)
	if diff := cmp.Diff([]Group{kept, fresh}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestANewerFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	if err := os.WriteFile(path, []byte(`{"version":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

func TestFillChangesOnlyWhatIsBetweenTheMarkers(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/benchmarks.md")
	if err != nil {
		t.Fatal(err)
	}
	peer := rowOf(2000)
	peer.Peer = true
	groups := []Group{{Name: "g", Rows: []Row{rowOf(1000)}, Figures: []Figure{
		RateRatio("a|b", rowOf(1000), peer, AtLeast(1)),
		RateRatio("lost", rowOf(500), peer, Target{}),
		RateRatio("won", rowOf(6000), peer, Target{}),
	}}}
	fill := func(page string, groups []Group) string {
		filled, err := Fill(page, groups, []string{"soak"})
		if err != nil {
			t.Fatal(err)
		}
		return filled
	}
	page := fill(string(manual), groups)
	for _, text := range []string{
		"0 of 1 targets are met. Not measured: soak.",
		`| g: a\|b | 0.5x | at least 1x | MISSED |`, "| g: lost | 0.25x |", "| won | 3x |",
		`a\|b |`, "lost |", "won |",
	} {
		if count := strings.Count(page, text); count != 1 {
			t.Errorf("%q stands %d times in\n%s", text, count, page)
		}
	}
	if diff := cmp.Diff(fill(string(manual), nil), fill(page, nil)); diff != "" {
		t.Errorf("an earlier filling left traces:\n%s", diff)
	}
	if _, err := Fill("no markers", groups, nil); err == nil {
		t.Error("a page without markers was accepted")
	}
}

func TestChartBarsAreInProportion(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	text := Chart([]Panel{{Title: "empty"}, {Title: "a <b> & c", Rows: []Row{rowOf(500), rowOf(1000)}}})
	if err := xml.Unmarshal([]byte(text), &svg); err != nil {
		t.Fatal(err)
	}
	if len(svg.Rects) != 3 || svg.Rects[1].Width != "215.0" || svg.Rects[2].Width != "430.0" || svg.Texts[0] != "a <b> & c" {
		t.Errorf("got %+v", svg)
	}
}

func TestNumbersKeepThreeDigits(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 0.04321: "0.0432", 0.85: "0.85", 12.345: "12.3", 999.9: "1,000", 4_096_000: "4,100,000", -1234: "-1,230"} {
		if got := Number(value); got != want {
			t.Errorf("%v is written %s, not %s", value, got, want)
		}
	}
}
