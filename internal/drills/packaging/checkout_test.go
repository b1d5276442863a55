//go:build packaging

package packaging

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/testenv"
)

// shell runs programs in one directory, with some variables added.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

// command inherits no setting of raftid, of Compose, or of a make that runs the tests.
func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"RAFTID_", "COMPOSE_", "MAKE", "ARGS="}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

func (s shell) try(program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := s.command(program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func (s shell) run(program string, args ...string) string {
	s.Helper()
	stdout, err := s.try(program, args...)
	s.check(err)
	return stdout
}

func (s shell) eventually(condition func() error) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	s.check(localcluster.Poll(ctx, condition))
}

// freshCheckout copies what a clone would hold, with any uncommitted work, so
// that no test touches the developer's own bin, dist or .env.
func freshCheckout(t *testing.T) shell {
	t.Helper()
	testenv.Need(t, "git")
	source, copied := shell{T: t, dir: "../../.."}, shell{T: t, dir: t.TempDir()}
	for name := range strings.SplitSeq(source.run("git", "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		content, err := os.ReadFile(filepath.Join(source.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted, and not yet committed
		}
		copied.check(err)
		path := filepath.Join(copied.dir, name)
		copied.check(os.MkdirAll(filepath.Dir(path), 0o755))
		copied.check(os.WriteFile(path, content, 0o644))
	}
	return copied
}
