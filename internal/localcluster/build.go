package localcluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build compiles raftid into dir and returns the binary's path. The working
// directory must lie inside the module, as a test's does. The flags go to
// `go build`.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, "raftid"))
	if err != nil {
		return "", err
	}
	// Leaving out debug information shortens the link.
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary}, flags...)
	args = append(args, "github.com/raftid/raftid/cmd/raftid")
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build raftid: %w\n%s", err, output)
	}
	return binary, nil
}
