package httpapi

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

func adminRoutes() []route {
	paged := []string{"after", "limit"}
	return []route{
		{name: "cluster", methods: methodGet, path: "/v1/cluster", handle: (*server).showCluster},
		{name: "join", methods: methodPost, path: "/v1/cluster/join", handle: (*server).join, body: true},
		{name: "transfer", methods: methodPost, path: "/v1/cluster/transfer", handle: (*server).transfer, body: true},
		{name: "remove", methods: methodDelete, path: "/v1/cluster/nodes/:name", handle: (*server).removeNode},

		{name: "create_token", methods: methodPost, path: "/v1/tokens", handle: (*server).createToken, body: true},
		{name: "list_tokens", methods: methodGet, path: "/v1/tokens", handle: (*server).listTokens, query: paged},
		{name: "revoke_token", methods: methodDelete, path: "/v1/tokens/:name", handle: (*server).revokeToken},

		{name: "export", methods: methodGet, path: "/v1/export", handle: (*server).exportFloors, query: paged},
		{name: "import", methods: methodPost, path: "/v1/import", handle: (*server).importFloors, body: true},
		{name: "unseal", methods: methodPost, path: "/v1/unseal", handle: (*server).unseal, body: true},
		{name: "backup", methods: methodGet, path: "/v1/backup", handle: (*server).downloadBackup, unsafeGet: true},
	}
}

func (s *server) showCluster(c *call) error {
	return c.answer(s.issuer.Cluster(c.context(), c.caller))
}

func (s *server) join(c *call) error {
	request, err := decode[api.JoinRequest](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Join(c.context(), c.caller, request.Address))
}

func (s *server) transfer(c *call) error {
	request, err := decode[api.TransferRequest](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Transfer(c.context(), c.caller, request.Name))
}

func (s *server) removeNode(c *call) error {
	return c.answer(s.issuer.Remove(c.context(), c.caller, c.segment("name")))
}

func (s *server) createToken(c *call) error {
	spec, err := decode[api.TokenSpec](c, auth.Admin)
	if err != nil {
		return err
	}
	token, err := s.issuer.CreateToken(c.context(), c.caller, spec)
	return c.answerCreation(token, true, err)
}

func (s *server) listTokens(c *call) error {
	page, err := c.page()
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Tokens(c.context(), c.caller, page))
}

func (s *server) revokeToken(c *call) error {
	return c.answer(s.issuer.RevokeToken(c.context(), c.caller, c.segment("name")))
}

func (s *server) exportFloors(c *call) error {
	page, err := c.page()
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Export(c.context(), c.caller, page))
}

func (s *server) importFloors(c *call) error {
	request, err := decode[api.ImportRequest](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Import(c.context(), c.caller, request))
}

func (s *server) unseal(c *call) error {
	request, err := decode[api.UnsealRequest](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Unseal(c.context(), c.caller, request))
}
