package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

func workerCommand() *cobra.Command {
	return group("worker", "Lease snowflake worker IDs and see who holds them",
		workerListCommand(),
		workerRunCommand(),
		workerGuardCommand(),
	)
}

func workerListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [NAMESPACE]", Aliases: []string{"ls"}, Short: "List the worker IDs that are leased"}
	namespace := namespaceFlag(cmd)
	return clientCommand(cmd, func(s *session, args []string) error {
		return listing(s.output, "workers", s.client.Workers(s.ctx, optional(args, 0, *namespace)),
			[]string{"WORKER", "MODULE", "HOST", "STATE", "CREATED", "RENEWED", "EXPIRES"},
			func(w client.Worker) []string {
				state := "held"
				if w.Released {
					state = "released"
				}
				return []string{
					strconv.FormatInt(w.Worker, 10), w.Module, w.Host, state,
					timeText(w.CreatedAt), timeText(w.RenewedAt), timeText(w.NotAfter),
				}
			})
	})
}

// namespaceFlag adds --namespace, and returns where its value will be.
func namespaceFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("namespace", client.DefaultNamespace, "the snowflake namespace")
}
