// Package report holds the results of `make bench`, and renders them for the
// terminal and for the manual.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/bench"
)

// Group is the results of one group of benchmarks, all from the same run.
type Group struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Setting
	Rows    []Row    `json:"rows,omitempty"`
	Figures []Figure `json:"figures,omitempty"`
	// Error says why the group stopped early.
	Error string `json:"error,omitempty"`
}

// Setting is what it takes to repeat a group.
type Setting struct {
	Date    string `json:"date"`
	Commit  string `json:"commit"`
	Machine string `json:"machine"`
	// Flags are those that differed from their defaults.
	Flags string `json:"flags,omitempty"`
}

// Case is one way to load one system.
type Case struct {
	// System is raftid's node, such as "leader", or a peer.
	System      string `json:"system"`
	Call        string `json:"call"`
	Via         string `json:"via"`
	Connections int    `json:"connections"`
	Batch       int    `json:"batch"`
	Peer        bool   `json:"peer,omitempty"`
}

func (c Case) String() string {
	return fmt.Sprintf("%s %s %s c%d b%d", c.Call, c.Via, c.System, c.Connections, c.Batch)
}

// Row is a case's rounds in brief: the median of each measure, and the sum of
// what went wrong.
type Row struct {
	Case
	Rate float64 `json:"rate"`
	// Rates has the rate of each round, to show the noise.
	Rates []float64 `json:"rates"`
	bench.Latency
	// Problem tells of failed calls or duplicates in any round.
	Problem string `json:"problem,omitempty"`
}

// NewRow sums up one or more rounds.
func NewRow(c Case, rounds []bench.Result) Row {
	row := Row{Case: c}
	var total bench.Result
	var p50, p99, p999 []time.Duration
	for _, round := range rounds {
		row.Rates = append(row.Rates, round.Rate)
		p50, p99, p999 = append(p50, round.P50), append(p99, round.P99), append(p999, round.P999)
		row.Max = max(row.Max, round.Max)
		total.AddFaults(round)
	}
	row.Rate, row.P50, row.P99, row.P999 = Median(row.Rates), Median(p50), Median(p99), Median(p999)
	if err := total.Err(); err != nil {
		row.Problem = err.Error()
	}
	return row
}

// Median returns the middle value, or 0 if there is none.
func Median[T ~int64 | ~float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Figure is a measurement or a ratio, with its target if it has one.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// Unit is "x" for a ratio.
	Unit   string `json:"unit,omitempty"`
	Target Target `json:"target,omitzero"`
	// PeerWins marks a ratio that is in a peer's favour.
	PeerWins bool `json:"peer_wins,omitempty"`
	// Problem says why the value cannot be trusted.
	Problem string `json:"problem,omitempty"`
}

// Target is a bound on a figure. The zero Target is none.
type Target struct {
	Relation string  `json:"relation"`
	Bound    float64 `json:"bound"`
}

const atLeast, atMost = "at least", "at most"

// AtLeast returns a lower bound.
func AtLeast(bound float64) Target { return Target{atLeast, bound} }

// AtMost returns an upper bound.
func AtMost(bound float64) Target { return Target{atMost, bound} }

// Ratio compares two measurements. One with nothing to divide by is void.
func Ratio(name string, value, base float64, target Target) Figure {
	figure := Figure{Name: name, Unit: "x", Target: target}
	if base > 0 && value > 0 {
		figure.Value = value / base
	} else {
		figure.Problem = "one side measured nothing"
	}
	return figure
}

// RateRatio compares the rates of two rows. A problem on either side voids it.
func RateRatio(name string, row, base Row, target Target) Figure {
	figure := Ratio(name, row.Rate, base.Rate, target)
	figure.Problem = cmp.Or(row.Problem, base.Problem, figure.Problem)
	figure.PeerWins = base.Peer && !row.Peer && figure.Problem == "" && row.Rate < base.Rate
	return figure
}

// Missed reports whether the figure has a target and does not reach it.
func (f Figure) Missed() bool {
	switch f.Target.Relation {
	case atLeast:
		return f.Problem != "" || f.Value < f.Target.Bound
	case atMost:
		return f.Problem != "" || f.Value > f.Target.Bound
	}
	return false
}

// Problems lists what went wrong in the group. A missed target is not among them.
func (g Group) Problems() (problems []string) {
	for _, row := range g.Rows {
		if row.Problem != "" {
			problems = append(problems, fmt.Sprintf("%s: %s", row.Case, row.Problem))
		}
	}
	for _, figure := range g.Figures {
		if figure.Problem != "" {
			problems = append(problems, figure.Name+": "+figure.Problem)
		}
	}
	if g.Error != "" {
		problems = append(problems, "stopped early: "+g.Error)
	}
	return problems
}
