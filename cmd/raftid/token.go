package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

func tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke access tokens",
		tokenCreateCommand(),
		tokenListCommand(),
		tokenRevokeCommand(),
	)
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token and print it, this once",
		Long: `Create a token and print it. The cluster keeps only its hash.

Scopes:
  issue  draws IDs, adds records and holds leases
  read   sees everything and changes nothing
  admin  does everything`,
		Example: "  raftid token create billing --scope issue --pattern 'invoice*'",
	}
	var spec client.TokenSpec
	cmd.Flags().StringVar((*string)(&spec.Scope), "scope", string(client.ScopeIssue), "issue, read or admin")
	cmd.Flags().StringSliceVar(&spec.Patterns, "pattern", nil, "reach only names that match one of these `patterns`, in which * is any text")
	offer(cmd, "scope", "issue", "read", "admin")
	return clientCommand(cmd, func(s *session, args []string) error {
		if cmd.Flags().Changed("pattern") && len(spec.Patterns) == 0 {
			return usageErrorf(cmd, "--pattern is empty; leave it out to reach every name")
		}
		spec.Name = args[0]
		token, err := s.client.CreateToken(s.ctx, spec)
		if err != nil {
			return err
		}
		if !s.json {
			s.note("created %s token %s; it will not be shown again", token.Scope, token.Name)
		}
		return s.result(token, "%s", token.Secret)
	})
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the tokens"}
	return clientCommand(cmd, func(s *session, _ []string) error {
		return listing(s.output, "tokens", s.client.Tokens(s.ctx), []string{"NAME", "SCOPE", "PATTERNS", "CREATED"},
			func(token client.Token) []string {
				return []string{token.Name, string(token.Scope), strings.Join(token.Patterns, ","), timeText(token.CreatedAt)}
			})
	})
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "Revoke a token, on open connections too"}
	return clientCommand(cmd, func(s *session, args []string) error {
		revocation, err := s.client.RevokeToken(s.ctx, args[0])
		if err != nil {
			return err
		}
		if len(revocation.Silent) > 0 {
			s.note("not confirmed by %s; a node refuses the token once it has caught up", strings.Join(revocation.Silent, ", "))
		}
		return s.result(revocation, "revoked token %s", args[0])
	})
}
