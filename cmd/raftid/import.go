package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/floors"
)

// changesShown is how many changes are listed for people. --json lists them all.
const changesShown = 100

func sequenceImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE|URL",
		Short: "Continue the counters of an export, Leaf, Tinyid or Redis",
		Long: `Create sequences, or raise their marks, so that they continue above the counters
of another system. The whole input is checked before anything changes. No mark
is ever lowered, so an import is safe to repeat.

FILE, or - for the standard input, is one of:
  what "raftid sequence export" wrote
  Leaf's leaf_alloc or Tinyid's tiny_id_info, as CSV or as mysql prints it
  a table with the columns name and mark, the highest number in use

URL is a running Redis: redis://HOST:PORT for all databases, redis://HOST:PORT/DB
for one, rediss:// for TLS. Keys keep their expiry.`,
		Example: `  raftid sequence import leaf_alloc.csv --headroom 1000000 --dry-run
  raftid sequence import redis://127.0.0.1:6379 --match 'order:*'`,
	}
	var options floors.Options
	flags := cmd.Flags()
	from := flags.String("from", "", "refuse input that is not from this `system`: leaf, tinyid, redis or raftid")
	flags.Var(number(&options.Headroom), "headroom", "pass over this many more numbers, for a source that is still issuing")
	flags.BoolVar(&options.DryRun, "dry-run", false, "check the input and show the changes, but make none")
	mode := flags.String("mode", "", "the mode of sequences for which FILE gives none (default: ordered, or the one they have)")
	match := flags.String("match", "*", "read only the Redis keys that match this `pattern`")
	password := secretFlag(flags, "redis-password", "Redis's password")
	offer(cmd, "from", "leaf", "tinyid", "redis", "raftid")
	offer(cmd, "mode", "ordered", "cached", "gapless")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		source, system := args[0], floors.System(strings.ToLower(*from))
		if err := checkImportFlags(cmd, source, system, options.Headroom); err != nil {
			return err
		}
		shown := newProgress(s.stderr)
		options.Progress = floorsProgress(shown)

		var input *floors.Input
		if floors.IsRedisURL(source) {
			redis := floors.RedisSource{URL: source, Match: *match, Progress: options.Progress}
			if redis.Password, err = password.read(); err == nil {
				input, err = floors.ReadRedis(s.ctx, redis)
			}
		} else if input, err = readFloors(source, system); err == nil {
			for i := range input.Floors {
				input.Floors[i].Mode = cmp.Or(input.Floors[i].Mode, client.Mode(*mode))
			}
		}
		var changes []client.Change
		if err == nil {
			changes, err = input.Apply(s.ctx, s.client, options)
		}
		if shown.clear(); err != nil {
			return err
		}
		for _, note := range input.Notes {
			s.note("%s", note)
		}
		return s.imported(changes, options.DryRun)
	})
}

func checkImportFlags(cmd *cobra.Command, source string, system floors.System, headroom int64) error {
	switch system {
	case "", floors.Raftid, floors.Leaf, floors.Tinyid, floors.Redis:
	default:
		return usageErrorf(cmd, "--from must be leaf, tinyid, redis or raftid, not %q", system)
	}
	switch isRedis := floors.IsRedisURL(source); {
	case headroom < 0:
		return usageErrorf(cmd, "--headroom must be 0 or more, not %d", headroom)
	case !isRedis && (system == floors.Redis || typed(cmd.Flags(), "match")):
		return usageErrorf(cmd, "--from redis and --match need the URL of a running Redis, such as redis://127.0.0.1:6379")
	case !isRedis && strings.Contains(source, "://"):
		return usageErrorf(cmd, "only redis:// and rediss:// URLs can be read; save a table to a file, or pipe it in and give -")
	case isRedis && cmp.Or(system, floors.Redis) != floors.Redis:
		return usageErrorf(cmd, "--from %s reads a file, not a Redis URL", system)
	case isRedis && typed(cmd.Flags(), "mode"):
		return usageErrorf(cmd, "Redis keys become ordered sequences; leave --mode out")
	}
	return nil
}

// readFloors reads a file of floors, or the standard input for "-".
func readFloors(path string, from floors.System) (*floors.Input, error) {
	if path == "-" {
		return floors.Read(os.Stdin, from)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	input, err := floors.Read(file, from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return input, nil
}

func floorsProgress(shown *progress) floors.Progress {
	return func(step string, done, total int) {
		shown.update("%s %d%s sequences", step, done, when(total > 0, fmt.Sprintf(" of %d", total)))
	}
}

// imported prints what an import changed, or would.
func (o output) imported(changes []client.Change, dryRun bool) error {
	if o.json {
		return writeJSON(o.stdout, client.ImportReply{Changes: changes})
	}
	counts := map[client.Action]int{}
	t := newTable(o.stdout, "NAME", "ACTION", "PERIOD", "FROM", "TO")
	for i, change := range changes {
		if counts[change.Action]++; i < changesShown {
			t.row(change.Name, string(change.Action), change.Period, when(change.Action != client.Created, change.From.String()), change.To.String())
		}
	}
	if err := t.flush(); err != nil {
		return err
	}
	if len(changes) > changesShown {
		o.note("and %d more, which --json lists", len(changes)-changesShown)
	}
	return o.result(nil, "%s%d created, %d raised, %d unchanged", when(dryRun, "dry run, nothing was changed; it would be "),
		counts[client.Created], counts[client.Raised], counts[client.Unchanged])
}
