package httpapi_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"

	"github.com/raftid/raftid/httpapi"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node"
)

// description is openapi.json with a router for its operations.
type description struct {
	*openapi3.T
	mux        *http.ServeMux
	operations map[string]*routers.Route
}

var described = sync.OnceValue(func() description {
	spec, err := openapi3.NewLoader().LoadFromFile("openapi.json")
	if err != nil {
		panic(err)
	}
	d := description{spec, http.NewServeMux(), map[string]*routers.Route{}}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			pattern := method + " " + path
			if path == "/" {
				pattern += "{$}"
			}
			d.mux.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
			d.operations[pattern] = &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return d
})

// holdToDescription checks a reply against openapi.json, and the request too if
// it was served. Every request of this package's tests passes through here.
func holdToDescription(r *http.Request, sent string, got reply) {
	got.t.Helper()
	described().mux.ServeHTTP(httptest.NewRecorder(), r)
	route := described().operations[r.Pattern]
	if route == nil || r.Method == http.MethodHead {
		return
	}
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: map[string]string{},
		Options: &openapi3filter.Options{
			AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
		},
	}
	for _, parameter := range route.Operation.Parameters {
		input.PathParams[parameter.Value.Name] = r.PathValue(parameter.Value.Name)
	}
	// Leaf's and Tinyid's routes answer some bad requests with a 200.
	if got.status < http.StatusMultipleChoices && strings.HasPrefix(route.Path, "/v1/") {
		r.Body = io.NopCloser(strings.NewReader(strings.TrimPrefix(sent, "\uFEFF")))
		r.GetBody = nil
		r.Header.Set("Content-Type", "application/json")
		if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
			got.t.Errorf("%.100s was served but is not as described: %.600v", got.request, err)
		}
	}
	output := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: got.status, Header: got.header, Options: input.Options,
	}
	if err := openapi3filter.ValidateResponse(r.Context(), output.SetBodyBytes([]byte(got.body))); err != nil {
		got.t.Errorf("the reply to %.100s is not as described: %.600v", got.request, err)
	}
}

func TestServedDescriptionIsValid(t *testing.T) {
	t.Parallel()
	c := startNode(t, withAdminToken, func(config *node.Config) { config.Version = "v1.2.3" })
	spec, err := openapi3.NewLoader().LoadFromData([]byte(c.must("GET /openapi.json").body))
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.Validate(t.Context()); err != nil || spec.Info.Version != "v1.2.3" {
		t.Fatalf("version %q: %v", spec.Info.Version, err)
	}
}

func TestDescriptionHasExactlyTheRoutesServed(t *testing.T) {
	type shape struct {
		Query        []string
		Body, Public bool
	}
	served, documented := map[string]shape{}, map[string]shape{}
	for _, route := range httpapi.Routes() {
		for _, method := range route.Methods {
			served[method+" "+route.Path] = shape{slices.Sorted(slices.Values(route.Query)), route.Body, route.Public}
		}
	}
	for _, route := range described().operations {
		operation := route.Operation
		s := shape{Body: operation.RequestBody != nil, Public: operation.Security != nil}
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == "query" {
				s.Query = append(s.Query, parameter.Value.Name)
			}
		}
		slices.Sort(s.Query)
		documented[route.Method+" "+route.Path] = s
	}
	if diff := cmp.Diff(served, documented); diff != "" {
		t.Errorf("(-served +documented):\n%s", diff)
	}
}

// Real replies leave out fields that are rarely set, so the types are compared too.
func TestDescriptionHasExactlyTheFieldsOfTheWireTypes(t *testing.T) {
	for _, value := range []any{
		api.SequenceSpec{}, api.Sequence{}, api.SequenceList{}, api.IDs{}, api.Range{}, api.AdvanceRequest{},
		api.Record{}, api.RecordList{}, api.NamespaceSpec{}, api.Namespace{}, api.NamespaceList{}, api.WorkerRange{},
		api.Decoded{}, api.LeaseRequest{}, api.Lease{}, api.RenewRequest{}, api.ReleaseRequest{}, api.Worker{},
		api.WorkerList{}, api.Cluster{}, api.Node{}, api.JoinRequest{}, api.TransferRequest{}, api.TokenSpec{},
		api.Token{}, api.TokenList{}, api.Revocation{}, api.Floor{}, api.FloorList{}, api.ImportRequest{},
		api.Change{}, api.ImportReply{}, api.UnsealRequest{}, api.UnsealReply{},
	} {
		wire := reflect.TypeOf(value)
		var fields []string
		for _, field := range reflect.VisibleFields(wire) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		documented := slices.Sorted(maps.Keys(described().Components.Schemas[wire.Name()].Value.Properties))
		if diff := cmp.Diff(fields, documented); diff != "" {
			t.Errorf("%s (-type +documented):\n%s", wire.Name(), diff)
		}
	}
}
