// Package httpapi is raftid's HTTP front door: the public API, the routes that
// stand in for Leaf and Tinyid, the OpenAPI description, the dashboard, and the
// peer API that followers forward to.
//
// A handler parses a request, calls the issuer and renders the answer. Rights,
// names and limits are the issuer's to check. A handler that fails returns the
// error, and its route's dialect renders it.
//
// A request passes through
//
//	server.ServeHTTP   recovery, the Host check, the headers of every reply
//	echo's router      the table in routes.go
//	server.handler     the origin check, the query, the token, metrics
//	the route's handler
//
// None of these is echo middleware, because echo builds the chain of closures
// anew for each request, and drawing one ID should cost little more than an
// empty handler does.
package httpapi
