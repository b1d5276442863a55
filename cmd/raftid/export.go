package main

import (
	"bytes"
	"io"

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
