package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/raftid/raftid/internal/api"
)

// Create defines the sequence. If it exists just so, created is false; if it
// exists with another definition, the error is ErrConflict.
func (s *Sequence) Create(ctx context.Context, spec SequenceSpec) (info SequenceInfo, created bool, err error) {
	return create[SequenceInfo](ctx, s.client, "/v1/sequences/%s", s.name, spec)
}

// Info returns the sequence's definition and state.
func (s *Sequence) Info(ctx context.Context) (SequenceInfo, error) {
	return call[SequenceInfo](ctx, s.client, get("/v1/sequences/%s", s.name))
}

// Advance makes sure that no node issues above or less from now on. This
// client drops what it holds too; other clients keep their ranges.
func (s *Sequence) Advance(ctx context.Context, above int64) (SequenceInfo, error) {
	defer s.client.dropSequence(s.name)
	r := post(afterFailure, "/v1/sequences/%s/advance", s.name)
	return call[SequenceInfo](ctx, s.client, r.withJSON(api.AdvanceRequest{Above: new(Int64(above))}))
}

// Delete removes the sequence. It can be created again only as it was, and
// then continues. A sequence that holds records needs force. The call is not
// repeated once it may have arrived.
func (s *Sequence) Delete(ctx context.Context, force bool) error {
	defer s.client.dropSequence(s.name)
	r := newRequest(http.MethodDelete, never, "/v1/sequences/%s", s.name)
	if force {
		r = r.with("force", "true")
	}
	_, err := s.client.do(ctx, r)
	return err
}

// dropSequence drops what each handle of the named sequence holds.
func (c *Client) dropSequence(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plain := c.handleLocked(sequenceKey{name: name})
	plain.drop()
	for _, s := range plain.withStart {
		s.drop()
	}
}

// Sequences yields the sequences whose names begin with prefix, by name. Like
// every listing, it fetches pages as needed and ends after yielding an error.
func (c *Client) Sequences(ctx context.Context, prefix string) iter.Seq2[SequenceInfo, error] {
	return list(ctx, c, get("/v1/sequences").with("prefix", prefix), 0,
		func(page api.SequenceList) ([]SequenceInfo, string) { return page.Sequences, page.Next })
}
