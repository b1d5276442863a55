package peer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/raftid/raftid/internal/localcluster"
)

const startTimeout = 30 * time.Second

// launch starts a server whose output goes to a file in dir.
func launch(dir string, cmd *exec.Cmd) (*localcluster.Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return localcluster.StartProcess(cmd)
}

// await waits until a server is ready, and kills it if it does not get there.
func await(ctx context.Context, process *localcluster.Process, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := localcluster.Poll(ctx, func() error {
		if !process.Running() {
			cancel()
			return fmt.Errorf("it ended: %w", process.Wait())
		}
		return ready(ctx)
	})
	if err != nil {
		process.Kill()
	}
	return err
}

// output runs a tool, and puts what it printed into any error.
func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.500s", filepath.Base(cmd.Path), err, strings.TrimSpace(string(text)))
	}
	return string(text), nil
}

// Versions names the installed peers.
func Versions() (versions []string) {
	for _, tool := range []struct{ name, program, before string }{
		{"Redis", "redis-server", "v="}, {"PostgreSQL", postgresTool("postgres"), ") "}, {"etcd", "etcd", "Version: "},
	} {
		text, _ := output(exec.Command(tool.program, "--version")) // a missing peer fails its own group
		_, rest, _ := strings.Cut(text, tool.before)
		if words := strings.Fields(rest); len(words) > 0 {
			versions = append(versions, tool.name+" "+words[0])
		}
	}
	return versions
}
