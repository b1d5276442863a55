package resp_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

const (
	adminToken = "the-admin-token-of-a-cluster-under-test"
	patience   = 30 * time.Second
)

func withToken(config *node.Config) { config.Token = adminToken }

// wire is a connection that shows replies as they were sent, with a space for each line's end.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func dial(t *testing.T, address string) *wire {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	return &wire{socket, t, bufio.NewReader(socket)}
}

func logIn(t *testing.T, n *nodetest.Node, token string) *wire {
	t.Helper()
	w := dial(t, n.RedisAddress)
	w.expect("AUTH "+token, "+OK")
	return w
}

func (w *wire) send(text string) {
	w.t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		w.t.Fatal(err)
	}
}

func (w *wire) reply() string {
	w.t.Helper()
	line, err := w.in.ReadString('\n')
	if err != nil {
		w.t.Fatal(err)
	}
	line = strings.TrimSuffix(line, "\r\n")
	length, _ := strconv.Atoi(line[1:])
	switch kind := line[0]; {
	case (kind == '$' || kind == '=') && length >= 0:
		text := make([]byte, length+2)
		if _, err := io.ReadFull(w.in, text); err != nil {
			w.t.Fatal(err)
		}
		return line + " " + string(text[:length])
	case kind == '%':
		length *= 2
	case kind != '*' && kind != '~':
		return line
	}
	parts := []string{line}
	for range length {
		parts = append(parts, w.reply())
	}
	return strings.Join(parts, " ")
}

// pipeline sends inline commands in one write, and returns their replies.
func (w *wire) pipeline(commands ...string) (replies []string) {
	w.t.Helper()
	w.send(strings.Join(commands, "\r\n") + "\r\n")
	for range commands {
		replies = append(replies, w.reply())
	}
	return replies
}

func (w *wire) do(command string) string {
	w.t.Helper()
	return w.pipeline(command)[0]
}

// expect pipelines the commands of command and reply pairs. In a reply, … stands for any text.
func (w *wire) expect(pairs ...string) {
	w.t.Helper()
	var commands []string
	for i := 0; i < len(pairs); i += 2 {
		commands = append(commands, pairs[i])
	}
	for i, got := range w.pipeline(commands...) {
		if want := pairs[2*i+1]; !fits(got, want) {
			w.t.Errorf("%.80s: got %.300q, want %q", commands[i], got, want)
		}
	}
}

func fits(got, want string) bool {
	head, tail, open := strings.Cut(want, "…")
	rest, ok := strings.CutPrefix(got, head)
	for i := 0; ok && open && i <= len(rest); i++ {
		if tail == "" || fits(rest[i:], tail) {
			return true
		}
	}
	return ok && !open && rest == ""
}

// await repeats a command until it gets the reply.
func (w *wire) await(command, want string) {
	w.t.Helper()
	nodetest.Eventually(w.t, func() error {
		if got := w.do(command); !fits(got, want) {
			return fmt.Errorf("%s: got %q, want %q", command, got, want)
		}
		return nil
	})
}

// rest returns all that comes until the server closes the connection.
func (w *wire) rest() string {
	w.t.Helper()
	text, err := io.ReadAll(w.in)
	if err != nil {
		w.t.Fatalf("after %q: %v", text, err)
	}
	return string(text)
}

func create(t *testing.T, n *nodetest.Node, name string, spec api.SequenceSpec) {
	t.Helper()
	if _, _, err := n.Client().Sequence(name).Create(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
}

func newToken(t *testing.T, n *nodetest.Node, name string, scope api.Scope, patterns ...string) string {
	t.Helper()
	token, err := n.Client().CreateToken(t.Context(), api.TokenSpec{Name: name, Scope: scope, Patterns: patterns})
	if err != nil {
		t.Fatal(err)
	}
	return token.Secret
}
