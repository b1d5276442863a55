package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/node"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a new, sealed cluster of one from a backup",
		Long: `Make a new cluster of one in an empty directory, from a backup in FILE, or on the
standard input if FILE is "-". Start it with "raftid serve", and let other nodes join.

The backup lacks what was issued after it was taken, so the cluster is sealed:
it issues nothing until "raftid unseal".`,
		Example: "  raftid restore raftid.backup --data-dir /var/lib/raftid",
		Args:    argsInUse,
	}
	var dataDir string
	dataDirFlag(cmd, &dataDir, "the empty `directory` to restore into; required")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := require(cmd, "data-dir"); err != nil {
			return err
		}
		file := os.Stdin
		if args[0] != "-" {
			if file, err = os.Open(args[0]); err != nil {
				return err
			}
			defer file.Close()
		}
		info, err := file.Stat()
		if err != nil {
			return err
		}
		read := &meter{progress: newProgress(cmd.ErrOrStderr()), verb: "restored", total: info.Size()}
		err = node.Restore(dataDir, io.TeeReader(file, read))
		if read.clear(); err != nil {
			return err
		}
		return output{stdout: cmd.OutOrStdout()}.result(nil,
			`restored a sealed cluster of one into %s; start it with "raftid serve", then see "raftid unseal --help"`, dataDir)
	}
	return cmd
}
