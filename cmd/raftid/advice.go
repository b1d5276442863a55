package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"syscall"

	"github.com/raftid/raftid/client"
)

// advise words an error's way out in commands, flags and variables.
func (s *session) advise(err error) error {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, refused := errors.AsType[*client.Error](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w; give its CA with --ca-file", err)
	case errors.Is(err, client.ErrUnauthorized) && s.config.Token == "":
		return errors.New("this needs a token; set RAFTID_TOKEN or --token-file")
	case errors.Is(err, client.ErrUnavailable) && errors.Is(err, syscall.ECONNREFUSED) && !s.cmd.Flags().Changed("server"):
		return fmt.Errorf(`%w; is "raftid dev" running? Other nodes are named with --server`, err)
	case refused:
		return inCommands(err)
	}
	return err
}

// inCommands replaces the HTTP calls that a server suggests with the commands that make them.
func inCommands(err error) error {
	message := err.Error()
	for _, rule := range []struct{ call, command string }{
		{`PUT /v1/sequences/([\w.:~-]+)`, `"raftid sequence create $1"`},
		{`POST /v1/sequences/([\w.:~-]+)/next`, `"raftid next $1"`},
		{`POST /v1/sequences/([\w.:~-]+)/records`, `"raftid record add $1"`},
		{`PUT /v1/snowflakes/([\w.:-]+)`, `"raftid snowflake create $1"`},
		{`, or pass start$`, `, or "raftid next" with --start`},
		{`; pass force\b`, `; pass --force`},
	} {
		message = regexp.MustCompile(rule.call).ReplaceAllString(message, rule.command)
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
