package client

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/raftid/raftid/internal/api"
)

// The defaults of Config.
const (
	DefaultTimeout  = 10 * time.Second
	DefaultPatience = time.Second
)

// Config says how to reach a cluster. Only Servers is required.
type Config struct {
	// Servers are the URLs of the cluster's nodes, such as
	// "https://id1.example.com:7701". A bare HOST:PORT means http. The client
	// starts with the first, and stays with whichever answered last.
	Servers []string
	// Token is sent as the bearer token.
	Token string
	// TLS is used for https servers. Set its RootCAs to trust a private CA.
	TLS *tls.Config
	// Timeout bounds a call with all its retries, unless its context ends sooner.
	// Import, Unseal and Join give a node that is working on them a minute more.
	Timeout time.Duration
	// Patience is how long a node may be silent before the next is asked too.
	Patience time.Duration
	// Transport replaces the client's own, which connects directly and ignores
	// HTTP_PROXY. It cannot be combined with TLS, and Close leaves it open.
	Transport http.RoundTripper
}

func (c Config) check() error {
	switch {
	case len(c.Servers) == 0:
		return api.Errorf(api.Invalid, "no server is given; list the URL of at least one node")
	case c.Timeout < 0 || c.Patience < 0:
		return api.Errorf(api.Invalid, "the timeout and the patience must not be negative")
	case c.TLS != nil && c.Transport != nil:
		return api.Errorf(api.Invalid, "Config.TLS has no effect on Config.Transport; configure TLS in the transport")
	case strings.ContainsFunc(c.Token, unicode.IsControl):
		return api.Errorf(api.Invalid, "the token holds a line break or another control character")
	}
	return nil
}

// baseURLs returns the distinct servers, each without a final slash.
func (c Config) baseURLs() ([]string, error) {
	var bases []string
	for _, server := range c.Servers {
		text := strings.TrimSpace(server)
		if strings.Contains(text, "@") {
			// Not quoted, since it would show the password.
			return nil, api.Errorf(api.Invalid, "a server's URL must not hold a user or password; give a token instead")
		}
		if !strings.Contains(text, "://") {
			text = "http://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
			return nil, api.Errorf(api.Invalid, "server %q is not a URL like http://127.0.0.1:7701", server)
		}
		if base := strings.TrimRight(u.String(), "/"); !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
	}
	return bases, nil
}

func (c Config) newTransport() *http.Transport {
	const connectTimeout = 3 * time.Second
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     c.TLS.Clone(),
		TLSHandshakeTimeout: connectTimeout,
		// With the default of two, concurrent calls would reconnect all the time.
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}
