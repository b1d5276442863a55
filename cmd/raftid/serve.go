package main

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/logging"
	"github.com/raftid/raftid/internal/node"
)

// seams is filled in only by a build with the chaos tag.
var seams node.Seams

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one node",
		Long: `Run one node. The same flags are harmless on every start.

An empty node founds a cluster with --peers, joins one with --join, and with
neither waits for "raftid cluster join". A cluster of one needs "raftid init".

Secrets come from the environment or from files, never from the command line:
  RAFTID_SECRET         the cluster secret, the same on all nodes; required
  RAFTID_TOKEN          the admin token; without one, only loopback is served
  RAFTID_SECRET_ACCEPT  other secrets to accept while the secret is being changed
"raftid secret" prints a fresh one.`,
		Example: `  raftid serve --name n1 --data-dir /var/lib/raftid --http 10.0.0.1:7701 --peer 10.0.0.1:7801 \
    --peers 10.0.0.1:7801,10.0.0.2:7801,10.0.0.3:7801`,
		Args: argsInUse,
	}
	var config node.Config
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Name, "name", "", "the node's name, unique in the cluster; required")
	dataDirFlag(cmd, &config.DataDir, "the `directory` for the node's data; required")
	flags.StringVar(&config.HTTP, "http", defaultHTTPAddress, "the `address` to serve HTTP on")
	flags.StringVar(&config.Peer, "peer", "127.0.0.1:7801", "the `address` to listen on for other nodes")
	flags.StringVar(&config.Advertise, "advertise", "", "the `address` at which other nodes reach --peer, if it differs")
	flags.StringSliceVar(&config.Peers, "peers", nil, "the peer `addresses` of all founders, the same list on each")
	flags.StringSliceVar(&config.Join, "join", nil, "peer `addresses` of a running cluster to join")
	flags.StringVar(&config.Redis, "redis", "", "the `address` to serve the Redis protocol on (default: none)")
	flags.StringSliceVar(&config.RedisCreate, "redis-create", nil, "`patterns` of the keys that Redis clients may create (default: all)")
	secret := secretFlag(flags, "secret", "the cluster secret")
	accepted := secretFlag(flags, "secret-accept", "other accepted secrets, one a line,")
	token := secretFlag(flags, "token", "the admin token")
	flags.BoolVar(&config.AnonymousIssue, "anonymous-issue", false, "let callers without a token draw IDs from what exists")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "serve HTTP and Redis over TLS with this certificate `file`; reloaded when it changes")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the `file` with the key of --tls-cert")
	var level slog.Level
	flags.Func("log-level", "the lowest `level` to log: debug, info, warn or error (default info)", func(text string) error {
		if level.UnmarshalText([]byte(text)) != nil {
			return errors.New("use debug, info, warn or error")
		}
		return nil
	})
	offer(cmd, "log-level", "debug", "info", "warn", "error")
	logJSON := flags.Bool("log-json", false, "log JSON lines instead of text")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := require(cmd, "name", "data-dir"); err != nil {
			return err
		}
		if config.Secret, err = secret.read(); err != nil {
			return err
		}
		if config.Token, err = token.read(); err != nil {
			return err
		}
		others, err := accepted.read()
		if err != nil {
			return err
		}
		for line := range strings.Lines(others) {
			if other := strings.TrimSpace(line); other != "" {
				config.AcceptedSecrets = append(config.AcceptedSecrets, other)
			}
		}
		config.Version, config.Seams = buildVersion(), seams
		config.Logger = logging.New(cmd.ErrOrStderr(), level, *logJSON)
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		return withTunedHeap(func() error { return node.Run(ctx, config) })
	}
	return cmd
}
