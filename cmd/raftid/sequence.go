package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

func sequenceCommand() *cobra.Command {
	return group("sequence", "Create, inspect and change sequences",
		sequenceCreateCommand(),
		sequenceListCommand(),
		sequenceShowCommand(),
		sequenceAdvanceCommand(),
		sequenceDeleteCommand(),
		sequenceImportCommand(),
		sequenceExportCommand(),
	)
}

func sequenceCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a sequence",
		Long: `Create a sequence. Creating it again just as it is changes nothing.

Modes:
  ordered  a later request gets a larger number, on whichever node
  cached   unique and fastest, but rising only on each node
  gapless  1, 2, 3 with no hole; numbers are taken with "raftid record add"

A format is text with {seq} or {seq:WIDTH} once, and any of {yyyy}, {yy}, {mm},
{dd} and {check}, which is a Luhn digit.`,
		Example: `  raftid sequence create order_no --start 100001
  raftid sequence create invoice --mode gapless --format 'INV/{yyyy}/{seq:4}' --reset yearly --timezone Europe/Berlin`,
	}
	var spec client.SequenceSpec
	flags := cmd.Flags()
	flags.StringVar((*string)(&spec.Mode), "mode", "", "ordered, cached or gapless (default ordered)")
	flags.Var(optionalNumber(&spec.Start), "start", "the first number (default 1)")
	flags.Var(optionalNumber(&spec.Increment), "increment", "the step between numbers (default 1)")
	flags.Var(optionalNumber(&spec.Max), "max", "the largest number (default: the largest that fits)")
	flags.StringVar(&spec.Format, "format", "", "how to write a number, such as 'ORD-{yyyy}{mm}{dd}-{seq:6}'")
	flags.StringVar(&spec.Reset, "reset", "", "start again daily, monthly or yearly; needs --timezone and a date in --format")
	flags.StringVar(&spec.Timezone, "timezone", "", "the time zone of dates, such as Asia/Shanghai")
	flags.BoolVar(&spec.Scramble, "scramble", false, "hide how many numbers were issued; needs {seq:WIDTH}")
	offer(cmd, "mode", "ordered", "cached", "gapless")
	offer(cmd, "reset", "daily", "monthly", "yearly")
	return clientCommand(cmd, func(s *session, args []string) error {
		info, created, err := s.client.Sequence(args[0]).Create(s.ctx, spec)
		if err != nil {
			return err
		}
		if !created {
			return s.result(info, "sequence %s already exists with this definition", info.Name)
		}
		return s.result(info, "created %s sequence %s", info.Mode, info.Name)
	})
}

func sequenceListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [PREFIX]", Aliases: []string{"ls"}, Short: "List the sequences, or those whose names begin with PREFIX"}
	return clientCommand(cmd, func(s *session, args []string) error {
		return listing(s.output, "sequences", s.client.Sequences(s.ctx, optional(args, 0, "")),
			[]string{"NAME", "MODE", "LAST", "REMAINING", "PERIOD", "FORMAT"},
			func(info client.SequenceInfo) []string {
				return []string{info.Name, string(info.Mode), info.Last.String(), info.Remaining.String(), info.Period, info.Format}
			})
	})
}

func sequenceShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Show a sequence's definition and state",
		Long: `Show a sequence's definition and state. "last" is the highest number that can
have been issued, and "mark" the highest that has been reserved.`,
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		info, err := s.client.Sequence(args[0]).Info(s.ctx)
		if err != nil {
			return err
		}
		var gaps []string
		for _, gap := range info.Gaps {
			gaps = append(gaps, fmt.Sprintf("%s to %s", gap.First, gap.Last)+when(gap.Period != "", " in "+gap.Period))
		}
		return s.details(info, []field{
			{"name", info.Name},
			{"mode", string(info.Mode)},
			{"start", numberText(info.Start)},
			{"increment", numberText(info.Increment)},
			{"max", numberText(info.Max)},
			{"format", info.Format},
			{"reset", info.Reset},
			{"timezone", info.Timezone},
			{"scramble", when(info.Scramble, "yes")},
			{"period", info.Period},
			{"last", info.Last.String()},
			{"mark", info.Mark.String()},
			{"remaining", info.Remaining.String()},
			{"records", when(info.Mode == client.Gapless, info.Records.String())},
			{"gaps", strings.Join(gaps, ", ")},
			{"created", timeText(info.CreatedAt) + when(info.Redis, " through Redis")},
			{"expires", timeText(info.ExpiresAt)},
		})
	})
}

func numberText[T ~int64](number *T) string {
	if number == nil {
		return ""
	}
	return client.Int64(*number).String()
}

func sequenceAdvanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advance NAME N",
		Short: "Make sure that no node issues N or less",
		Long: `Make sure that no node issues N or less. This never lowers a sequence, and
cannot be undone. Ranges that callers already hold stay theirs.`,
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		above, err := numberArgument(cmd, "N", args[1])
		if err != nil {
			return err
		}
		info, err := s.client.Sequence(args[0]).Advance(s.ctx, above)
		if err != nil {
			return err
		}
		return s.result(info, "sequence %s continues above %s", info.Name, info.Last)
	})
}

func sequenceDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a sequence",
		Long: `Delete a sequence. The cluster remembers its definition and counter: it can be
created again only as it was, and then continues.`,
	}
	force := cmd.Flags().Bool("force", false, "delete it even if it holds records")
	return clientCommand(cmd, func(s *session, args []string) error {
		if err := s.client.Sequence(args[0]).Delete(s.ctx, *force); err != nil {
			return err
		}
		return s.result(struct {
			Deleted string `json:"deleted"`
		}{args[0]}, "deleted sequence %s", args[0])
	})
}
