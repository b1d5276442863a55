package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// isLoopbackHost reports whether a Host header can only mean this machine. A
// web page that points its own name at 127.0.0.1 reaches a loopback port as its
// own origin, but its requests still carry that name. No browser omits the header.
func isLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if name == "127.0.0.1" || name == "" || strings.EqualFold(name, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback()
}

// checkOrigin refuses a request with an effect that another site's page sent.
func (s *server) checkOrigin(c *call) error {
	r := c.request
	if r.Header["Sec-Fetch-Site"] == nil && r.Header["Origin"] == nil {
		return nil
	}
	if c.route.unsafeGet {
		// Check lets every GET through, and an <img> can send one.
		r = &http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	}
	if s.origins.Check(r) != nil {
		return api.Errorf(api.Forbidden, "a web page of another origin may not make this call; make it from a server")
	}
	return nil
}

// authenticateBearer identifies the caller by the Authorization header.
func (s *server) authenticateBearer(c *call) (auth.Caller, error) {
	token := ""
	if values := c.request.Header["Authorization"]; len(values) > 0 {
		scheme, rest, _ := strings.Cut(values[0], " ")
		if strings.EqualFold(scheme, "Bearer") && len(values) == 1 {
			token = strings.TrimLeft(rest, " ")
		} else if !s.issuer.Open() {
			return auth.Caller{}, api.Errorf(api.Unauthorized, `send the token in one header, as "Authorization: Bearer TOKEN"`)
		}
	}
	return s.issuer.Authenticate(c.context(), token)
}
