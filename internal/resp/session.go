package resp

import (
	"errors"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

const (
	databases = 16
	// redisVersion is the Redis whose replies these are. Clients choose commands by it.
	redisVersion = "7.0.0"
)

// session is what a client has said about itself.
type session struct {
	token   string
	revoked bool
	caller  auth.Caller
	limits  *limits
	// admitted is set if the caller may do anything at all. If not, the
	// connection ends at authenticateBy.
	admitted       bool
	authenticateBy time.Time

	db                            int
	name, library, libraryVersion string
	transaction                   *transaction
	// recent is the last command, which saves looking up the next.
	recent *command
}

// refresh looks at the token again, so that its revocation reaches this connection.
func (c *conn) refresh() {
	caller, err := c.server.issuer.Authenticate(c.server.calls, c.token)
	if errors.Is(err, api.Unavailable) {
		c.outage = err
		return
	}
	if err != nil {
		c.token, c.revoked = "", true
	}
	c.become(caller)
}

func (c *conn) become(caller auth.Caller) {
	known := !c.revoked && !caller.Anonymous()
	c.caller, c.limits = caller, anonymousLimits
	if known {
		c.limits = authenticatedLimits
	}
	c.admitted = known || !c.revoked && caller.May(auth.Draw, "")
	if c.admitted {
		c.authenticateBy = time.Time{}
	} else if c.authenticateBy.IsZero() {
		c.authenticateBy = time.Now().Add(c.server.bounds.authenticate)
	}
}

// logIn takes a token as the password. As in Redis, a failure changes nothing.
func (c *conn) logIn(user, password []byte) error {
	c.settle()
	if string(user) != "default" {
		return errWrongPassword
	}
	if c.server.issuer.Open() {
		return nil
	}
	if c.outage != nil {
		return c.outage
	}
	token, began := string(password), time.Now()
	caller, err := c.server.issuer.Authenticate(c.server.calls, token)
	c.noteOutage(time.Since(began), err)
	switch {
	case errors.Is(err, api.Unavailable):
		return err
	case err != nil || caller.Anonymous():
		return errWrongPassword
	}
	c.token, c.revoked = token, false
	c.become(caller)
	return nil
}

func (c *conn) auth(args [][]byte) error {
	user := []byte("default")
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case c.server.issuer.Open():
		return errNoPassword
	}
	if err := c.logIn(user, args[len(args)-1]); err != nil {
		return err
	}
	c.out.ok()
	return nil
}

func (c *conn) hello(args [][]byte) error {
	version := c.protocol()
	if len(args) > 1 {
		var ok bool
		if version, ok = parseInt(args[1]); !ok {
			return errProtocolNumber
		}
		if version != 2 && version != 3 {
			return errProtocolVersion
		}
	}
	var credentials [][]byte
	name := c.name
	for options := args[min(2, len(args)):]; len(options) > 0; {
		switch {
		case isWord(options[0], "auth") && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case isWord(options[0], "setname") && len(options) >= 2:
			if err := checkLabel("Client names", options[1]); err != nil {
				return err
			}
			name, options = string(options[1]), options[2:]
		default:
			return errorf("Syntax error in HELLO option '%s'", excerpt(options[0]))
		}
	}
	if credentials != nil {
		if err := c.logIn(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if !c.admitted {
		return errHelloNoAuth
	}
	c.settle()
	c.name, c.out.resp3 = name, version == 3
	c.greet()
	return nil
}

func (c *conn) greet() {
	c.out.pairs(7)
	c.out.pair("server", "redis")
	c.out.pair("version", redisVersion)
	c.out.text("proto")
	c.out.integer(c.protocol())
	c.out.text("id")
	c.out.integer(c.id)
	c.out.pair("mode", "standalone")
	c.out.pair("role", "master")
	c.out.text("modules")
	c.out.array(0)
}

func (c *conn) protocol() int64 {
	if c.out.resp3 {
		return 3
	}
	return 2
}

func (c *conn) selectDB(args [][]byte) error {
	db, ok := parseInt(args[1])
	switch {
	case !ok:
		return errNotInteger
	case db != int64(int32(db)):
		return errNotInt32
	case db < 0 || db >= databases:
		return errDatabase
	}
	c.use(int(db))
	c.out.ok()
	return nil
}

func (c *conn) use(db int) {
	if db != c.db {
		c.settle()
		c.batch.forgetKeys()
		c.db = db
	}
}

func (c *conn) reset([][]byte) error {
	c.settle()
	c.use(0)
	c.token, c.revoked, c.name, c.transaction, c.out.resp3 = "", false, "", nil, false
	c.refresh()
	c.out.status("RESET")
	return nil
}

func (c *conn) quit([][]byte) error {
	c.done = true
	c.out.ok()
	return nil
}

func (c *conn) ping(args [][]byte) error {
	switch len(args) {
	case 1:
		c.out.status("PONG")
		return nil
	case 2:
		return c.echo(args)
	}
	return wrongArity("ping")
}

func (c *conn) echo(args [][]byte) error {
	c.out.bulk(args[1])
	return nil
}
