package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/snowflake"
)

func snowflakeCommand() *cobra.Command {
	return group("snowflake", "Mint and decode time-ordered 64-bit IDs",
		snowflakeNextCommand(),
		snowflakeDecodeCommand(),
		snowflakeCreateCommand(),
		snowflakeListCommand(),
		snowflakeShowCommand(),
	)
}

func snowflakeNextCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "next [NAMESPACE]", Short: "Print new snowflakes"}
	count, namespace := countFlag(cmd), namespaceFlag(cmd)
	return clientCommand(cmd, func(s *session, args []string) error {
		ids, err := s.client.Snowflakes(s.ctx, optional(args, 0, *namespace), *count)
		if err != nil {
			return err
		}
		texts := make([]string, len(ids))
		for i, id := range ids {
			texts[i] = strconv.FormatInt(id, 10)
		}
		return s.ids(texts)
	})
}

func snowflakeDecodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "decode ID",
		Short:   "Show the time, worker and sequence inside a snowflake",
		Example: "  raftid snowflake decode 1050118621198921728 --layout twitter",
	}
	namespace := namespaceFlag(cmd)
	preset := cmd.Flags().String("layout", "", "decode without a cluster, by this `preset`: "+strings.Join(snowflake.Presets(), ", "))
	offer(cmd, "layout", snowflake.Presets()...)
	return clientCommand(cmd, func(s *session, args []string) error {
		id, err := numberArgument(cmd, "ID", args[0])
		if err != nil {
			return err
		}
		var decoded client.Decoded
		switch {
		case typed(cmd.Flags(), "layout") && typed(cmd.Flags(), "namespace"):
			err = usageErrorf(cmd, "give either --layout or --namespace")
		case *preset == "" || typed(cmd.Flags(), "namespace"):
			decoded, err = s.client.Decode(s.ctx, *namespace, id)
		default:
			decoded, err = decodeOffline(*preset, id)
		}
		if err != nil {
			return err
		}
		return s.details(decoded, []field{
			{"time", decoded.Time.UTC().Format("2006-01-02T15:04:05.000Z07:00")},
			{"unix_ms", numberText(&decoded.UnixMillis)},
			{"datacenter", numberText(&decoded.Datacenter)},
			{"worker", numberText(&decoded.Worker)},
			{"sequence", numberText(&decoded.Sequence)},
		})
	})
}

func decodeOffline(preset string, id int64) (client.Decoded, error) {
	layout, err := snowflake.Preset(preset)
	if err != nil {
		return client.Decoded{}, err
	}
	return layout.Decode(id)
}

func snowflakeCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAMESPACE",
		Short: "Create a namespace with its own layout and worker IDs",
		Long: `Create a namespace, from a preset or from an epoch, a tick and bit widths.
Creating it again with a wider --workers range widens that.`,
		Example: `  raftid snowflake create orders --layout twitter --datacenter 3
  raftid snowflake create events --epoch 2026-01-01 --tick 10ms --time-bits 39 --worker-bits 12 --sequence-bits 12`,
	}
	var spec client.NamespaceSpec
	flags := cmd.Flags()
	flags.StringVar(&spec.Layout, "layout", "", "a `preset`: "+strings.Join(snowflake.Presets(), ", "))
	flags.Func("epoch", "the `time` of tick 0: a date, an RFC 3339 time or Unix milliseconds", func(text string) (err error) {
		spec.Epoch, err = parseEpoch(text)
		return err
	})
	flags.DurationVar((*time.Duration)(&spec.Tick), "tick", 0, "the unit of the time field, such as 10ms")
	flags.Var(number(&spec.TimeBits), "time-bits", "the width of the time field")
	flags.Var(number(&spec.DatacenterBits), "datacenter-bits", "the width of the datacenter field")
	flags.Var(number(&spec.WorkerBits), "worker-bits", "the width of the worker field")
	flags.Var(number(&spec.SequenceBits), "sequence-bits", "the width of the sequence field")
	flags.BoolVar(&spec.WorkerLast, "worker-last", false, "put the worker field below the sequence field")
	flags.Var(optionalNumber(&spec.Datacenter), "datacenter", "fix the datacenter field (default: its bits count as worker bits)")
	flags.Func("workers", "lease only the worker IDs `MIN-MAX`", func(text string) (err error) {
		spec.Workers, err = parseWorkers(text)
		return err
	})
	flags.Var(number(&spec.Above), "above", "an ID that all new IDs must exceed")
	flags.DurationVar((*time.Duration)(&spec.MaxTTL), "max-ttl", 0, "the longest lease (default 2h)")
	offer(cmd, "layout", snowflake.Presets()...)
	return clientCommand(cmd, func(s *session, args []string) error {
		info, created, err := s.client.CreateNamespace(s.ctx, args[0], spec)
		if err != nil {
			return err
		}
		return s.result(info, "%s, with workers %s, usable until %s",
			cmp.Or(when(created, "created namespace "+info.Name), "namespace "+info.Name+" exists"),
			workersText(info.Workers), info.LastUsable.Format(time.DateOnly))
	})
}

