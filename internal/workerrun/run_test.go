package workerrun

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/snowflake"
)

// The test binary is also the supervisor and the guard, so that tests can
// signal and kill real processes.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "guard":
		fmt.Println(Guard())
		os.Exit(1)
	case len(os.Args) > 3 && os.Args[1] == "supervise":
		os.Exit(supervise(os.Args[2], os.Args[3:]))
	}
	// The tests wait for leases to run out, and use next to no processor.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// shortTTL leaves a loaded machine most of a second for the closest step.
const shortTTL = 6 * time.Second

// cluster is a Leaser that prints what it is asked.
type cluster struct {
	ttl, notBefore time.Duration
	renewal        func(context.Context) error
}

func (c cluster) grant() api.Lease {
	now := api.Time(time.Now().UnixMilli())
	return api.Lease{Worker: 347, Token: "secret", Now: now, NotBefore: now.Add(c.notBefore), NotAfter: now.Add(c.ttl)}
}

func (c cluster) Acquire(context.Context, api.LeaseRequest) (api.Lease, error) {
	lease := c.grant()
	fmt.Println("acquired", lease.NotBefore.UnixMilli(), lease.NotAfter.UnixMilli())
	return lease, nil
}

func (c cluster) Renew(ctx context.Context, _ int64, _ api.RenewRequest) (api.Lease, error) {
	if err := c.renewal(ctx); err != nil {
		return api.Lease{}, err
	}
	fmt.Println("renewed")
	return c.grant(), nil
}

func (c cluster) Release(_ context.Context, _ int64, request api.ReleaseRequest) error {
	fmt.Println("released early:", !request.LastUsed.IsZero())
	return nil
}

func supervise(scenario string, command []string) int {
	c := cluster{ttl: time.Hour, renewal: func(context.Context) error { return nil }}
	var skew time.Duration
	wall := func() time.Time { return time.Now().Round(0).Add(skew) }
	down := api.Errorf(api.Unavailable, "no leader")
	switch scenario {
	case "short":
		c.ttl = shortTTL
	case "flaky":
		var calls atomic.Int64
		c.ttl, c.renewal = shortTTL, func(context.Context) error {
			if calls.Add(1) == 1 {
				return down
			}
			return nil
		}
	case "down":
		c.ttl, c.renewal = shortTTL, func(context.Context) error { return down }
	case "silent":
		c.ttl, c.renewal = shortTTL, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	case "lost":
		c.ttl, c.renewal = shortTTL, func(context.Context) error { return api.Errorf(api.LeaseLost, "the lease is lost") }
	case "held back":
		c.notBefore = time.Second
	case "behind":
		skew = -time.Hour
	case "ahead":
		skew = time.Hour
	case "stepped":
		// The program sets the clock, by writing the skew to a file.
		wall = func() time.Time {
			text, _ := os.ReadFile("skew")
			skew, _ := time.ParseDuration(string(text))
			return time.Now().Round(0).Add(skew)
		}
	}
	layout, _ := snowflake.Preset("twitter")
	self, _ := os.Executable()
	status, err := Run(context.Background(), Config{
		Command: command, Guard: []string{self, "guard"}, Layout: layout, Leaser: c, Grace: time.Minute, Wall: wall,
		Warn: func(err error) { fmt.Println("warning:", err) },
	})
	if err != nil {
		fmt.Println("error:", err)
		return 1
	}
	return status
}

// supervisor is a process that calls Run.
type supervisor struct {
	*exec.Cmd
	t      *testing.T
	input  io.Writer
	output *bufio.Reader
	seen   strings.Builder
}

// idle keeps a script running, with a process of its own that holds the output open.
const idle = `sleep 300 & echo ready; while :; do wait; done`

func runScript(t *testing.T, scenario, script string) *supervisor {
	return runCommand(t, scenario, "sh", "-c", script)
}

