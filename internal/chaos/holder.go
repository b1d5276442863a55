package chaos

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"

	"github.com/raftid/raftid/internal/chaos/history"
	"github.com/raftid/raftid/internal/localcluster"
)

// holder is an application process that mints snowflakes and draws cached
// numbers with the Go client. See application.go for its other side.
type holder struct {
	h         *harness
	namespace namespace
	process   *localcluster.Process
	// drained is closed when all that the process reported is in the history.
	drained chan struct{}
	// stopped is set when the run has no more use for it.
	stopped bool

	ids, snowflakes atomic.Int64
}

func (h *harness) addHolder(n namespace) *holder {
	h.t.Helper()
	n.define(h)
	cachedSequence.define(h)
	added := &holder{h: h, namespace: n}
	h.holders = append(h.holders, added)
	added.start()
	return added
}

// revive thaws the process, or starts one if it was killed.
func (o *holder) revive() {
	switch {
	case o.stopped:
	case o.process == nil:
		o.start()
	case o.process.Signal(syscall.SIGCONT) != nil:
		o.h.history.Report(history.Expected.Broken("an application ended by itself: %v", o.process.Wait()))
	}
}

func (o *holder) start() {
	self, err := os.Executable()
	o.h.must(err)
	settings, err := json.Marshal(application{Servers: o.h.cluster.URLs(), Namespace: o.namespace.name})
	o.h.must(err)
	reports, output, err := os.Pipe()
	o.h.must(err)
	defer output.Close()
	cmd := exec.Command(self)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), applicationVariable+"="+string(settings)), output, os.Stderr
	o.process, err = localcluster.StartProcess(cmd)
	o.h.must(err)
	o.drained = make(chan struct{})
	source := o.h.newSource()
	o.h.note("start an application as source %d", source)
	go o.record(source, reports, o.drained)
}

func (o *holder) record(source history.Source, reports io.ReadCloser, drained chan<- struct{}) {
	defer close(drained)
	defer reports.Close()
	h, n := o.h, o.namespace
	for decoder := json.NewDecoder(reports); ; {
		var r report
		if decoder.Decode(&r) != nil {
			return // the process was killed, perhaps in mid-line
		}
		switch {
		case r.Granted != nil:
			h.history.Windows(n.name).Granted(leaseOf(source, *r.Granted))
		case r.Releasing != nil:
			h.history.Report(h.history.Windows(n.name).Released(leaseOf(source, *r.Releasing), tickAt(r.LastUsed)))
		case r.Failure != "":
			h.history.Report(history.Expected.Broken("application %d: %s", source, r.Failure))
		case r.Snowflakes != nil:
			h.history.Stream(n.name, history.Unordered).Add(source, history.Untimed, r.Snowflakes...)
			h.history.Report(n.minted(h, source, r.Snowflakes))
			o.snowflakes.Add(int64(r.Count))
		default:
			// These span many ranges, and one from another node may be lower.
			for _, run := range r.Cached {
				cachedSequence.stream(h).Add(source, history.Untimed, run)
			}
		}
		o.ids.Add(int64(r.Count))
	}
}

// awaitSnowflakes waits until the process has minted again.
func (o *holder) awaitSnowflakes() {
	o.h.t.Helper()
	before := o.snowflakes.Load()
	o.h.awaitTrue("an application to mint", func() bool { return o.snowflakes.Load() > before })
}

func (o *holder) freeze() {
	o.h.note("freeze an application")
	o.h.must(o.process.Signal(syscall.SIGSTOP))
}

func (o *holder) kill() {
	if o.process != nil {
		o.h.note("kill an application")
		o.process.Kill()
		<-o.drained
		o.process = nil
	}
}
