// Command compare is `make bench`: it measures raftid beside its peers, and
// holds each figure to its target. docs/benchmarks.md gives the method.
//
// It runs from the root of the repository, on Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/raftid/raftid/internal/bench/peer"
	"github.com/raftid/raftid/internal/bench/report"
)

type options struct {
	duration, roundTrip, soak, idle            time.Duration
	rounds, records, sequences, leases, stalls int
	cases                                      *regexp.Regexp
	out, profile                               string
	list, publish, strict, keep                bool
}

func parseFlags() (o options) {
	flag.DurationVar(&o.duration, "duration", time.Second, "the length of a round; each group takes a multiple or a share of it")
	flag.IntVar(&o.rounds, "rounds", 3, "how many times each case runs")
	flag.Func("cases", "run only the cases that match this `regexp`, such as 'ordered HTTP leader c50 b1$', and save nothing", func(text string) (err error) {
		o.cases, err = regexp.Compile(text)
		return err
	})
	flag.StringVar(&o.profile, "profile", "", "write CPU and heap profiles of each case to this `directory`, and save nothing")
	flag.StringVar(&o.out, "out", "bin/bench", "the `directory` for results, one file a group")
	flag.BoolVar(&o.list, "list", false, "list the groups")
	flag.BoolVar(&o.publish, "publish", false, "merge the results in -out into docs/benchmarks.json, and redraw the page and its chart")
	flag.BoolVar(&o.strict, "strict", false, "fail if a target is missed, and not only if a call fails")
	flag.BoolVar(&o.keep, "keep", false, "keep the servers' data and logs")
	flag.IntVar(&o.sequences, "sequences", 100_000, "the most sequences, in the groups sequences and redis-keys")
	flag.IntVar(&o.leases, "leases", 1000, "live leases, in the group leases")
	flag.IntVar(&o.stalls, "stalls", 10_000, "open or stalled connections, in the group stalls")
	flag.DurationVar(&o.roundTrip, "round-trip", 2*time.Millisecond, "the time added between nodes, in the group delay")
	flag.IntVar(&o.records, "records", 5_000_000, "stored records, in the group large")
	flag.DurationVar(&o.soak, "soak", 20*time.Minute, "the length of the group soak")
	flag.DurationVar(&o.idle, "idle", time.Hour, "the pause in the group burst")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: make bench ARGS='[FLAG...] [GROUP...]'\nEach GROUP is a name or a regexp. With none, all but the slow groups run.")
		flag.PrintDefaults()
	}
	flag.Parse()
	return o
}

func main() {
	log.SetFlags(0)
	if err := peer.ServeBare(); err != nil {
		log.Fatal(err)
	}
	if err := run(parseFlags(), flag.Args()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(o options, patterns []string) error {
	switch {
	case o.list:
		for _, g := range groups {
			note := ""
			if g.slow {
				note = " (slow; runs only when named)"
			}
			fmt.Printf("%-11s %s%s\n", g.name, g.title, note)
		}
		return nil
	case o.publish && len(patterns) > 0:
		return errors.New("-publish measures nothing; run the groups first")
	case o.publish:
		return publish(o.out, "docs")
	case min(o.duration, o.roundTrip, o.soak, o.idle) <= 0 || min(o.rounds, o.leases, o.stalls) < 1 || min(o.records, o.sequences) < 100:
		return errors.New("durations and counts must be positive, and -records and -sequences at least 100")
	}
	chosen, err := choose(patterns)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "raftid-bench")
	if err != nil {
		return err
	}
	if o.keep {
		log.Print("data and logs are in ", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	return (&harness{options: o, ctx: ctx, root: dir}).runAll(chosen)
}

// choose returns the groups whose whole name matches a pattern.
func choose(patterns []string) ([]group, error) {
	if len(patterns) == 0 {
		return slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return g.slow }), nil
	}
	named := make(map[string]bool)
	for _, pattern := range patterns {
		matcher, err := regexp.Compile("^(?:" + pattern + ")$")
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(groups, func(g group) bool { return matcher.MatchString(g.name) }) {
			return nil, fmt.Errorf("no group matches %q; -list names them, and flags go first", pattern)
		}
		for _, g := range groups {
			named[g.name] = named[g.name] || matcher.MatchString(g.name)
		}
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return !named[g.name] }), nil
}

func (h *harness) runAll(chosen []group) error {
	if err := os.MkdirAll(h.out, 0o755); err != nil {
		return err
	}
	if _, err := h.build(h.profile != ""); err != nil {
		return err
	}
	setting := describeSetting()
	var results []report.Group
	var failed []string
	for _, g := range chosen {
		fmt.Printf("== %s: %s\n", g.name, g.title)
		began := time.Now()
		result := h.runGroup(g)
		if h.ctx.Err() != nil {
			return errors.New("interrupted")
		}
		result.Setting = setting
		results = append(results, result)
		fmt.Printf("%s(%s took %.0f s)\n\n", result.Text(), g.name, time.Since(began).Seconds())
		if len(result.Problems()) > 0 || h.strict && slices.ContainsFunc(result.Figures, report.Figure.Missed) {
			failed = append(failed, g.name)
		}
		if h.cases == nil && h.profile == "" {
			if err := report.Save(filepath.Join(h.out, g.name+".json"), result); err != nil {
				return err
			}
		}
	}
	if len(results) > 1 {
		fmt.Print("== all targets\n", report.Summary(results))
	}
	if len(failed) > 0 {
		return fmt.Errorf("these groups failed: %s; -keep keeps the servers' logs", strings.Join(failed, ", "))
	}
	return nil
}
