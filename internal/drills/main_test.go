package drills

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
)

// patience bounds a whole drill. Only a failing one comes near it.
const patience = 3 * time.Minute

var executable string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "raftid-drills")
	if err != nil {
		log.Fatal(err)
	}
	if executable, err = localcluster.Build(context.Background(), dir); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// drill is one test's deadline, admin token and scratch directory.
type drill struct {
	*testing.T
	ctx   context.Context
	token string
	dir   string
}

func newDrill(t *testing.T) *drill {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	d := &drill{T: t, ctx: ctx, token: rand.Text() + rand.Text(), dir: t.TempDir()}
	t.Cleanup(d.showLogsOfFailure)
	return d
}

func (d *drill) showLogsOfFailure() {
	if !d.Failed() {
		return
	}
	logs, _ := filepath.Glob(d.path("*/*.log"))
	for _, path := range logs {
		text := d.read(path)
		d.Logf("%s ends with:\n%s", path, text[max(0, len(text)-3000):])
	}
}

func (d *drill) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *drill) path(name string) string { return filepath.Join(d.dir, name) }

func (d *drill) read(path string) []byte {
	d.Helper()
	content, err := os.ReadFile(path)
	d.check(err)
	return content
}

func (d *drill) write(name string, content []byte) (path string) {
	d.Helper()
	d.check(os.WriteFile(d.path(name), content, 0o600))
	return d.path(name)
}

func (d *drill) eventually(condition func() error) {
	d.Helper()
	d.check(localcluster.Poll(d.ctx, condition))
}

func (d *drill) says(text string, phrases ...string) {
	d.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			d.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// layOut lays out a cluster and starts nothing. All of a drill's clusters have
// the same secret, so that only their IDs tell them apart.
func (d *drill) layOut(name string, nodes int) *localcluster.Cluster {
	d.Helper()
	c, err := localcluster.New(localcluster.Config{Binary: executable, Dir: d.path(name), Nodes: nodes, Token: d.token, Secret: "secret-" + d.token})
	d.check(err)
	d.Cleanup(c.Kill)
	return c
}

func (d *drill) start(name string, nodes int) *localcluster.Cluster {
	d.Helper()
	c := d.layOut(name, nodes)
	d.check(c.Start(d.ctx))
	return c
}

// add starts a further node. With no address to join, it waits to be called.
func (d *drill) add(c *localcluster.Cluster, join ...string) *localcluster.Node {
	d.Helper()
	node, err := c.Add()
	d.check(err)
	node.Join = join
	d.check(node.Start())
	return node
}

func (d *drill) awaitListening(node *localcluster.Node) {
	d.Helper()
	d.eventually(func() error {
		_, err := node.Status(d.ctx)
		return err
	})
}

// command inherits no RAFTID_ variable, since each of them is a flag.
func (d *drill) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.ctx, program, args...)
	cmd.Dir = d.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.WaitDelay = time.Second
	return cmd
}

func (d *drill) try(args ...string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	cmd := d.command(executable, args...)
	cmd.Env = append(cmd.Env, "RAFTID_TOKEN="+d.token)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err = cmd.Run()
	return out.String(), complaints.String(), err
}

// raftid runs a command that must succeed, and returns what it printed.
func (d *drill) raftid(args ...string) string {
	d.Helper()
	stdout, stderr, err := d.try(args...)
	if err != nil {
		d.Fatalf("raftid %s: %v\n%s", strings.Join(args, " "), err, stderr)
	}
	return stdout
}

// refused runs a command that must fail with one line, and returns that line.
func (d *drill) refused(args ...string) string {
	d.Helper()
	stdout, stderr, err := d.try(args...)
	if err == nil {
		d.Fatalf("raftid %s succeeded:\n%s", strings.Join(args, " "), stdout)
	}
	if strings.Count(stderr, "\n") != 1 {
		d.Errorf("raftid %s did not fail with one line:\n%s", strings.Join(args, " "), stderr)
	}
	return stderr
}

func (d *drill) status(server string) (status api.Cluster) {
	d.Helper()
	d.check(json.Unmarshal([]byte(d.raftid("cluster", "status", "--json", "--server", server)), &status))
	return status
}
