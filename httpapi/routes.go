package httpapi

import (
	"net/http"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// door is this front door's label in metrics.
const door = "http"

// route is one line of the API.
type route struct {
	// name labels the route in metrics and logs.
	name    string
	methods []string
	// path is an echo pattern. A parameter at its end takes slashes too.
	path   string
	handle func(*server, *call) error
	// query lists the query parameters that the handler may ask for.
	query []string
	// body is set if the handler reads one.
	body bool
	// public routes need no token, and ignore one.
	public bool
	// unsafeGet is set if even a GET consumes IDs or is costly.
	unsafeGet bool
	dialect   *dialect
}

// dialect is the conventions that a family of routes shares.
type dialect struct {
	// strict refuses parameters and bodies that a route does not take.
	strict       bool
	authenticate func(*server, *call) (auth.Caller, error)
	refuse       func(*call, *api.Error)
}

var (
	native  = &dialect{strict: true, authenticate: (*server).authenticateBearer, refuse: refuseNatively}
	lenient = &dialect{authenticate: (*server).authenticateBearer, refuse: refuseNatively}

	methodGet    = []string{http.MethodGet}
	methodPut    = []string{http.MethodPut}
	methodPost   = []string{http.MethodPost}
	methodDelete = []string{http.MethodDelete}
	methodsRead  = []string{http.MethodGet, http.MethodHead}
	methodsAny   = []string{
		http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	}
)

func routes() []route {
	var all []route
	add := func(d *dialect, family []route) {
		for _, r := range family {
			r.dialect = d
			all = append(all, r)
		}
	}
	add(native, sequenceRoutes())
	add(native, recordRoutes())
	add(native, snowflakeRoutes())
	add(native, adminRoutes())
	// Probes and links gather parameters that mean nothing to us.
	add(lenient, statusRoutes())
	add(lenient, dashboardRoutes())
	add(leafDialect, leafRoutes())
	add(tinyidDialect, tinyidRoutes())
	add(tinyidSimpleDialect, tinyidSimpleRoutes())
	return all
}
