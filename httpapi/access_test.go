package httpapi_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/raftid/raftid/httpapi"
	"github.com/raftid/raftid/internal/api"
)

// Who, besides the admin, may make a call. "anonymous" has no token on a node
// with --anonymous-issue. "elsewhere" holds an admin token whose patterns reach
// no name that is used here.
const (
	drawers = "anonymous issue"
	issuers = "issue"
	viewers = "issue read"
	readers = "read"
	// A list shows a token with patterns only what it reaches.
	listers = "read elsewhere"
	admins  = ""
)

// rights has a well-formed request for each route, so that only the lack of a
// right can be what refuses it. A route without a line here fails the test.
var rights = map[string]struct{ who, suffix, body string }{
	"GET /v1/sequences":                     {who: listers},
	"PUT /v1/sequences/{name}":              {who: admins},
	"GET /v1/sequences/{name}":              {who: viewers},
	"DELETE /v1/sequences/{name}":           {who: admins},
	"POST /v1/sequences/{name}/next":        {who: drawers},
	"POST /v1/sequences/{name}/ranges":      {who: drawers},
	"POST /v1/sequences/{name}/advance":     {who: admins, body: `{"above":5}`},
	"POST /v1/sequences/{name}/records":     {who: issuers, body: `{"key":"k"}`},
	"GET /v1/sequences/{name}/records":      {who: readers},
	"GET /v1/sequences/{name}/records/{id}": {who: readers},

	"GET /v1/snowflakes":                                {who: listers},
	"PUT /v1/snowflakes/{ns}":                           {who: admins},
	"GET /v1/snowflakes/{ns}":                           {who: viewers},
	"POST /v1/snowflakes/{ns}/next":                     {who: drawers},
	"GET /v1/snowflakes/{ns}/decode/{id}":               {who: viewers},
	"GET /v1/snowflakes/{ns}/workers":                   {who: readers},
	"POST /v1/snowflakes/{ns}/workers":                  {who: issuers},
	"POST /v1/snowflakes/{ns}/workers/{worker}/renew":   {who: issuers, body: `{"token":"t"}`},
	"POST /v1/snowflakes/{ns}/workers/{worker}/release": {who: issuers, body: `{"token":"t"}`},

	"GET /v1/cluster":                 {who: listers},
	"POST /v1/cluster/join":           {who: admins, body: `{"address":"no port"}`},
	"POST /v1/cluster/transfer":       {who: admins, body: `{"name":"nobody"}`},
	"DELETE /v1/cluster/nodes/{name}": {who: admins},
	"GET /v1/tokens":                  {who: admins},
	"POST /v1/tokens":                 {who: admins, body: `{"name":"a","scope":"admin"}`},
	"DELETE /v1/tokens/{name}":        {who: admins},
	"GET /v1/export":                  {who: listers},
	"POST /v1/import":                 {who: admins, body: `{"floors":[{"name":"a","mark":"9"}]}`},
	"POST /v1/unseal":                 {who: admins, body: `{"skip":1,"dry_run":true}`},
	"GET /v1/backup":                  {who: admins},
	"GET /metrics":                    {who: readers},

	"ANY /api/segment/get/{key}":         {who: drawers},
	"ANY /api/snowflake/get/{key}":       {who: drawers},
	"ANY /decodeSnowflakeId":             {who: viewers, suffix: "?snowflakeId=1"},
	"ANY /tinyid/id/nextId":              {who: drawers, suffix: "?bizType=a"},
	"ANY /tinyid/id/nextIdSimple":        {who: drawers, suffix: "?bizType=a"},
	"ANY /tinyid/id/nextSegmentId":       {who: drawers, suffix: "?bizType=a"},
	"ANY /tinyid/id/nextSegmentIdSimple": {who: drawers, suffix: "?bizType=a"},
}

var publicPaths = []string{"/healthz", "/readyz", "/openapi.json", "/", "/dashboard/{file}"}

var tinyidTokenError = regexp.MustCompile(`^\{"data":null,"code":5,.*token`)

// denied reports whether a reply, in any dialect, refuses for want of a right.
func (r reply) denied() bool {
	for _, code := range []string{"unauthorized", "forbidden"} {
		if strings.HasPrefix(r.body, `{"error":{"code":"`+code) || strings.HasPrefix(r.header.Get("Raftid-Error"), code) {
			return true
		}
	}
	return tinyidTokenError.MatchString(r.body)
}