func runCommand(t *testing.T, scenario string, command ...string) *supervisor {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	s := &supervisor{t: t, Cmd: exec.Command(self, append([]string{"supervise", scenario}, command...)...)}
	output, writer, err := os.Pipe()
	check(t, err)
	s.Dir, s.Stdout, s.Stderr, s.output = t.TempDir(), writer, writer, bufio.NewReader(output)
	s.input, err = s.StdinPipe()
	check(t, err)
	check(t, s.Start())
	check(t, writer.Close())
	check(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() {
		_, _, _ = s.Process.Kill(), s.Wait(), output.Close()
	})
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await reads up to a line with the given beginning, and returns its rest.
func (s *supervisor) await(prefix string) string {
	s.t.Helper()
	for {
		line, err := s.output.ReadString('\n')
		if s.seen.WriteString(line); err != nil {
			s.t.Fatalf("no %q (%v) in:\n%s", prefix, err, &s.seen)
		}
		if rest, found := strings.CutPrefix(line, prefix); found {
			return rest
		}
	}
}

func (s *supervisor) awaitWindow() (notBefore, notAfter time.Time) {
	var first, last int64
	_, err := fmt.Sscan(s.await("acquired"), &first, &last)
	check(s.t, err)
	return time.UnixMilli(first), time.UnixMilli(last)
}

// ends waits until the output is closed, which proves that the program and all
// that it started are gone, and then checks the exit status and what was said.
func (s *supervisor) ends(status int, says ...string) {
	s.t.Helper()
	if _, err := s.output.WriteTo(&s.seen); err != nil {
		s.t.Fatalf("something is still running (%v) after:\n%s", err, &s.seen)
	}
	if _ = s.Wait(); s.ProcessState.ExitCode() != status {
		s.t.Errorf("%v, want %d, after:\n%s", s.ProcessState, status, &s.seen)
	}
	for _, text := range says {
		if !strings.Contains(s.seen.String(), text) {
			s.t.Errorf("no %q in:\n%s", text, &s.seen)
		}
	}
}

func TestProgramGetsItsIDsAndInputAndSetsTheStatus(t *testing.T) {
	s := runScript(t, "calm", `read word; echo "$word $RAFTID_DATACENTER_ID/$RAFTID_WORKER_ID"; exit 7`)
	fmt.Fprintln(s.input, "hello")
	s.ends(7, "hello 10/27", "released early: false")
}

func TestSignalsArePassedOn(t *testing.T) {
	s := runScript(t, "calm", `trap 'echo reload' USR1; trap 'echo interrupt' INT; trap 'exit 3' TERM; `+idle)
	s.await("ready")
	check(t, s.Process.Signal(syscall.SIGUSR1))
	s.await("reload")
	check(t, s.Process.Signal(syscall.SIGINT))
	s.await("interrupt")
	check(t, s.Process.Signal(syscall.SIGTERM))
	s.ends(3)
}

func TestDeathBySignalIsReportedAsAShellWould(t *testing.T) {
	runScript(t, "calm", `kill -TERM $$`).ends(143)
}

func TestProgramAndItsChildrenDieWithTheSupervisor(t *testing.T) {
	// What the program sends to its whole group must not end the guard.
	s := runScript(t, "calm", `trap '' TERM HUP; kill -TERM 0; kill -HUP 0; `+idle)
	s.await("ready")
	check(t, s.Process.Kill())
	s.ends(-1)
}

func TestProgramOutlivesItsFirstWindowAndAFailedRenewal(t *testing.T) {
	s := runScript(t, "flaky", `read word; echo "$word"`)
	for _, notAfter := s.awaitWindow(); time.Now().Before(notAfter); {
		s.await("renewed")
	}
	fmt.Fprintln(s.input, "alive")
	s.ends(0, "warning: no leader", "alive")
}

func TestProgramIsGoneBeforeAnUnrenewedWindowEnds(t *testing.T) {
	t.Parallel()
	for scenario, says := range map[string]string{"down": "could not be renewed: no leader", "silent": "not renewed in time", "lost": "the lease is lost"} {
		t.Run(scenario, func(t *testing.T) {
			s := runScript(t, scenario, `trap 'echo asked to stop' TERM; `+idle)
			_, notAfter := s.awaitWindow()
			s.await("released early: false")
			if late := time.Since(notAfter); late > 0 {
				t.Errorf("the program ended %s after its window", late)
			}
			s.ends(1, "asked to stop", says)
		})
	}
}

func TestGuardEndsTheProgramOfAFrozenSupervisor(t *testing.T) {
	// The program holds a named pipe open, which the frozen supervisor does not.
	s := runScript(t, "short", `mkfifo life; echo made; exec 3>life; `+idle)
	s.await("made")
	life, err := os.Open(s.Dir + "/life")
	check(t, err)
	defer life.Close()
	s.await("ready")
	check(t, s.Process.Signal(syscall.SIGSTOP))
	frozen := time.Now()
	_, err = io.Copy(io.Discard, life)
	if check(t, err); time.Since(frozen) > 2*shortTTL {
		t.Errorf("the program ran on for %s", time.Since(frozen))
	}
	check(t, s.Process.Signal(syscall.SIGCONT))
	s.ends(1, "not renewed in time")
}

func TestProgramStartsOnlyInsideTheWindow(t *testing.T) {
	s := runScript(t, "held back", `echo started`)
	notBefore, _ := s.awaitWindow()
	if s.await("started"); time.Now().Before(notBefore) {
		t.Errorf("the program started %s early", time.Until(notBefore))
	}
	s.ends(0)
}

func TestWrongClockStartsNothingAndFreesTheWorker(t *testing.T) {
	t.Parallel()
	for scenario, says := range map[string]string{"behind": "before the lease's window", "ahead": "mostly over"} {
		t.Run(scenario, func(t *testing.T) {
			s := runScript(t, scenario, `echo started`)
			if s.ends(1, says, "released early: true"); strings.Contains(s.seen.String(), "started") {
				t.Error("the program was started")
			}
		})
	}
}

func TestClockThatLeavesTheWindowEndsTheProgram(t *testing.T) {
	t.Parallel()
	for skew, says := range map[string]string{"-1h": "went back", "2h": "this host's clock reads"} {
		t.Run(skew, func(t *testing.T) {
			runScript(t, "stepped", `printf %s `+skew+` >skew; `+idle).ends(1, says, "released early: false")
		})
	}
}

func TestMistypedCommandCostsNoLease(t *testing.T) {
	s := runCommand(t, "calm", "no-such-program")
	if s.ends(1, "no-such-program"); strings.Contains(s.seen.String(), "acquired") {
		t.Error("a lease was taken")
	}
}

func TestGuardRefusesToRunByHand(t *testing.T) {
	said, err := exec.Command(os.Args[0], "guard").CombinedOutput()
	if err == nil || !strings.Contains(string(said), "started only by") {
		t.Errorf("%v: %s", err, said)
	}
}
