package dev

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/raftid/raftid/internal/localcluster"
)

// loadSecret returns the cluster secret kept in dir, and makes it at the first run.
func loadSecret(dir string) (string, error) {
	file := filepath.Join(dir, "secret")
	kept, err := os.ReadFile(file)
	if secret := strings.TrimSpace(string(kept)); secret != "" {
		return secret, nil
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	secret := rand.Text() + rand.Text()
	return secret, os.WriteFile(file, []byte(secret+"\n"), 0o600)
}

func checkPorts(nodes []*localcluster.Node) error {
	// All are held at once, so that ports which overlap each other show up too.
	for _, node := range nodes {
		for _, port := range []struct {
			number        int
			address, flag string
		}{
			{node.Ports.HTTP, node.HTTPAddress(), "--http-port"},
			{node.Ports.Peer, node.PeerAddress(), "--peer-port"},
			{node.Ports.Redis, node.RedisAddress(), "--redis-port"},
		} {
			if port.number == 0 {
				continue
			}
			listener, err := net.Listen("tcp", port.address)
			if errors.Is(err, syscall.EADDRINUSE) {
				return fmt.Errorf("port %d is in use, perhaps by another raftid dev; stop that, or choose other ports with %s or --free-ports",
					port.number, port.flag)
			} else if err != nil {
				return fmt.Errorf("%s: %w", port.flag, err)
			}
			defer listener.Close()
		}
	}
	return nil
}

// explainExit replaces the error of a failed start with the last words of a
// node that gave up, if one did.
func explainExit(nodes []*localcluster.Node, err error) error {
	for _, node := range nodes {
		if node.Process() == nil || node.Running() {
			continue
		}
		log, _ := os.ReadFile(node.LogFile) // without it, err is all there is to say
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		if reason, ok := strings.CutPrefix(lines[len(lines)-1], "raftid: "); ok {
			return fmt.Errorf("%s could not start: %s", node.Name, reason)
		}
	}
	return err
}
