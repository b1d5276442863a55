package hooks

import (
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"
)

// Wall is the node's wall clock.
func (b *Board) Wall() time.Time {
	return time.Now().Round(0).Add(time.Duration(b.ClockShift.Load() + b.ClockStep.Load()))
}

// BeforeWrite is the node's disk.
func (b *Board) BeforeWrite(step string) error {
	index := slices.Index(Steps, step)
	b.writes[index].Add(1)
	if b.crashStep.Load() == int32(index)+1 && b.crashAfter.Add(-1) < 0 {
		b.crashStep.Store(0)
		b.Crashed.Store(true)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	if delay := b.DiskDelay.Load(); delay > 0 {
		done := time.Now().Add(time.Duration(delay/2 + rand.Int64N(delay/2+1)))
		for time.Now().Before(done) && b.DiskDelay.Load() > 0 {
			time.Sleep(pollInterval)
		}
	}
	if b.DiskFull.Load() {
		return syscall.ENOSPC
	}
	return nil
}
