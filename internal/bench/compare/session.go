package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/raftid/raftid/internal/bench/report"
	"github.com/raftid/raftid/internal/localcluster"
)

// harness is what the groups of one run share.
type harness struct {
	options
	ctx  context.Context
	root string
}

// build returns the path of the release binary, or of one that serves profiles.
func (h *harness) build(profiled bool) (string, error) {
	dir, flags := filepath.Join(h.root, "release"), []string(nil)
	if profiled {
		dir, flags = filepath.Join(h.root, "profiled"), []string{"-tags", "profile"}
	}
	binary := filepath.Join(dir, "raftid")
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	return localcluster.Build(h.ctx, dir, flags...)
}

// session is one run of one group.
type session struct {
	*harness
	result   report.Group
	dir      string
	cleanups []func()
	clusters []*cluster
}

// abort ends a group as t.Fatal ends a test. Only the group's own goroutine
// may raise it.
type abort struct{ error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (h *harness) runGroup(g group) report.Group {
	s := &session{harness: h, result: report.Group{Name: g.name, Title: g.title}, dir: filepath.Join(h.root, g.name)}
	defer func() {
		if !h.keep {
			_ = os.RemoveAll(s.dir) // the whole root goes at the end
		}
	}()
	func() {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case abort:
				s.result.Error = cause.Error()
			default:
				panic(cause)
			}
		}()
		check(os.Mkdir(s.dir, 0o700))
		s.scope(func() { g.run(s) })
	}()
	return s.result
}

// scope runs body, and then stops the servers that it started.
func (s *session) scope(body func()) {
	cleanups, clusters := len(s.cleanups), len(s.clusters)
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups[cleanups:]) {
			cleanup()
		}
		s.cleanups, s.clusters = s.cleanups[:cleanups], s.clusters[:clusters]
	}()
	body()
}

func (s *session) cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// patient returns a context for a step that must not hang.
func (s *session) patient(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	s.cleanup(cancel)
	return ctx
}

func (s *session) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
		check(s.ctx.Err())
	}
}

// rounded returns a multiple of the length of a round.
func (s *session) rounded(multiple float64) time.Duration {
	return time.Duration(multiple * float64(s.duration))
}

// none is the target of a figure that is only reported.
var none report.Target

func (s *session) figure(name string, value float64, unit string, target report.Target) {
	s.add(report.Figure{Name: name, Value: value, Unit: unit, Target: target})
}

func (s *session) add(figure report.Figure) { s.result.Figures = append(s.result.Figures, figure) }

// timed returns the seconds that step takes.
func timed(step func()) float64 {
	began := time.Now()
	step()
	return time.Since(began).Seconds()
}

// counted puts a count into a name, as the tables write it.
func counted(format string, count int) string {
	return fmt.Sprintf(format, report.Number(float64(count)))
}
