package floors

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

// floorsPerCall keeps a call under the body limit, even with the longest names.
const floorsPerCall = 1000

// Importer is the cluster that takes floors. A *client.Client is one.
type Importer interface {
	Import(context.Context, api.ImportRequest) (api.ImportReply, error)
}

// Progress is told how many rows a step has done. total is 0 if it is unknown.
type Progress func(step string, done, total int)

func (p Progress) report(step string, done, total int) {
	if p != nil {
		p(step, done, total)
	}
}

// Options say how floors are applied.
type Options struct {
	// Headroom is how many further numbers each sequence passes over.
	Headroom int64
	DryRun   bool
	Progress Progress
}

// Apply raises the cluster's marks to the floors, and returns one Change for
// each. The cluster checks them all before it is asked to change anything.
func (in *Input) Apply(ctx context.Context, cluster Importer, options Options) ([]api.Change, error) {
	changes, err := in.send(ctx, cluster, options, true)
	if err != nil {
		return nil, fmt.Errorf("nothing was imported: %w", err)
	}
	if options.DryRun {
		return changes, nil
	}
	if changes, err = in.send(ctx, cluster, options, false); err != nil {
		return nil, fmt.Errorf("the import stopped after %d of %d sequences, and is safe to run again: %w", len(changes), len(in.Floors), err)
	}
	return changes, nil
}

// send returns the changes so far, even with an error.
func (in *Input) send(ctx context.Context, cluster Importer, options Options, dryRun bool) ([]api.Change, error) {
	step := "imported"
	if dryRun {
		step = "checked"
	}
	changes := make([]api.Change, 0, len(in.Floors))
	for floors := range slices.Chunk(in.Floors, floorsPerCall) {
		reply, err := cluster.Import(ctx, api.ImportRequest{Floors: floors, Headroom: api.Int64(options.Headroom), DryRun: dryRun})
		if err != nil {
			return changes, in.locate(floors, err)
		}
		changes = append(changes, reply.Changes...)
		options.Progress.report(step, len(changes), len(in.Floors))
	}
	return changes, nil
}

// locate adds the line of the floor that a refusal names, if it names one.
func (in *Input) locate(floors []api.Floor, refusal error) error {
	message := refusal.Error()
	for _, floor := range floors {
		if line, ok := in.lines[floor.Name]; ok && strings.Contains(message, "sequence "+strconv.Quote(floor.Name)) {
			return atLine(line, refusal)
		}
	}
	return refusal
}
