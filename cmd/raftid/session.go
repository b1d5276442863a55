package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

var devServers = []string{"http://127.0.0.1:7701", "http://127.0.0.1:7702", "http://127.0.0.1:7703"}

// session is one run of a command that talks to a cluster.
type session struct {
	output
	ctx    context.Context
	cmd    *cobra.Command
	config client.Config
	client *client.Client
}

// clientCommand gives cmd the flags that all clients share, and runs action
// with a client. Unless cmd has its own Args, they follow from its Use.
func clientCommand(cmd *cobra.Command, action func(s *session, args []string) error) *cobra.Command {
	s := &session{cmd: cmd}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&s.config.Servers, "server", nil, "`URLs` of the nodes, comma-separated (default: those of raftid dev)")
	token := secretFlag(flags, "token", "the token")
	caFile := flags.String("ca-file", "", "trust the certificates in this PEM `file` instead of the system's")
	flags.DurationVar(&s.config.Timeout, "timeout", client.DefaultTimeout, "how long one call may take, with its retries")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	if cmd.Args == nil {
		cmd.Args = argsInUse
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s.ctx, s.stdout, s.stderr = cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
		if !flags.Changed("server") {
			s.config.Servers = devServers
		}
		if s.config.Token, err = token.read(); err != nil {
			return err
		}
		if s.config.TLS, err = trust(*caFile); err != nil {
			return err
		}
		if s.client, err = client.New(s.config); err != nil {
			return err
		}
		err = action(s, args)
		return s.advise(errors.Join(err, s.client.Close()))
	}
	return cmd
}

// trust returns TLS settings that accept what the certificates in file have signed.
func trust(file string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file == "" {
		return config, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", file)
	}
	return config, nil
}
