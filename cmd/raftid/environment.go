package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// fromEnvironment annotates a flag whose value came from its variable.
const fromEnvironment = "from-environment"

func variableOf(flag string) string {
	return "RAFTID_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment gives each flag that is not on the command line the value of
// its variable. An empty variable counts as unset.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value := os.Getenv(variableOf(flag.Name))
		if err != nil || value == "" || flag.Changed || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if err = flags.Set(flag.Name, value); err != nil {
			err = usageError(fmt.Sprintf("%s: %v", variableOf(flag.Name), err))
			return
		}
		err = flags.SetAnnotation(flag.Name, fromEnvironment, []string{value})
	})
	return err
}

// typed reports whether a flag is on the command line. A variable may be meant
// for another command, so only typed flags can contradict each other.
func typed(flags *pflag.FlagSet, name string) bool {
	flag := flags.Lookup(name)
	return flag.Changed && flag.Annotations[fromEnvironment] == nil
}

// secretSource is a secret that comes from a file or a variable, and never
// from the command line, which other users can see.
type secretSource struct {
	name string
	file string
}

// secretFlag adds --NAME-file, which overrides RAFTID_NAME.
func secretFlag(flags *pflag.FlagSet, name, what string) *secretSource {
	s := &secretSource{name: name}
	flags.StringVar(&s.file, name+"-file", "", fmt.Sprintf("read %s from this `file` instead of %s", what, variableOf(name)))
	return s
}

// read returns the secret without the white space around it, or "" if none is given.
func (s *secretSource) read() (string, error) {
	if s.file == "" {
		return strings.TrimSpace(os.Getenv(variableOf(s.name))), nil
	}
	text, err := os.ReadFile(s.file)
	if err != nil {
		return "", fmt.Errorf("--%s-file: %w", s.name, err)
	}
	secret := strings.TrimSpace(string(text))
	if secret == "" {
		// Carrying on without it would turn the protection off.
		return "", fmt.Errorf("--%s-file: %s is empty", s.name, s.file)
	}
	return secret, nil
}
