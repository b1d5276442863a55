package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/raftid/raftid/internal/api"
)

// CreateToken makes a token. Only this reply holds its Secret. The call is not
// repeated once it may have arrived.
func (c *Client) CreateToken(ctx context.Context, spec TokenSpec) (Token, error) {
	return call[Token](ctx, c, post(never, "/v1/tokens").withJSON(spec))
}

// Tokens yields the tokens, by name and without their secrets.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[Token, error] {
	return list(ctx, c, get("/v1/tokens"), 0, func(page api.TokenList) ([]Token, string) { return page.Tokens, page.Next })
}

// RevokeToken ends a token. The call is not repeated once it may have arrived.
func (c *Client) RevokeToken(ctx context.Context, name string) (Revocation, error) {
	return call[Revocation](ctx, c, newRequest(http.MethodDelete, never, "/v1/tokens/%s", name))
}
