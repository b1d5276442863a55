package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/floors"
)

func unsealCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unseal",
		Short: "Let a restored cluster issue again",
		Long: `Let a restored cluster issue again. Its backup lacks what was issued later, so
every sequence must first be moved past those numbers, in one of two ways:

  --floors  gives the highest number in use for each sequence that FILE names,
            as "raftid sequence export" writes them, and brings back lost sequences
  --skip    moves each sequence that got no floor on by N numbers

The changes are printed before they are made. Try --dry-run first: a skip cannot
be undone, and one that is too small issues IDs twice.

--holders-stopped and --allow-create may also be given later, by themselves.`,
		Example: `  raftid unseal --floors floors.jsonl --skip 1000000 --dry-run
  raftid unseal --holders-stopped`,
	}
	var request client.UnsealRequest
	flags := cmd.Flags()
	flags.Var(optionalNumber(&request.Skip), "skip", "how many numbers each sequence without a floor passes over")
	floorsFile := flags.String("floors", "", "read floors from this `file`, or - for the standard input")
	flags.BoolVar(&request.HoldersStopped, "holders-stopped", false, "attest that every old node and snowflake generator has stopped, so that snowflakes need not wait for max_ttl")
	flags.BoolVar(&request.AllowCreate, "allow-create", false, "allow creation on first use again; a sequence that the backup lacks would restart")
	flags.BoolVar(&request.DryRun, "dry-run", false, "print the changes, but make none")
	return clientCommand(cmd, func(s *session, _ []string) (err error) {
		input := new(floors.Input)
		if *floorsFile != "" {
			if input, err = readFloors(*floorsFile, ""); err != nil {
				return err
			}
		}
		return unseal(s, input, request)
	})
}

// unsealing is what unseal does, or would do.
type unsealing struct {
	Floors []client.Change `json:"floors"`
	client.UnsealReply
}

func unseal(s *session, input *floors.Input, request client.UnsealRequest) error {
	plan, err := planUnseal(s, input, request)
	if err != nil {
		return err
	}
	for _, note := range input.Notes {
		s.note("%s", note)
	}
	if !s.json {
		if err := plan.print(s.output, request.Skip != nil); err != nil {
			return err
		}
	}
	if request.Skip == nil && len(plan.Changes) > 0 {
		return fmt.Errorf("nothing was changed: %q%s got no floor; give --floors for every sequence, or --skip",
			plan.Changes[0].Name, when(len(plan.Changes) > 1, fmt.Sprintf(" and %d more", len(plan.Changes)-1)))
	}
	if request.DryRun {
		return s.result(plan, "dry run, nothing was changed")
	}

	if plan.Floors, err = applyFloors(s, input, false); err != nil {
		return err
	}
	if plan.UnsealReply, err = s.client.Unseal(s.ctx, request); err != nil {
		return err
	}
	return s.details(plan, append([]field{{"sealed", when(!plan.Sealed, "no")}}, recoveryFields(plan.Recovery)...))
}

// planUnseal changes nothing.
func planUnseal(s *session, input *floors.Input, request client.UnsealRequest) (plan unsealing, err error) {
	if plan.Floors, err = applyFloors(s, input, true); err != nil {
		return plan, err
	}
	request.DryRun = true
	if plan.UnsealReply, err = s.client.Unseal(s.ctx, request); err != nil {
		return plan, err
	}
	// The cluster has not seen the floors yet, so it plans to skip their sequences too.
	floored := make(map[string]bool, len(plan.Floors))
	for _, change := range plan.Floors {
		floored[change.Name] = !change.Past
		if change.Past && request.Skip == nil {
			return plan, fmt.Errorf("nothing was changed: the floor of %q is for a period that is over; give one for the current one, or --skip", change.Name)
		}
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(change client.Change) bool { return floored[change.Name] })
	return plan, nil
}

func applyFloors(s *session, input *floors.Input, dryRun bool) ([]client.Change, error) {
	shown := newProgress(s.stderr)
	defer shown.clear()
	return input.Apply(s.ctx, s.client, floors.Options{DryRun: dryRun, Progress: floorsProgress(shown)})
}

func (u unsealing) print(out output, skipping bool) error {
	if len(u.Floors)+len(u.Changes) == 0 {
		return nil
	}
	t := newTable(out.stdout, "NAME", "BY", "ACTION", "PERIOD", "FROM", "TO")
	rows := func(by string, changes []client.Change) {
		for _, c := range changes {
			t.row(c.Name, by, string(c.Action), c.Period, when(c.Action != client.Created, c.From.String()), c.To.String())
		}
	}
	rows("floor", u.Floors)
	rows(when(skipping, "skip"), u.Changes)
	if err := t.flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out.stdout)
	return err
}
