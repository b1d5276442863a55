package httpapi

import (
	"embed"
	"mime"
	"net/http"
	"path"

	"github.com/raftid/raftid/internal/api"
)

//go:embed dashboard
var dashboardFiles embed.FS

// dashboardPolicy lets the page load its own files, call its own node and do
// nothing else. With Trusted Types required and no policy allowed, the browser
// refuses to parse any string as markup.
const dashboardPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The files are public: they hold no data, and the page asks for a token to get any.
func dashboardRoutes() []route {
	return []route{
		{name: "dashboard", methods: methodsRead, path: "/", handle: (*server).dashboardPage, public: true},
		{name: "dashboard", methods: methodsRead, path: "/dashboard/:file", handle: (*server).dashboardAsset, public: true},
	}
}

func (s *server) dashboardPage(c *call) error { return c.sendFile("index.html") }

func (s *server) dashboardAsset(c *call) error { return c.sendFile(c.segment("file")) }

func (c *call) sendFile(name string) error {
	content, err := dashboardFiles.ReadFile("dashboard/" + name)
	if err != nil {
		return api.Errorf(api.NotFound, "the dashboard has no file %.100q", name)
	}
	header := c.writer.Header()
	header.Set("Content-Security-Policy", dashboardPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header["X-Content-Type-Options"] = noSniff
	write(c.writer, http.StatusOK, []string{mime.TypeByExtension(path.Ext(name))}, content)
	return nil
}
