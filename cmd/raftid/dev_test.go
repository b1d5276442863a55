package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/dev"
	"github.com/raftid/raftid/internal/localcluster"
)

// devRun is a running `raftid dev`, whose two outputs arrive as one.
type devRun struct {
	*localcluster.Process
	output *bufio.Reader
	nodes  []dev.Node
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startDev(t *testing.T, dir string) *devRun {
	t.Helper()
	r, w, err := os.Pipe()
	noError(t, err)
	defer w.Close()
	noError(t, r.SetReadDeadline(time.Now().Add(2*time.Minute)))
	cmd := exec.Command("raftid", "dev", "--free-ports", "--json", "--dir", dir)
	// These are meant for some other node, and must not reach dev's.
	cmd.Env = append(os.Environ(), "RAFTID_DATA_DIR=/nonexistent", "RAFTID_TOKEN=other", "RAFTID_TLS_CERT=/nonexistent")
	cmd.Stdout, cmd.Stderr = w, w
	process, err := localcluster.StartProcess(cmd)
	noError(t, err)
	t.Cleanup(func() {
		process.Kill()
		_ = r.Close()
	})

	run := &devRun{Process: process, output: bufio.NewReader(r)}
	var ready struct{ Nodes []dev.Node }
	if line := run.line(t); json.Unmarshal([]byte(line), &ready) != nil || len(ready.Nodes) != 3 {
		t.Fatalf("raftid dev said %q", line)
	}
	run.nodes = ready.Nodes
	return run
}

func (d *devRun) line(t *testing.T) string {
	t.Helper()
	line, err := d.output.ReadString('\n')
	noError(t, err)
	return line
}

func (d *devRun) next(t *testing.T) int64 {
	t.Helper()
	c, err := client.New(client.Config{Servers: []string{d.nodes[0].URL, d.nodes[1].URL}, Timeout: time.Minute})
	noError(t, err)
	defer c.Close()
	id, err := c.Sequence(dev.Sequence).Next(t.Context())
	noError(t, err)
	return id
}

// awaitNoNodes goes by their ports, since nobody may be there to reap an orphan.
func (d *devRun) awaitNoNodes(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, node := range d.nodes {
		noError(t, localcluster.Poll(ctx, func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(node.URL, "http://"))
			if err != nil {
				return nil
			}
			return errors.Join(fmt.Errorf("%s still listens", node.Name), conn.Close())
		}))
	}
}

func TestDevSurvivesAKilledNodeAndLeavesNoneBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startDev(t, dir)
	before := first.next(t)

	if said, err := exec.Command("raftid", "dev", "--free-ports", "--dir", dir).CombinedOutput(); err == nil || !strings.Contains(string(said), "could not start") {
		t.Errorf("a second dev on the same directory: %v: %s", err, said)
	}

	noError(t, syscall.Kill(first.nodes[0].PID, syscall.SIGKILL))
	if news := first.line(t); !strings.Contains(news, "n1") || !strings.Contains(news, "carry on") {
		t.Errorf("after the kill it said %q", news)
	}
	after := first.next(t)
	noError(t, first.Signal(syscall.SIGINT))
	noError(t, first.Wait())
	first.awaitNoNodes(t)

	second := startDev(t, dir)
	if again := second.next(t); before >= after || after >= again {
		t.Errorf("the IDs were %d, %d and %d", before, after, again)
	}
	second.Kill()
	second.awaitNoNodes(t)
}

func TestDevNamesABusyPort(t *testing.T) {
	t.Parallel()
	port, err := localcluster.FreePort()
	noError(t, err)
	busy := strconv.Itoa(port)
	listener, err := net.Listen("tcp", "127.0.0.1:"+busy)
	noError(t, err)
	defer listener.Close()
	said, err := exec.Command("raftid", "dev", "--dir", t.TempDir(), "--http-port", busy, "--peer-port", busy, "--redis-port", "0").CombinedOutput()
	if err == nil || !strings.Contains(string(said), "port "+busy+" is in use") || !strings.Contains(string(said), "--http-port") {
		t.Errorf("%v: %s", err, said)
	}
}

func TestDevShowsEachPIDAndWhatToTry(t *testing.T) {
	var said strings.Builder
	noError(t, welcome(output{stdout: &said}, []dev.Node{
		{Name: "n1", PID: 4001, URL: "http://127.0.0.1:9001"},
		{Name: "n2", PID: 4002, URL: "http://127.0.0.1:9002"},
	}, ".raftid"))
	for _, want := range []string{
		"4001", "kill -9 4002",
		"curl -X POST http://127.0.0.1:9001/v1/sequences/demo/next",
		"RAFTID_SERVER=http://127.0.0.1:9001,http://127.0.0.1:9002",
	} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &said)
		}
	}
}
