package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/api"
)

func TestBadConfigIsRefusedWithoutShowingSecrets(t *testing.T) {
	one := []string{"localhost:1"}
	for name, config := range map[string]client.Config{
		"no server":         {},
		"empty server":      {Servers: []string{""}},
		"other scheme":      {Servers: []string{"redis://localhost:1"}},
		"two in one":        {Servers: []string{"http://localhost:1,http://localhost:2"}},
		"query":             {Servers: []string{"http://localhost:1?a=b"}},
		"password":          {Servers: []string{"http://me:hunter2@localhost:1"}},
		"broken token":      {Servers: one, Token: "hunter2\n"},
		"negative timeout":  {Servers: one, Timeout: -1},
		"TLS and transport": {Servers: one, TLS: &tls.Config{}, Transport: http.DefaultTransport},
	} {
		if _, err := client.New(config); !errors.Is(err, client.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRequestCarriesTokenPrefixAndEscapedNames(t *testing.T) {
	seen := make(chan string, 1)
	server := serveMock(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization") + " " + r.RequestURI
		answerJSON(w, api.Record{})
	}))
	c := connectWith(t, client.Config{Servers: []string{strings.TrimPrefix(server, "http://") + "/ids/"}, Token: "t"})
	_, err := c.Sequence("a?b").Record(t.Context(), "INV/2027 #1%s")
	noError(t, err)
	if got, want := <-seen, "Bearer t /ids/v1/sequences/a%3Fb/records/INV%2F2027%20%231%25s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRedirectsAndForeignRepliesAreNotTakenForAnswers(t *testing.T) {
	var calls atomic.Int64
	elsewhere := serveMock(t, counted(&calls, newMockCounter(api.Ordered)))
	for _, handler := range []http.Handler{http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect), http.NotFoundHandler()} {
		if _, err := connectTo(t, serveMock(t, handler)).Sequence("s").Info(t.Context()); !errors.Is(err, client.ErrInternal) || calls.Load() > 0 {
			t.Errorf("%v, with %d requests elsewhere", err, calls.Load())
		}
	}
}

func TestPrivateCAMustBeTrustedExplicitly(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(newMockCounter(api.Ordered))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	err := connectTo(t, server.URL).Ready(t.Context())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("without the CA: %v", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	noError(t, connectWith(t, client.Config{Servers: []string{server.URL}, TLS: &tls.Config{RootCAs: roots}}).Ready(t.Context()))
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	counter := newMockCounter(api.Cached)
	servers := []string{serveMock(t, frozenNode), serveMock(t, counter)}
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	c := connectWith(t, client.Config{Servers: servers, Patience: time.Millisecond})
	drawAll(t, c.Sequence("s"), 20, 500)
	_, err := c.Sequence("s").NextText(t.Context())
	noError(t, err)
	noError(t, c.Close())
}
