package localcluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFreePortStaysClaimedWhileNothingListens(t *testing.T) {
	address, err := FreeAddress()
	must(t, err)
	if claim(address) == nil {
		t.Errorf("%s was claimed twice", address)
	}
	listener, err := net.Listen("tcp", address)
	must(t, err)
	must(t, listener.Close())
}

func TestFixedPortsCountUp(t *testing.T) {
	c, err := New(Config{Dir: t.TempDir(), FirstPorts: Ports{HTTP: 100, Peer: 200}})
	must(t, err)
	args := strings.Join(c.Nodes()[2].serveArguments(), " ")
	want := "--http 127.0.0.1:102 --peer 127.0.0.1:202 --peers 127.0.0.1:200,127.0.0.1:201,127.0.0.1:202"
	if !strings.HasSuffix(args, want) {
		t.Errorf("got %q, want it to end in %q", args, want)
	}
}

func TestNodesInheritNoSettings(t *testing.T) {
	t.Setenv("RAFTID_JOIN", "elsewhere")
	c, err := New(Config{Dir: t.TempDir()})
	must(t, err)
	if env := strings.Join(c.Nodes()[0].command().Env, " "); strings.Contains(env, "RAFTID_JOIN") {
		t.Error("RAFTID_JOIN was passed on")
	}
}

func TestStartFailsAtOnceWhenANodeExits(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := Start(ctx, Config{Binary: "false", Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "exit status 1") || ctx.Err() != nil {
		t.Errorf("got %v, want the node's exit", err)
	}
}

// The test runs itself as the parent. The child inherits the parent's output,
// which therefore ends only when both are gone.
func TestChildDiesWithItsParent(t *testing.T) {
	const role = "LOCALCLUSTER_TEST_PARENT"
	if os.Getenv(role) != "" {
		child := exec.Command("sleep", "120")
		child.Stdout = os.Stdout
		process, err := StartProcess(child)
		must(t, err)
		fmt.Println("started")
		must(t, process.Wait())
		return
	}
	output, input, err := os.Pipe()
	must(t, err)
	defer output.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout = append(os.Environ(), role+"=1"), input
	parent, err := StartProcess(cmd)
	must(t, err)
	must(t, input.Close())
	must(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	line, err := bufio.NewReader(output).ReadString('\n')
	parent.Kill()
	if line != "started\n" {
		t.Fatalf("the parent said %q (%v)", line, err)
	}
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the child outlived its parent: %v", err)
	}
}
