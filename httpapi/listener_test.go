package httpapi_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/raftid/raftid/httpapi"
)

func TestTheListenerKeepsConnectionsAliveAndStillTimesThemOut(t *testing.T) {
	t.Parallel()
	port, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{
		ReadHeaderTimeout: 2 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Hour,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			time.Sleep(time.Duration(len(body)) * time.Millisecond) // so that the watch begins
			_, _ = fmt.Fprint(w, string(body), r.Context().Err())
		}),
	}
	go func() { _ = server.Serve(httpapi.Listener(port)) }()
	defer server.Close()

	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", port.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	replies := bufio.NewReader(conn)
	for _, body := range []string{"", "slow", "", "", "slower"} {
		// The body comes apart from its headers, so that it needs a read of its own.
		_, _ = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n", len(body))
		_, _ = io.WriteString(conn, body)
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(reply.Body)
		if err := errors.Join(err, reply.Body.Close()); err != nil || string(got) != body+"<nil>" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	_, _ = io.WriteString(conn, "POST / HTTP/1.1\r\nHost:")
	if _, err := io.ReadAll(replies); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a request whose headers stalled was not cut off")
	}
}
