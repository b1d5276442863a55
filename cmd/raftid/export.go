package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/floors"
)

func sequenceExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write every sequence's definition and mark",
		Long: `Write every sequence's definition and mark as JSON Lines, for "raftid sequence
import" or "raftid unseal --floors". FILE is replaced only once the export is
whole; without it, the lines go to the standard output.

An export holds no records, tokens, snowflake namespaces or scramble keys.
"raftid backup" holds everything.`,
		Example: `  raftid sequence export floors.jsonl`,
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		// Half an export looks like a whole one, so none of it leaves before the end.
		var export bytes.Buffer
		count, err := floors.Write(&export, s.client.Export(s.ctx))
		if err != nil {
			return err
		}
		write := func(w io.Writer) error {
			_, err := export.WriteTo(w)
			return err
		}
		path := optional(args, 0, "-")
		if path == "-" {
			return write(s.stdout)
		}
		if err := replaceFile(path, write); err != nil {
			return err
		}
		return s.result(struct {
			File      string `json:"file"`
			Sequences int    `json:"sequences"`
		}{path, count}, "exported %d sequences to %s", count, path)
	})
}

// replaceFile puts what write writes at path, for its owner alone. If anything
// fails, the file that was there stays.
func replaceFile(path string, write func(io.Writer) error) error {
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, or - for the standard output", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err = write(draft); err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	// The new name survives a power cut only once its directory is synced.
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
