package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"
)

func secretCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "secret",
		Short: "Print a fresh secret, for RAFTID_SECRET or RAFTID_TOKEN",
		Args:  argsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), rand.Text()+rand.Text())
			return err
		},
	}
}
