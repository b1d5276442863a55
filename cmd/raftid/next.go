package main

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/api"
)

func nextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next NAME",
		Short: "Print the next IDs of a sequence",
		Example: `  raftid next order_no --start 100001
  raftid next order_no -n 5`,
	}
	count := countFlag(cmd)
	var start *int64
	cmd.Flags().Var(optionalNumber(&start), "start", "if the sequence is missing, create it with this first number")
	return clientCommand(cmd, func(s *session, args []string) error {
		sequence := s.client.Sequence(args[0])
		if start != nil {
			sequence = s.client.SequenceFrom(args[0], *start)
		}
		ids, err := sequence.Texts(s.ctx, *count)
		if err != nil {
			return err
		}
		return s.ids(ids)
	})
}

// ids prints one ID a line.
func (o output) ids(ids []string) error {
	if o.json {
		return writeJSON(o.stdout, api.IDs{IDs: ids})
	}
	lines := bufio.NewWriter(o.stdout)
	for _, id := range ids {
		_, _ = lines.WriteString(printable(id) + "\n") // Flush reports the error
	}
	return lines.Flush()
}
