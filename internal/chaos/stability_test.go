package chaos

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestBusyMachineCausesNoElection(t *testing.T) {
	if *stability == 0 {
		t.Skip("pass -stability 10m to run it")
	}
	h := newHarness(t, binary)
	h.useDefaultSnapshots()
	h.heal()
	h.run(everything()...)
	before := h.status()

	// Twice as many spinning threads as cores, with room left for the clients.
	spinners := 2 * runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(spinners + runtime.NumCPU()))
	ctx, cancel := context.WithTimeout(t.Context(), *stability)
	defer cancel()
	var stress errgroup.Group
	for range spinners {
		stress.Go(func() error {
			for block := make([]byte, 1<<16); ctx.Err() == nil; {
				sum := sha256.Sum256(block)
				copy(block, sum[:])
			}
			return nil
		})
	}
	stress.Go(func() error { return keepDiskBusy(ctx, filepath.Join(h.dir, "ballast")) })
	h.must(stress.Wait())

	h.finish()
	if after := h.status(); after.Term != before.Term {
		t.Errorf("the term went from %d to %d", before.Term, after.Term)
	}
	t.Logf("%d IDs in %s", h.ids(), *stability)
}

// keepDiskBusy writes and syncs one file, over and over.
func keepDiskBusy(ctx context.Context, path string) error {
	const blockBytes, blocks = 8 << 20, 32
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	block := make([]byte, blockBytes)
	for i := int64(0); ctx.Err() == nil && err == nil; i++ {
		if _, err = file.WriteAt(block, i%blocks*blockBytes); err == nil {
			err = file.Sync()
		}
	}
	return errors.Join(err, file.Close(), os.Remove(path))
}
