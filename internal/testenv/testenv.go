// Package testenv lets tests use outside tools without making `make test`
// depend on them.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of an outside program. Without it the test is skipped,
// or fails if RAFTID_TEST_TOOLS is "required", as it is in CI.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, tool+" is not installed")
	}
	return path
}

// Missing skips or fails the test, as Need does, for something else that it lacks.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("RAFTID_TEST_TOOLS") == "required" {
		t.Fatal(what)
	}
	t.Skip(what)
}
