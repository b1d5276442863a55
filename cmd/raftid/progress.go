package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// progress reports on a long job: in place on a terminal, and otherwise in a
// line now and then. A short job shows nothing.
type progress struct {
	w        io.Writer
	terminal bool
	interval time.Duration
	shownAt  time.Time
	shown    bool
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w, terminal: isTerminal(w), interval: 2 * time.Second, shownAt: time.Now()}
	if p.terminal {
		p.interval = 100 * time.Millisecond
	}
	return p
}

// update may be called as often as there is news.
func (p *progress) update(format string, args ...any) {
	if time.Since(p.shownAt) < p.interval {
		return
	}
	p.shownAt, p.shown = time.Now(), true
	if text := printable(fmt.Sprintf(format, args...)); p.terminal {
		_, _ = fmt.Fprintf(p.w, "\r%s\x1b[K", text)
	} else {
		_, _ = fmt.Fprintln(p.w, text)
	}
}

// clear makes way for the result.
func (p *progress) clear() {
	if p.terminal && p.shown {
		_, _ = fmt.Fprint(p.w, "\r\x1b[K")
	}
}

// meter is a Writer that shows how much has been written to it.
type meter struct {
	*progress
	verb string
	// total is not positive if it is unknown.
	done, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.total > 0 {
		m.update("%s %s of %s (%d%%)", m.verb, sizeText(m.done), sizeText(m.total), 100*m.done/m.total)
	} else {
		m.update("%s %s", m.verb, sizeText(m.done))
	}
	return len(p), nil
}

func sizeText(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
