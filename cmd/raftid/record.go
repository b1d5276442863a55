package main

import (
	"bufio"
	"errors"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

func recordCommand() *cobra.Command {
	return group("record", "Take gapless numbers and look up their records",
		recordAddCommand(),
		recordGetCommand(),
		recordListCommand(),
	)
}

func recordGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME [ID]",
		Short: "Print one record as JSON, by its number or its key",
		Example: `  raftid record get invoice INV/2027/0001
  raftid record get invoice --key order-17`,
	}
	key := cmd.Flags().String("key", "", "the key that the record was added with, instead of ID")
	return clientCommand(cmd, func(s *session, args []string) (err error) {
		var record client.Record
		switch sequence := s.client.Sequence(args[0]); {
		case len(args) == 2 && !typed(cmd.Flags(), "key"):
			record, err = sequence.Record(s.ctx, args[1])
		case len(args) == 1 && *key != "":
			record, err = sequence.RecordByKey(s.ctx, *key)
		default:
			err = usageErrorf(cmd, "give either an ID or --key")
		}
		if err != nil {
			return err
		}
		return writeJSON(s.stdout, record)
	})
}

func recordListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list NAME",
		Aliases: []string{"ls"},
		Short:   "Print records as JSON Lines, oldest first",
		Example: "  raftid record list invoice --order desc --limit 10",
	}
	var query client.RecordQuery
	flags := cmd.Flags()
	flags.StringVar(&query.After, "after", "", "continue from the record with this `ID`")
	flags.Var(number(&query.Limit), "limit", "print at most this many (default: all)")
	flags.StringVar(&query.Key, "key", "", "only the record with this key")
	flags.StringVar(&query.Period, "period", "", "only this period of a sequence that resets: 2027, 2027-01 or 2027-01-02")
	order := flags.String("order", "asc", "asc, or desc for the newest first")
	offer(cmd, "order", "asc", "desc")
	return clientCommand(cmd, func(s *session, args []string) (err error) {
		if query.Descending = *order == "desc"; !query.Descending && *order != "asc" {
			return usageErrorf(cmd, "--order must be asc or desc, not %q", *order)
		}
		lines := bufio.NewWriter(s.stdout)
		for record, err := range s.client.Sequence(args[0]).Records(s.ctx, query) {
			if err != nil {
				return errors.Join(err, lines.Flush())
			}
			if err := writeJSON(lines, record); err != nil {
				return err
			}
		}
		return lines.Flush()
	})
}
