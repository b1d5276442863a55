// Package logging makes the one log that a node writes.
package logging

import (
	"io"
	"log/slog"
)

// New returns a logger of key=value or JSON lines. Both quote their values,
// so a caller's text cannot forge a line.
func New(w io.Writer, level slog.Level, json bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if json {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
