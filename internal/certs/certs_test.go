package certs_test

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/raftid/raftid/internal/certs"
	"github.com/raftid/raftid/internal/certs/certtest"
)

type server struct {
	t                 *testing.T
	certFile, keyFile string
	first             *x509.Certificate
	config            *tls.Config
	log               strings.Builder
}

func newServer(t *testing.T) *server {
	t.Helper()
	dir := t.TempDir()
	s := &server{t: t, certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	s.first = certtest.Write(t, s.certFile, s.keyFile)
	var err error
	if s.config, err = certs.Config(s.certFile, s.keyFile, slog.New(slog.NewTextHandler(&s.log, nil))); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *server) servesAfterASecond(want *x509.Certificate) {
	s.t.Helper()
	time.Sleep(time.Second)
	got, err := s.config.GetCertificate(&tls.ClientHelloInfo{})
	if err != nil {
		s.t.Fatal(err)
	}
	if !got.Leaf.Equal(want) {
		s.t.Fatalf("serves %s, want %s", got.Leaf.Subject, want.Subject)
	}
}

func TestRenewedCertificateIsServedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.servesAfterASecond(s.first)
		if s.log.Len() != 0 {
			t.Errorf("logged with nothing changed: %s", &s.log)
		}
		s.servesAfterASecond(certtest.Write(t, s.certFile, s.keyFile))
	})
}

func TestHalfARenewalKeepsTheOldPairAndWarnsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		renewed := certtest.Write(t, s.certFile, s.keyFile+".new")
		for range 3 {
			s.servesAfterASecond(s.first)
		}
		if warnings := strings.Count(s.log.String(), "level=WARN"); warnings != 1 {
			t.Errorf("%d warnings, want 1: %s", warnings, &s.log)
		}
		if err := os.Remove(s.keyFile); err != nil {
			t.Fatal(err)
		}
		s.servesAfterASecond(s.first)
		if err := os.Rename(s.keyFile+".new", s.keyFile); err != nil {
			t.Fatal(err)
		}
		s.servesAfterASecond(renewed)
	})
}

func TestUnusableFilesAreRefusedAtTheStart(t *testing.T) {
	s, other := newServer(t), newServer(t)
	for name, test := range map[string]struct{ certFile, keyFile, want string }{
		"no key":       {s.certFile, "", "--tls-key"},
		"missing file": {s.certFile + ".gone", s.keyFile, "cert.pem.gone"},
		"swapped":      {s.keyFile, s.certFile, "switched"},
		"another key":  {s.certFile, other.keyFile, "does not match"},
		"empty":        {os.DevNull, os.DevNull, "must be a PEM certificate"},
	} {
		_, err := certs.Config(test.certFile, test.keyFile, slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want it to say %q", name, err, test.want)
		}
	}
}
