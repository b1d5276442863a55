package httpapi

import "regexp"

// Route is what the external tests see of a route.
type Route struct {
	Methods []string
	// Path writes its parameters as OpenAPI does.
	Path   string
	Query  []string
	Body   bool
	Public bool
}

// Routes returns the table that the router is built from.
func Routes() (all []Route) {
	parameter := regexp.MustCompile(`:(\w+)`)
	for _, r := range routes() {
		methods := r.methods
		if len(methods) == len(methodsAny) {
			methods = []string{"GET", "POST"}
		} else if len(methods) == len(methodsRead) {
			methods = methodGet
		}
		all = append(all, Route{methods, parameter.ReplaceAllString(r.path, "{$1}"), r.query, r.body, r.public})
	}
	return all
}
