package resp

import (
	"testing"
	"time"
)

// Tighten changes the bounds of the servers that a test starts. The test must not be parallel.
func Tighten(t *testing.T, connections int, patience time.Duration) {
	usual := defaultBounds
	t.Cleanup(func() { defaultBounds = usual })
	defaultBounds = bounds{connections: connections, authenticate: patience, write: patience, rest: patience / 4}
}

// Commands returns the name of every command and subcommand, the refused ones included.
func Commands() (names []string) {
	for name, cmd := range commandTable() {
		if cmd.subcommands == nil || cmd.run != nil {
			names = append(names, name)
		}
		for _, sub := range cmd.subcommands {
			names = append(names, sub.name)
		}
	}
	return names
}
