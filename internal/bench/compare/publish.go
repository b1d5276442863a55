package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/raftid/raftid/internal/bench/peer"
	"github.com/raftid/raftid/internal/bench/report"
)

// showProgress keeps one line of a terminal up to date.
func showProgress(text string) {
	if isatty.IsTerminal(os.Stderr.Fd()) {
		fmt.Fprintf(os.Stderr, "\r%s\x1b[K", text)
	}
}

// describeSetting leaves out what it cannot find.
func describeSetting() report.Setting {
	var flags []string
	flag.Visit(func(f *flag.Flag) {
		if !slices.Contains([]string{"out", "keep", "strict"}, f.Name) && f.Value.String() != f.DefValue {
			flags = append(flags, "-"+f.Name+" "+f.Value.String())
		}
	})
	commit, _ := exec.Command("git", "describe", "--always", "--dirty").Output()
	processors, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(processors), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	machine := []string{fmt.Sprintf("%d cores %s", runtime.NumCPU(), model), runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
	return report.Setting{
		Date:    time.Now().UTC().Format(time.DateOnly),
		Commit:  strings.TrimSpace(string(commit)),
		Machine: strings.Join(append(machine, peer.Versions()...), ", "),
		Flags:   strings.Join(flags, " "),
	}
}

// publish lays the results in out over those that docs has, and renders them.
func publish(out, docs string) error {
	base := filepath.Join(docs, "benchmarks")
	published, _ := filepath.Glob(base + ".json")
	fresh, err := filepath.Glob(filepath.Join(out, "*.json"))
	if err != nil {
		return err
	}
	if len(published)+len(fresh) == 0 {
		return fmt.Errorf("there are no results in %s; run make bench first", out)
	}
	saved, err := report.Load(append(published, fresh...)...)
	if err != nil {
		return err
	}
	var results []report.Group
	var unmeasured []string
	for _, g := range groups {
		if at := slices.IndexFunc(saved, func(result report.Group) bool { return result.Name == g.name }); at >= 0 {
			results = append(results, saved[at])
		} else {
			unmeasured = append(unmeasured, g.name)
		}
	}

	text, err := os.ReadFile(base + ".md")
	if err != nil {
		return err
	}
	page, err := report.Fill(string(text), results, unmeasured)
	if err != nil {
		return err
	}
	fmt.Print(report.Summary(results))
	return errors.Join(
		os.WriteFile(base+".md", []byte(page), 0o644),
		os.WriteFile(base+".svg", []byte(report.Chart(panels(results))), 0o644),
		report.Save(base+".json", results...))
}

// panels picks the rows of the chart, which shows raftid at its defaults.
func panels(results []report.Group) []report.Panel {
	panel := func(title, group string, connections, batch int) report.Panel {
		p := report.Panel{Title: title}
		for _, result := range results {
			for _, row := range result.Rows {
				if result.Name == group && row.Connections == connections && row.Batch == batch && row.System != oneThreadLeader {
					p.Rows = append(p.Rows, row)
				}
			}
		}
		return p
	}
	return []report.Panel{
		panel("IDs a second: one a call, 50 connections", "peers", usual, 1),
		panel("IDs a second: INCR at pipeline 128, 50 connections", "redis", usual, 128),
		panel("Gapless records a second: one a call, 50 connections", "records", usual, 1),
		panel("Gapless records a second: 100 a call, 50 connections", "records", usual, 100),
	}
}
