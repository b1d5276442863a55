// Package certs serves TLS from a certificate file and a key file, and picks
// up a renewed pair without a restart.
package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// checkInterval bounds how often handshakes read the files.
const checkInterval = time.Second

// Config returns a server configuration for the PEM files. A handshake that
// starts more than a second after they change gets the new certificate. While
// they are unusable, as they are halfway through a renewal, the last good pair
// stays in use.
func Config(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	if certFile == "" || keyFile == "" {
		return nil, errors.New("TLS needs a certificate and its key; give both --tls-cert and --tls-key")
	}
	p := &pair{certFile: certFile, keyFile: keyFile, logger: logger, checked: time.Now()}
	if _, err := p.load(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: p.get}, nil
}

type pair struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu              sync.Mutex
	current         *tls.Certificate
	certPEM, keyPEM []byte // what current was made from
	checked         time.Time
	complaint       string // the failure logged last, so that it is logged once
}

func (p *pair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.checked) >= checkInterval {
		p.checked = time.Now()
		p.reload()
	}
	return p.current, nil
}

func (p *pair) reload() {
	changed, err := p.load()
	if err != nil {
		if err.Error() != p.complaint {
			p.complaint = err.Error()
			p.logger.Warn("keeping the previous TLS certificate", "error", err)
		}
		return
	}
	p.complaint = ""
	if changed {
		p.logger.Info("reloaded the TLS certificate", "file", p.certFile)
	}
}

// load compares contents, not modification times, which `cp -p` and swapped
// symbolic links can leave as they were.
func (p *pair) load() (changed bool, err error) {
	certPEM, err := os.ReadFile(p.certFile)
	if err != nil {
		return false, fmt.Errorf("read the TLS certificate: %w", err)
	}
	keyPEM, err := os.ReadFile(p.keyFile)
	if err != nil {
		return false, fmt.Errorf("read the TLS key: %w", err)
	}
	if p.current != nil && bytes.Equal(certPEM, p.certPEM) && bytes.Equal(keyPEM, p.keyPEM) {
		return false, nil
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, fmt.Errorf("%s and %s must be a PEM certificate and its unencrypted key: %w", p.certFile, p.keyFile, err)
	}
	p.current, p.certPEM, p.keyPEM = &certificate, certPEM, keyPEM
	return true, nil
}
