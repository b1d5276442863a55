package main

import (
	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/node"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Found a cluster of one node, once",
		Long: `Found a cluster of one node in an empty directory; then start it with "raftid serve".

Keep this out of start-up scripts: after the loss of the directory it would found
a new cluster, which would issue the same IDs again.`,
		Args: argsInUse,
	}
	var dataDir string
	dataDirFlag(cmd, &dataDir, "the `directory` for the node's data; required")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := require(cmd, "data-dir"); err != nil {
			return err
		}
		if err := node.Init(dataDir); err != nil {
			return err
		}
		return output{stdout: cmd.OutOrStdout()}.result(nil, `founded a cluster of one in %s; start it with "raftid serve" on that directory`, dataDir)
	}
	return cmd
}
