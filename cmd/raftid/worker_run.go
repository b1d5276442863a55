package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/workerrun"
)

func workerRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a program with a leased worker ID in RAFTID_WORKER_ID",
		Long: `Run a program with a leased worker ID in RAFTID_WORKER_ID and RAFTID_DATACENTER_ID.

The lease is renewed while the program runs. Signals and the exit status are
passed on. If the lease cannot be renewed, the program is stopped before it ends.
The program uses this host's clock, so keep that right.`,
		Example: `  raftid worker run --module billing -- java -jar billing.jar`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf(cmd, "COMMAND is missing")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	// The program's own flags are not ours, with or without the "--".
	flags.SetInterspersed(false)
	namespace := namespaceFlag(cmd)
	module := flags.String("module", "", "the lease's label in listings (default: the program's name)")
	ttl := flags.Duration("ttl", 0, "the length of the lease (default 10m)")
	grace := flags.Duration("grace", 10*time.Second, "the time from SIGTERM to SIGKILL when the lease is ending, at most a quarter of it")
	return clientCommand(cmd, func(s *session, args []string) error {
		if *grace < 0 {
			return usageErrorf(cmd, "--grace must not be negative")
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		layout, err := s.client.Layout(s.ctx, *namespace)
		if err != nil {
			return err
		}
		host, _ := os.Hostname() // only a label
		status, err := workerrun.Run(s.ctx, workerrun.Config{
			Command: args,
			Guard:   []string{self, "worker", "guard"},
			Layout:  layout,
			Leaser:  s.client.Leaser(*namespace),
			Request: client.LeaseRequest{Module: cmp.Or(*module, filepath.Base(args[0])), Host: host, TTL: client.Duration(*ttl)},
			Grace:   *grace,
			Wall:    time.Now,
			Warn: func(err error) {
				fmt.Fprintln(s.stderr, "raftid: could not renew the lease:", printable(err.Error()))
			},
		})
		if err == nil && status != 0 {
			return exitStatus(status)
		}
		return err
	})
}

func workerGuardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "guard", Short: `Kill the program of a "worker run" that has died`, Hidden: true, Args: argsInUse,
		RunE: func(*cobra.Command, []string) error { return workerrun.Guard() },
	}
}
