package httpapi

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

func snowflakeRoutes() []route {
	const one = "/v1/snowflakes/:ns"
	paged := []string{"after", "limit"}
	return []route{
		{name: "next_snowflakes", methods: methodPost, path: one + "/next", handle: (*server).nextSnowflakes, query: []string{"count"}},
		{name: "decode", methods: methodGet, path: one + "/decode/:id", handle: (*server).decodeSnowflake},
		{name: "create_namespace", methods: methodPut, path: one, handle: (*server).createNamespace, body: true},
		{name: "show_namespace", methods: methodGet, path: one, handle: (*server).showNamespace},
		{name: "list_namespaces", methods: methodGet, path: "/v1/snowflakes", handle: (*server).listNamespaces, query: paged},
		{name: "list_workers", methods: methodGet, path: one + "/workers", handle: (*server).listWorkers, query: paged},
		{name: "acquire", methods: methodPost, path: one + "/workers", handle: (*server).acquire, body: true},
		{name: "renew", methods: methodPost, path: one + "/workers/:worker/renew", handle: (*server).renew, body: true},
		{name: "release", methods: methodPost, path: one + "/workers/:worker/release", handle: (*server).release, body: true},
	}
}

func (s *server) nextSnowflakes(c *call) error {
	count, err := c.number("count", 1)
	if err != nil {
		return err
	}
	ids, err := s.issuer.Snowflakes(c.context(), c.caller, c.segment("ns"), count, c.ids[:0])
	if err != nil {
		return err
	}
	return c.sendIDs(c.acceptedStyle(), ids)
}

func (s *server) decodeSnowflake(c *call) error {
	id, err := parseNumber("a snowflake ID", c.segment("id"))
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Decode(c.context(), c.caller, c.segment("ns"), id))
}

func (s *server) createNamespace(c *call) error {
	spec, err := decode[api.NamespaceSpec](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answerCreation(s.issuer.CreateNamespace(c.context(), c.caller, c.segment("ns"), spec))
}

func (s *server) showNamespace(c *call) error {
	return c.answer(s.issuer.Namespace(c.context(), c.caller, c.segment("ns")))
}

func (s *server) listNamespaces(c *call) error {
	page, err := c.page()
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Namespaces(c.context(), c.caller, page))
}

func (s *server) listWorkers(c *call) error {
	page, err := c.page()
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Workers(c.context(), c.caller, c.segment("ns"), page))
}

func (s *server) acquire(c *call) error {
	request, err := decode[api.LeaseRequest](c, auth.Issue)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Acquire(c.context(), c.caller, c.segment("ns"), request))
}

// decodeLeaseCall reads what renew and release share.
func decodeLeaseCall[T any](c *call) (worker int64, request T, err error) {
	if request, err = decode[T](c, auth.Issue); err == nil {
		worker, err = parseNumber("a worker ID", c.segment("worker"))
	}
	return worker, request, err
}

func (s *server) renew(c *call) error {
	worker, request, err := decodeLeaseCall[api.RenewRequest](c)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Renew(c.context(), c.caller, c.segment("ns"), worker, request))
}

func (s *server) release(c *call) error {
	worker, request, err := decodeLeaseCall[api.ReleaseRequest](c)
	if err != nil {
		return err
	}
	return c.acknowledge(s.issuer.Release(c.context(), c.caller, c.segment("ns"), worker, request))
}
