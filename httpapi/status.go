package httpapi

import (
	"bytes"
	_ "embed"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

//go:embed openapi.json
var openAPI []byte

func statusRoutes() []route {
	return []route{
		{name: "healthz", methods: methodsRead, path: "/healthz", handle: (*server).healthz, public: true},
		{name: "readyz", methods: methodsRead, path: "/readyz", handle: (*server).readyz, public: true},
		{name: "openapi", methods: methodsRead, path: "/openapi.json", handle: (*server).describeAPI, public: true},
		{name: "metrics", methods: methodGet, path: "/metrics", handle: (*server).scrape},
	}
}

func (s *server) healthz(c *call) error {
	return c.send(contentText, append(c.buffer[:0], "ok\n"...))
}

func (s *server) readyz(c *call) error {
	if err := s.issuer.Ready(); err != nil {
		// A failing probe is an answer, so it is kept out of the count of refusals.
		writeError(c.writer, api.Errorf(api.Unavailable, "%v", err))
		return nil
	}
	return s.healthz(c)
}

func (s *server) describeAPI(c *call) error {
	return c.send(contentJSON, bytes.Replace(openAPI, []byte(`"VERSION"`), appendString(nil, s.version), 1))
}

func (s *server) scrape(c *call) error {
	// Metrics name sequences, so a token with patterns may not read them.
	if err := c.caller.Check(auth.Read, ""); err != nil {
		return err
	}
	s.metrics.Handler().ServeHTTP(c.writer, c.request)
	return nil
}
