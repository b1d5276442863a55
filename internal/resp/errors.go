package resp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

// replyError is an error as the client sees it, beginning with Redis's code.
type replyError string

func (e replyError) Error() string { return string(e) }

// Clients match on these texts, so they are Redis's to the letter.
const (
	errSyntax          replyError = "ERR syntax error"
	errNotInteger      replyError = "ERR value is not an integer or out of range"
	errNotInt32        replyError = "ERR value is out of range, value must between -2147483648 and 2147483647"
	errOverflow        replyError = "ERR increment or decrement would overflow"
	errDatabase        replyError = "ERR DB index is out of range"
	errCursor          replyError = "ERR invalid cursor"
	errTooManyClients  replyError = "ERR max number of clients reached"
	errProtocolNumber  replyError = "ERR Protocol version is not an integer or out of range"
	errProtocolVersion replyError = "NOPROTO unsupported protocol version"
	errNoAuth          replyError = "NOAUTH Authentication required."
	errWrongPassword   replyError = "WRONGPASS invalid username-password pair or user is disabled."
	errExecAborted     replyError = "EXECABORT Transaction discarded because of previous errors."
	errNoPassword      replyError = "ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?"
	errHelloNoAuth replyError = "NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
		"HELLO AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time"
)

// What Redis would do and raftid will not.
const (
	errLowers    replyError = "ERR raftid never lowers a counter, since its numbers would be issued again"
	errDeletes   replyError = "ERR raftid does not delete keys, since they would start again at 1 and repeat their numbers; if that is what you want, use EXPIRE"
	errRenames   replyError = "ERR raftid does not move keys, since the old name would start again at 1 and repeat its numbers"
	errValue     replyError = "ERR raftid holds only counters, so a value must be an integer from 0 to 9223372036854775807"
	errFraction  replyError = "ERR raftid holds only whole numbers; use INCRBY"
	errSwap      replyError = "ERR raftid cannot read and set a key in one step; use INCRBY to take numbers, or SET to raise a counter"
	errManySets  replyError = "ERR raftid cannot set several keys in one step; use SET on each"
	errWatch     replyError = "ERR raftid has no WATCH, since its transactions are not isolated; INCR and INCRBY are atomic by themselves"
	errScripting replyError = "ERR raftid runs no scripts; send the commands themselves, in a pipeline or between MULTI and EXEC"
)

func errorf(format string, args ...any) error {
	return replyError("ERR " + fmt.Sprintf(format, args...))
}

// errorText returns the line that reports err.
func errorText(err error) string {
	if reply, ok := errors.AsType[replyError](err); ok {
		return string(reply)
	}
	switch api.AsError(err).Code {
	case api.Unauthorized:
		return string(errNoAuth)
	case api.Forbidden:
		return "NOPERM " + err.Error()
	case api.Unavailable:
		return "TRYAGAIN " + err.Error()
	default:
		return "ERR " + err.Error()
	}
}

// refuse replies with an error, and counts it.
func (c *conn) refuse(err error) {
	code := api.AsError(err).Code
	switch reply, own := errors.AsType[replyError](err); {
	case reply == errNoAuth || reply == errHelloNoAuth || reply == errWrongPassword:
		code = api.Unauthorized
	case strings.HasPrefix(string(reply), string(errOverflow)):
		code = api.Exhausted
	case own:
		code = api.Invalid
	}
	c.server.metrics.Refused(door, code)
	c.out.failure(err)
}

const excerptBytes = 128

// excerpt is as much of an argument as Redis quotes in an error.
func excerpt(arg []byte) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), excerptBytes)], []byte{0})
	return arg
}

func wrongArity(name string) error {
	return errorf("wrong number of arguments for '%s' command", name)
}

func unknownCommand(args [][]byte) error {
	var quoted []byte
	for _, arg := range args[1:] {
		room := excerptBytes - len(quoted)
		if room <= 0 {
			break
		}
		quoted = fmt.Appendf(quoted, "'%s' ", excerpt(arg[:min(len(arg), room)]))
	}
	return errorf("unknown command '%s', with args beginning with: %s", excerpt(args[0]), quoted)
}

func unknownSubcommand(parent *command, name []byte) error {
	return errorf("unknown subcommand '%s'. Try %s HELP.", excerpt(name), strings.ToUpper(parent.name))
}
