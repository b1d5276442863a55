package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/localcluster"
)

const defaultHTTPAddress = "127.0.0.1:7701"

func healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Succeed only if a node is ready",
		Long: `Succeed only if a node is a member, has caught up and is in touch with a leader.

Without --server it asks the node on this machine, by the variables that node
was started with (RAFTID_HTTP and RAFTID_TLS_CERT), so it can be a container's
health check as it is. With --server, every node listed must be ready.`,
		Example: "  raftid health --server http://127.0.0.1:7701,http://127.0.0.1:7702 --wait 30s",
	}
	wait := cmd.Flags().Duration("wait", 0, "keep asking for this long")
	address := cmd.Flags().String("http", defaultHTTPAddress, "the `address` that the local node listens on")
	certFile := cmd.Flags().String("tls-cert", "", "the local node's certificate `file`, if it uses TLS")
	clientCommand(cmd, func(s *session, _ []string) error {
		config := s.config
		// A node's own RAFTID_HTTP outranks a RAFTID_SERVER that is set for other commands.
		if flags := cmd.Flags(); !flags.Changed("server") || flags.Changed("http") && !typed(flags, "server") {
			server, err := localURL(*address, *certFile != "")
			if err != nil {
				return usageErrorf(cmd, "--http: %v", err)
			}
			config.Servers = []string{server}
			// The certificate names the node as others reach it, and may have been
			// replaced on disk. Nothing secret is sent, and only a status is read.
			config.TLS = &tls.Config{InsecureSkipVerify: true}
		}
		config.Token = ""

		var probes errgroup.Group
		for _, server := range config.Servers {
			one := config
			one.Servers = []string{server}
			probes.Go(func() error { return awaitReady(s.ctx, one, *wait) })
		}
		if err := probes.Wait(); err != nil {
			return err
		}
		return s.result(struct {
			Ready []string `json:"ready"`
		}{config.Servers}, "ready: %s", strings.Join(config.Servers, ", "))
	})
	cmd.Flags().Lookup("server").Usage = "`URLs` of the nodes to ask, comma-separated (default: the local node)"
	return cmd
}

// localURL is where this machine reaches a node that listens on address.
func localURL(address string, secure bool) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	// Go listens on both IP versions for either wildcard.
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return cmp.Or(when(secure, "https://"), "http://") + net.JoinHostPort(host, port), nil
}

func awaitReady(ctx context.Context, config client.Config, wait time.Duration) (err error) {
	node, err := client.New(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	if wait <= 0 {
		return node.Ready(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errors.New("not ready after "+wait.String()))
	defer cancel()
	return localcluster.Poll(ctx, func() error { return node.Ready(ctx) })
}
