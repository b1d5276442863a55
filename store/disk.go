package store

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	fullRetry = 200 * time.Millisecond
	// hungAfter is how long a write to the log may take before the disk counts as hung.
	hungAfter = 10 * time.Second
)

// Disk is the gate that every write passes. On a full disk a write waits for
// room instead of failing, because Raft panics when it cannot save its term.
type Disk struct {
	path    string
	options Options

	waiting   atomic.Int32 // writes that found the disk full
	appending atomic.Pointer[time.Time]
}

// Trouble says why the node cannot write, or returns nil.
func (d *Disk) Trouble() error {
	if d.waiting.Load() > 0 {
		return fmt.Errorf("the disk that holds %s is full", d.path)
	}
	if since := d.appending.Load(); since != nil && time.Since(*since) > hungAfter {
		return fmt.Errorf("the disk that holds %s has not finished a write in %s", d.path, hungAfter)
	}
	return nil
}

// write runs attempt until it does not fail for lack of room.
func (d *Disk) write(step string, attempt func() error) error {
	err := d.try(step, attempt)
	if !isFull(err) || d.options.FailWhenFull {
		return err
	}
	if d.waiting.Add(1) == 1 {
		d.options.Logger.Error("the disk is full: this node steps aside until there is room", "data_dir", d.path, "error", err)
	}
	for isFull(err) {
		time.Sleep(fullRetry)
		err = d.try(step, attempt)
	}
	if d.waiting.Add(-1) == 0 {
		d.options.Logger.Info("the disk has room again", "data_dir", d.path)
	}
	return err
}

func (d *Disk) try(step string, attempt func() error) error {
	if before := d.options.BeforeWrite; before != nil {
		if err := before(step); err != nil {
			return err
		}
	}
	return attempt()
}

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