func TestEveryRouteRefusesCallersWithoutTheRight(t *testing.T) {
	t.Parallel()
	closed, open := startNode(t, withAdminToken), startNode(t, withAdminToken, withAnonymousIssue)
	admin := closed.as(adminToken)
	callers := map[string]caller{
		"nobody":    closed,
		"anonymous": open,
		"wrong":     closed.as("not-" + adminToken),
		"revoked":   closed.as(admin.newToken(`{"name":"revoked","scope":"admin"}`)),
		"issue":     closed.as(admin.newToken(`{"name":"issue","scope":"issue"}`)),
		"read":      closed.as(admin.newToken(`{"name":"read","scope":"read"}`)),
		"elsewhere": closed.as(admin.newToken(`{"name":"elsewhere","scope":"admin","patterns":["other*"]}`)),
		"admin":     admin,
	}
	admin.must("DELETE /v1/tokens/revoked")
	fill := strings.NewReplacer("{name}", "a", "{key}", "a", "{ns}", "leaf", "{id}", "1", "{worker}", "1", "{file}", "main.js")

	for _, route := range httpapi.Routes() {
		if slices.Contains(publicPaths, route.Path) {
			closed.must("GET " + fill.Replace(route.Path))
			continue
		}
		for _, c := range []caller{admin, open.as(adminToken)} {
			c.must("PUT /v1/sequences/a")
			c.must("PUT /v1/snowflakes/leaf")
		}
		for _, method := range route.Methods {
			right, listed := rights[method+" "+route.Path]
			if !listed {
				right, listed = rights["ANY "+route.Path]
			}
			if !listed {
				t.Errorf("%s %s has no line in rights", method, route.Path)
			}
			for name, c := range callers {
				r := c.do(method+" "+fill.Replace(route.Path)+right.suffix, right.body)
				if allowed := name == "admin" || slices.Contains(strings.Fields(right.who), name); allowed == r.denied() {
					t.Errorf("%s by %s: %d %.200q, but allowed is %v", r.request, name, r.status, r.body, allowed)
				}
			}
		}
	}
}

func TestAnonymousCallerCannotCreateBySupplyingAStart(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken, withAnonymousIssue)
	for _, call := range []string{"next", "ranges"} {
		if r := c.do("POST /v1/sequences/new/" + call + "?start=1"); r.status == http.StatusOK {
			t.Errorf("%s: %s", r.request, r.body)
		}
	}
	c.as(adminToken).do("GET /v1/sequences/new").wantError(api.NotFound)
}

func TestPatternsHideOtherNames(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken)
	for _, name := range []string{"shop.order", "payroll"} {
		c.as(adminToken).must("POST /v1/sequences/" + name + "/next?start=1")
	}
	shop := c.as(c.as(adminToken).newToken(`{"name":"shop","scope":"read","patterns":["shop.*"]}`))
	for _, request := range []string{"GET /v1/sequences", "GET /v1/export"} {
		if body := shop.must(request).body; !strings.Contains(body, "shop.order") || strings.Contains(body, "payroll") {
			t.Errorf("%s: %s", request, body)
		}
	}
}

func TestMissingTokenIsChallenged(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken)
	r := c.do("GET /v1/cluster")
	if r.wantError(api.Unauthorized); !strings.HasPrefix(r.header.Get("WWW-Authenticate"), "Bearer") {
		t.Errorf("headers: %v", r.header)
	}
	c.with("Authorization", adminToken).do("GET /v1/cluster").wantError(api.Unauthorized, "Bearer")
	c.with("Authorization", "bearer "+adminToken).must("GET /v1/cluster")
}

func TestNodeWithoutATokenAnswersOnlyToLoopbackNames(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	for _, host := range []string{"localhost", "LOCALHOST:1", "127.0.0.2:1", "[::1]:1"} {
		c.with("Host", host).must("GET /v1/sequences")
	}
	for _, host := range []string{"rebound.example", "127.0.0.1.example:1", "localhost.example", "0.0.0.0:1"} {
		c.with("Host", host).do("GET /v1/sequences").wantError(api.Forbidden, host, "RAFTID_TOKEN")
	}
	startNode(t, withAdminToken).as(adminToken).with("Host", "ids.example").must("GET /v1/sequences")
}

func TestPageOfAnotherOriginConsumesNothing(t *testing.T) {
	t.Parallel()
	c := startNode(t)
	c.must("PUT /v1/sequences/a")
	for _, page := range []caller{c.with("Sec-Fetch-Site", "cross-site"), c.with("Sec-Fetch-Site", "same-site"), c.with("Origin", "http://page.example")} {
		for _, request := range []string{
			"POST /v1/sequences/a/next", "DELETE /v1/sequences/a", "GET /v1/backup", "GET /api/segment/get/a", "GET /api/snowflake/get/a",
		} {
			page.do(request).wantRefusal(api.Forbidden, "origin")
		}
		for _, path := range []string{"nextId", "nextIdSimple", "nextSegmentId", "nextSegmentIdSimple"} {
			page.do(fmt.Sprintf("HEAD /tinyid/id/%s?bizType=a", path))
			page.do(fmt.Sprintf("GET /tinyid/id/%s?bizType=a", path))
		}
		page.must("GET /") // A link to the dashboard still works.
	}
	c.with("Sec-Fetch-Site", "same-origin").do("POST /v1/sequences/a/next").wantIDs("1")
	c.with("Origin", c.url).do("POST /v1/sequences/a/next").wantIDs("2")
	c.with("Sec-Fetch-Site", "none").do("GET /api/segment/get/a").wantBody("3")
}
