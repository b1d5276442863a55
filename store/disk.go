package store

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	fullRetry = 200 * time.Millisecond
	// hungAfter is how long a write may take before the disk counts as hung.
	hungAfter = 10 * time.Second
)

// Disk is the gate that every write passes. On a full disk a write waits for
// room instead of failing, because Raft panics when it cannot save its term.
type Disk struct {
	path    string
	options Options

	waiting   atomic.Int32 // writes that found the disk full
	impatient atomic.Bool

	mu    sync.Mutex
	began []time.Time // of the writes under way, oldest first
}

// StopWaiting makes writes fail on a full disk. It is for when Raft is not running.
func (d *Disk) StopWaiting() { d.impatient.Store(true) }

// Trouble says why the node cannot write, or returns nil.
func (d *Disk) Trouble() error {
	if d.waiting.Load() > 0 {
		return fmt.Errorf("the disk that holds %s is full", d.path)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.began) > 0 && time.Since(d.began[0]) > hungAfter {
		return fmt.Errorf("the disk that holds %s has not finished a write in %s", d.path, hungAfter)
	}
	return nil
}

// write runs attempt until it does not fail for lack of room.
func (d *Disk) write(step string, attempt func() error) error {
	err := d.try(step, attempt)
	if !isFull(err) || d.impatient.Load() {
		return err
	}
	if d.waiting.Add(1) == 1 {
		d.options.Logger.Error("the disk is full: this node steps aside until there is room", "data_dir", d.path, "error", err)
	}
	for isFull(err) && !d.impatient.Load() {
		time.Sleep(fullRetry)
		err = d.try(step, attempt)
	}
	if d.waiting.Add(-1) == 0 && err == nil {
		d.options.Logger.Info("the disk has room again", "data_dir", d.path)
	}
	return err
}

func (d *Disk) try(step string, attempt func() error) error {
	defer d.time()()
	if before := d.options.BeforeWrite; before != nil {
		if err := before(step); err != nil {
			return err
		}
	}
	return attempt()
}

// time notes that a write begins, and returns what ends it.
func (d *Disk) time() (end func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	began := time.Now()
	d.began = append(d.began, began)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		i := slices.Index(d.began, began)
		d.began = slices.Delete(d.began, i, i+1)
	}
}

// isFull goes by the text, since Raft's log cache and bbolt keep only that of some errors.
func isFull(err error) bool {
	return err != nil && (strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error()))
}
