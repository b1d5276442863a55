package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	root := group("raftid", "Issue IDs that never repeat, from a small Raft cluster")
	root.Long = `raftid issues IDs that never repeat, from a small Raft cluster.

To try it, run "raftid dev", and then "raftid next demo" in another terminal.
Every flag is also an environment variable: --data-dir is RAFTID_DATA_DIR.`
	root.Version = buildVersion()
	root.SetVersionTemplate("raftid {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) }
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageErrorf(cmd, "%v", err) })

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Get IDs:",
		nextCommand(),
		sequenceCommand(),
		recordCommand(),
		snowflakeCommand(),
		workerCommand(),
	)
	section("Run nodes:",
		devCommand(),
		serveCommand(),
		initCommand(),
		secretCommand(),
	)
	section("Operate a cluster:",
		clusterCommand(),
		healthCommand(),
		tokenCommand(),
		backupCommand(),
		restoreCommand(),
		unsealCommand(),
		benchCommand(),
	)
	root.AddCommand(versionCommand())
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	refuseUnknown(completion)
	return root
}

// run runs one command line and returns the exit status.
func run(args []string) int {
	cobra.EnableCommandSorting = false
	root := rootCommand()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "raftid:", printable(strings.ReplaceAll(err.Error(), "\n", "; ")))
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	return 1
}

// exitStatus is an error that ends the program with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usageErrorf(cmd *cobra.Command, format string, args ...any) error {
	return usageError(fmt.Sprintf("%s; see %q", fmt.Sprintf(format, args...), cmd.CommandPath()+" --help"))
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	refuseUnknown(cmd)
	return cmd
}

// refuseUnknown makes a mistyped subcommand an error. Left to itself, cobra
// answers with the help text and success.
func refuseUnknown(cmd *cobra.Command) {
	cmd.Args, cmd.SuggestionsMinimumDistance, cmd.DisableFlagsInUseLine = cobra.ArbitraryArgs, 2, true
	// The flags of a mistyped subcommand must not hide the mistake.
	cmd.Flags().SetInterspersed(false)
	// Otherwise a --json in front of a subcommand would take that for its value.
	cmd.Flags().Bool("json", false, "")
	cmd.Flags().Lookup("json").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			return usageError(fmt.Sprintf("unknown command %q; did you mean %q?", args[0], cmd.CommandPath()+" "+similar[0]))
		}
		return usageErrorf(cmd, "unknown command %q", args[0])
	}
}

// argsInUse checks the arguments against the words of the command's Use, of
// which those in brackets are optional.
func argsInUse(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > len(words):
		return usageErrorf(cmd, "unexpected argument %q", args[len(words)])
	case len(args) < len(words) && !strings.HasPrefix(words[len(args)], "["):
		return usageErrorf(cmd, "%s is missing", words[len(args)])
	}
	return nil
}

// optional returns the argument at index i, or fallback if there is none.
func optional(args []string, i int, fallback string) string {
	if i < len(args) {
		return args[i]
	}
	return fallback
}

// interruptible is for commands with something to tidy up. Its context ends
// at the first SIGINT or SIGTERM; the second ends the program.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
