package main

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const megabyte = 1e6

// Lines of /proc/PID/status. Both count the mapped pages of the state file.
const (
	resident     = "VmRSS:"
	peakResident = "VmHWM:"
)

// wordsAfter returns the words that follow the first label in a file.
func wordsAfter(path, label string) []string {
	_, rest, found := strings.Cut(string(must(os.ReadFile(path))), label)
	if !found {
		check(fmt.Errorf("%s has no %q", path, label))
	}
	return strings.Fields(rest)
}

func parse(word string) float64 { return must(strconv.ParseFloat(word, 64)) }

// largest returns the most that any node measures.
func (c *cluster) largest(measure func(*node) float64) (most float64) {
	for _, n := range c.nodes {
		most = max(most, measure(n))
	}
	return most
}

// memory returns the megabytes of the node that has the most.
func (c *cluster) memory(line string) float64 {
	return c.largest(func(n *node) float64 {
		return parse(wordsAfter(fmt.Sprintf("/proc/%d/status", n.Process().PID()), line)[0]) * 1024 / megabyte
	})
}

// disk returns the megabytes in the largest data directory.
func (c *cluster) disk() float64 {
	return c.largest(func(n *node) (size float64) {
		// A file may vanish during the walk, and then takes no space.
		_ = filepath.WalkDir(n.DataDir, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil {
				size += float64(info.Size()) / megabyte
			}
			return nil
		})
		return size
	})
}

// cpuSeconds is the node's user and system time so far.
func (n *node) cpuSeconds() float64 {
	// The indexes count from the field after the command's name.
	const user, system, ticksPerSecond = 11, 12, 100
	fields := wordsAfter(fmt.Sprintf("/proc/%d/stat", n.Process().PID()), ") ")
	return (parse(fields[user]) + parse(fields[system])) / ticksPerSecond
}

// idleCPU waits, and returns the percentage of a core that the busiest node used.
func (s *session) idleCPU(c *cluster, wait time.Duration) float64 {
	before := make(map[*node]float64)
	for _, n := range c.nodes {
		before[n] = n.cpuSeconds()
	}
	s.sleep(wait)
	return c.largest(func(n *node) float64 { return 100 * (n.cpuSeconds() - before[n]) / wait.Seconds() })
}

// metric reads one of the node's metrics that has no labels.
func (n *node) metric(ctx context.Context, name string) (float64, error) {
	text, err := n.client.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("%s has no metric %s", n.Name, name)
}

// socketAt names the loopback TCP socket with the given ends as its holder's
// descriptors do. It returns "" if the socket has been closed.
func socketAt(local, remote net.Addr) string {
	const localColumn, remoteColumn, inodeColumn = 1, 2, 9
	port := func(address net.Addr) string { return fmt.Sprintf(":%04X", address.(*net.TCPAddr).Port) }
	localPort, remotePort := port(local), port(remote)
	table, _ := os.ReadFile("/proc/net/tcp") // the harness has read /proc before
	for line := range strings.Lines(string(table)) {
		if !strings.Contains(line, localPort) {
			continue
		}
		if columns := strings.Fields(line); strings.HasSuffix(columns[localColumn], localPort) && strings.HasSuffix(columns[remoteColumn], remotePort) {
			return "socket:[" + columns[inodeColumn] + "]"
		}
	}
	return ""
}

func holdsSocket(pid int, socket string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is valid
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, err := os.Readlink(descriptor)
		return err == nil && target == socket
	})
}