// leastEpochMillis, in 1973, is above any year, yyyymmdd or Unix time in
// seconds, each of which would otherwise pass for an epoch in 1970.
const leastEpochMillis = 100_000_000_000

func parseEpoch(text string) (time.Time, error) {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && (millis == 0 || millis >= leastEpochMillis) {
		return time.UnixMilli(millis).UTC(), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if epoch, err := time.Parse(layout, text); err == nil {
			return epoch, nil
		}
	}
	return time.Time{}, errors.New("write it like 2026-01-01, 2026-01-01T00:00:00Z or, in Unix milliseconds, 1767225600000")
}

func parseWorkers(text string) (*client.WorkerRange, error) {
	var workers client.WorkerRange
	low, high, _ := strings.Cut(text, "-")
	if number(&workers.Min).Set(low) != nil || number(&workers.Max).Set(high) != nil {
		return nil, errors.New("write it like 512-1023")
	}
	return &workers, nil
}

func workersText(workers *client.WorkerRange) string {
	if workers == nil {
		return ""
	}
	return fmt.Sprintf("%d-%d", workers.Min, workers.Max)
}

// bitsText names the fields from the highest bits down.
func bitsText(spec client.NamespaceSpec) string {
	machine := when(spec.DatacenterBits > 0, fmt.Sprintf("%d datacenter, ", spec.DatacenterBits)) + fmt.Sprintf("%d worker", spec.WorkerBits)
	if spec.WorkerLast {
		return fmt.Sprintf("%d time, %d sequence, %s", spec.TimeBits, spec.SequenceBits, machine)
	}
	return fmt.Sprintf("%d time, %s, %d sequence", spec.TimeBits, machine, spec.SequenceBits)
}

func snowflakeListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the namespaces"}
	return clientCommand(cmd, func(s *session, _ []string) error {
		return listing(s.output, "namespaces", s.client.Namespaces(s.ctx),
			[]string{"NAME", "LAYOUT", "TICK", "WORKERS", "LEASED", "LAST USABLE", "BITS"},
			func(info client.Namespace) []string {
				return []string{
					info.Name, info.Layout, info.Tick.String(), workersText(info.Workers), strconv.Itoa(info.Leased),
					info.LastUsable.Format(time.DateOnly), bitsText(info.NamespaceSpec),
				}
			})
	})
}

func snowflakeShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [NAMESPACE]", Short: "Show a namespace's definition and state"}
	namespace := namespaceFlag(cmd)
	return clientCommand(cmd, func(s *session, args []string) error {
		info, err := s.client.Namespace(s.ctx, optional(args, 0, *namespace))
		if err != nil {
			return err
		}
		return s.details(info, []field{
			{"name", info.Name},
			{"layout", info.Layout},
			{"epoch", info.Epoch.Format(time.RFC3339Nano)},
			{"tick", info.Tick.String()},
			{"bits", bitsText(info.NamespaceSpec)},
			{"datacenter", numberText(info.Datacenter)},
			{"workers", workersText(info.Workers)},
			{"leased", strconv.Itoa(info.Leased)},
			{"above", when(info.Above != 0, info.Above.String())},
			{"max ttl", info.MaxTTL.String()},
			{"last usable", timeText(info.LastUsable)},
		})
	})
}
