package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
	"github.com/raftid/raftid/snowflake"
)

// leafNamespace is the namespace behind Leaf's snowflake routes, and the name
// of the preset that it is made from.
const leafNamespace = "leaf"

// leafWorkers keeps a namespace made on first use clear of Leaf servers that
// still run: ZooKeeper numbers those from zero upwards.
var leafWorkers = api.WorkerRange{Min: 512, Max: 1023}

// Leaf answers every failure with a 500, and its clients look no further.
var leafDialect = &dialect{
	authenticate: (*server).authenticateBearer,
	refuse: func(c *call, refusal *api.Error) {
		writeErrorWithStatus(c.writer, http.StatusInternalServerError, refusal)
	},
}

func leafRoutes() []route {
	return []route{
		{name: "leaf_segment", methods: methodsAny, path: "/api/segment/get/:key", handle: (*server).leafSegment, unsafeGet: true},
		{name: "leaf_snowflake", methods: methodsAny, path: "/api/snowflake/get/:key", handle: (*server).leafSnowflake, unsafeGet: true},
		{name: "leaf_decode", methods: methodsAny, path: "/decodeSnowflakeId", handle: (*server).leafDecode, query: []string{"snowflakeId"}},
	}
}

func (s *server) leafSegment(c *call) error {
	numbers, err := s.issuer.Next(c.context(), c.caller, c.segment("key"), 1, nil)
	if err != nil {
		return err
	}
	return c.sendNumbers(commaList, &numbers)
}

// leafSnowflake ignores the key, as Leaf does. It never falls back on the
// default namespace, whose IDs lie below those that Leaf has issued.
func (s *server) leafSnowflake(c *call) error {
	ids, err := s.issuer.Snowflakes(c.context(), c.caller, leafNamespace, 1, c.ids[:0])
	if errors.Is(err, api.NotFound) {
		if err = s.createLeafNamespace(c); err == nil {
			ids, err = s.issuer.Snowflakes(c.context(), c.caller, leafNamespace, 1, c.ids[:0])
		}
	}
	if err != nil {
		return err
	}
	return c.sendIDs(commaList, ids)
}

// createLeafNamespace is a creation on first use. So it is off after a restore,
// when the namespace may have been lost with another definition.
func (s *server) createLeafNamespace(c *call) error {
	if c.caller.May(auth.Admin, leafNamespace) {
		status, err := s.issuer.Cluster(c.context(), c.caller)
		if err != nil {
			return err
		}
		if !status.CreateOff {
			spec := api.NamespaceSpec{Layout: leafNamespace, Workers: new(leafWorkers)}
			_, _, err = s.issuer.CreateNamespace(c.context(), c.caller, leafNamespace, spec)
			return err
		}
	}
	return api.Errorf(api.NotFound,
		`namespace "leaf" does not exist; create it with PUT /v1/snowflakes/leaf and {"layout":"leaf","workers":{"min":%d,"max":%d}}`,
		leafWorkers.Min, leafWorkers.Max)
}

// leafDecoded is Leaf's answer to decodeSnowflakeId.
type leafDecoded struct {
	Timestamp string `json:"timestamp,omitempty"`
	Sequence  string `json:"sequenceId,omitempty"`
	Worker    string `json:"workerId,omitempty"`
	Problem   string `json:"errorMsg,omitempty"`
}

func (s *server) leafDecode(c *call) error {
	decoded, err := s.decodeLeafID(c)
	if errors.Is(err, api.Invalid) {
		// This is the one failure that Leaf reports with a 200.
		return c.answer(leafDecoded{Problem: err.Error()}, nil)
	}
	// Leaf writes the time in the server's own zone.
	local := time.UnixMilli(decoded.UnixMillis).Format("2006-01-02 15:04:05.000")
	return c.answer(leafDecoded{
		Timestamp: fmt.Sprintf("%d(%s)", decoded.UnixMillis, local),
		Sequence:  strconv.FormatInt(decoded.Sequence, 10),
		Worker:    strconv.FormatInt(decoded.Worker, 10),
	}, err)
}

// decodeLeafID uses the preset until the namespace exists.
func (s *server) decodeLeafID(c *call) (api.Decoded, error) {
	id, err := parseNumber("snowflakeId", c.text("snowflakeId"))
	if err != nil {
		return api.Decoded{}, err
	}
	decoded, err := s.issuer.Decode(c.context(), c.caller, leafNamespace, id)
	if !errors.Is(err, api.NotFound) {
		return decoded, err
	}
	layout, err := snowflake.Preset(leafNamespace)
	if err != nil {
		return api.Decoded{}, err
	}
	return layout.Decode(id)
}
