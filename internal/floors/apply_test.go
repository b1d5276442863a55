package floors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
)

// flakyCluster takes floors until it has applied healthy calls.
type flakyCluster struct{ healthy int }

func (c *flakyCluster) Import(_ context.Context, request api.ImportRequest) (api.ImportReply, error) {
	if !request.DryRun {
		if c.healthy == 0 {
			return api.ImportReply{}, api.Errorf(api.Unavailable, "there is no leader")
		}
		c.healthy--
	}
	return api.ImportReply{Changes: make([]api.Change, len(request.Floors))}, nil
}

func TestAnInterruptedImportSaysHowFarItCame(t *testing.T) {
	var shown []string
	_, err := read(t, leafTable(2500)).Apply(t.Context(), &flakyCluster{healthy: 2}, Options{Progress: func(step string, done, total int) {
		shown = append(shown, fmt.Sprintf("%s %d/%d", step, done, total))
	}})
	if !errors.Is(err, api.Unavailable) || !strings.Contains(err.Error(), "after 2000 of 2500 sequences, and is safe to run again") {
		t.Errorf("got %v", err)
	}
	if want := []string{"checked 1000/2500", "checked 2000/2500", "checked 2500/2500", "imported 1000/2500", "imported 2000/2500"}; !slices.Equal(shown, want) {
		t.Errorf("progress was %q, want %q", shown, want)
	}
}
