package httpapi

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

func sequenceRoutes() []route {
	const one = "/v1/sequences/:name"
	draw := []string{"count", "start"}
	return []route{
		{name: "next", methods: methodPost, path: one + "/next", handle: (*server).next, query: draw},
		{name: "ranges", methods: methodPost, path: one + "/ranges", handle: (*server).ranges, query: draw},
		{name: "advance", methods: methodPost, path: one + "/advance", handle: (*server).advance, body: true},
		{name: "create_sequence", methods: methodPut, path: one, handle: (*server).createSequence, body: true},
		{name: "show_sequence", methods: methodGet, path: one, handle: (*server).showSequence},
		{name: "delete_sequence", methods: methodDelete, path: one, handle: (*server).deleteSequence, query: []string{"force"}},
		{
			name: "list_sequences", methods: methodGet, path: "/v1/sequences", handle: (*server).listSequences,
			query: []string{"prefix", "after", "limit"},
		},
	}
}

// draw reads the parameters that next and ranges share.
func (c *call) draw() (count int64, start *int64, err error) {
	if count, err = c.number("count", 1); err != nil {
		return 0, nil, err
	}
	if a := c.argument("start"); a.given {
		start = new(int64)
		*start, err = parseNumber("start", a.text)
	}
	return count, start, err
}

func (s *server) next(c *call) error {
	count, start, err := c.draw()
	if err != nil {
		return err
	}
	numbers, err := s.issuer.Next(c.context(), c.caller, c.segment("name"), count, start)
	if err != nil {
		return err
	}
	return c.sendNumbers(c.acceptedStyle(), &numbers)
}

func (s *server) ranges(c *call) error {
	count, start, err := c.draw()
	if err != nil {
		return err
	}
	numbers, err := s.issuer.Ranges(c.context(), c.caller, c.segment("name"), count, start)
	if err != nil {
		return err
	}
	c.writer.Header().Set(api.ModeHeader, string(numbers.Mode))
	return c.answer(api.Range{
		First:     api.Int64(numbers.First),
		Last:      api.Int64(numbers.Last()),
		Increment: api.Int64(numbers.Step),
	}, nil)
}

func (s *server) advance(c *call) error {
	request, err := decode[api.AdvanceRequest](c, auth.Admin)
	if err != nil {
		return err
	}
	if request.Above == nil {
		return api.Errorf(api.Invalid, `field "above" is missing; send {"above":"N"} to issue only numbers above N`)
	}
	return c.answer(s.issuer.Advance(c.context(), c.caller, c.segment("name"), int64(*request.Above)))
}

func (s *server) createSequence(c *call) error {
	spec, err := decode[api.SequenceSpec](c, auth.Admin)
	if err != nil {
		return err
	}
	return c.answerCreation(s.issuer.CreateSequence(c.context(), c.caller, c.segment("name"), spec))
}

func (s *server) showSequence(c *call) error {
	return c.answer(s.issuer.Sequence(c.context(), c.caller, c.segment("name")))
}

func (s *server) deleteSequence(c *call) error {
	force, err := c.choice("force", "true", "false")
	if err != nil {
		return err
	}
	return c.acknowledge(s.issuer.DeleteSequence(c.context(), c.caller, c.segment("name"), force))
}

func (s *server) listSequences(c *call) error {
	page, err := c.page()
	if err != nil {
		return err
	}
	return c.answer(s.issuer.Sequences(c.context(), c.caller, c.text("prefix"), page))
}
