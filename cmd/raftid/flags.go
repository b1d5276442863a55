package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

var errNotANumber = errors.New("not a whole number below 2^63")

// decimal is the value of a number flag. pflag's own would read 0100, as a
// padded invoice number is written, as octal.
type decimal struct {
	set     func(int64)
	current string
}

func (d *decimal) Type() string   { return "number" }
func (d *decimal) String() string { return d.current }

func (d *decimal) Set(text string) error {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errNotANumber
	}
	d.set(value)
	d.current = text
	return nil
}

// number is a flag value that stores into target, whose value is the default.
func number[T ~int | ~int64](target *T) *decimal {
	return &decimal{set: func(value int64) { *target = T(value) }, current: strconv.FormatInt(int64(*target), 10)}
}

// optionalNumber is a flag value that leaves target nil unless it is given.
func optionalNumber[T ~int64](target **T) *decimal {
	return &decimal{set: func(value int64) { *target = new(T(value)) }}
}

// numberArgument reads the argument that the command's Use calls name.
func numberArgument(cmd *cobra.Command, name, text string) (value int64, err error) {
	if err := number(&value).Set(text); err != nil {
		return 0, usageErrorf(cmd, "%s %q is %v", name, text, err)
	}
	return value, nil
}

// countFlag adds -n, and returns where its value will be.
func countFlag(cmd *cobra.Command) *int {
	count := 1
	cmd.Flags().VarP(number(&count), "count", "n", "how many IDs to print, at most "+strconv.Itoa(client.MaxCount))
	return &count
}

// offer makes the shell complete a flag with the given words.
func offer(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// dataDirFlag adds --data-dir.
func dataDirFlag(cmd *cobra.Command, target *string, usage string) {
	cmd.Flags().StringVar(target, "data-dir", "", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("data-dir"))
}

// require refuses the first of the flags that is empty.
func require(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if cmd.Flags().Lookup(flag).Value.String() == "" {
			return usageErrorf(cmd, "--%s (or %s) is required", flag, variableOf(flag))
		}
	}
	return nil
}
