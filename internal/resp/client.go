package resp

import (
	"bytes"
	"fmt"

	"github.com/raftid/raftid/internal/api"
)

// checkLabel refuses text that could not be a field of CLIENT INFO.
func checkLabel(what string, label []byte) error {
	if bytes.ContainsFunc(label, func(r rune) bool { return r < '!' || r > '~' }) {
		return errorf("%s cannot contain spaces, newlines or special characters.", what)
	}
	if len(label) > api.MaxLabelBytes {
		return errorf("%s cannot be longer than %d bytes.", what, api.MaxLabelBytes)
	}
	return nil
}

func (c *conn) setLabel(field *string, what string, label []byte) error {
	if err := checkLabel(what, label); err != nil {
		return err
	}
	*field = string(label)
	c.out.ok()
	return nil
}

func (c *conn) clientSetName(args [][]byte) error {
	return c.setLabel(&c.name, "Client names", args[2])
}

func (c *conn) clientSetInfo(args [][]byte) error {
	switch {
	case isWord(args[2], "lib-name"):
		return c.setLabel(&c.library, "lib-name", args[3])
	case isWord(args[2], "lib-ver"):
		return c.setLabel(&c.libraryVersion, "lib-ver", args[3])
	}
	return errorf("Unrecognized option '%s'", excerpt(args[2]))
}

func (c *conn) clientGetName([][]byte) error {
	if c.name == "" {
		c.out.null()
	} else {
		c.out.text(c.name)
	}
	return nil
}

func (c *conn) clientID([][]byte) error {
	c.out.integer(c.id)
	return nil
}

func (c *conn) clientInfo([][]byte) error {
	c.out.verbatim(fmt.Sprintf("id=%d addr=%s laddr=%s name=%s db=%d user=default resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), c.name, c.db, c.protocol(), c.library, c.libraryVersion))
	return nil
}
