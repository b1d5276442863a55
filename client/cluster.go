package client

import (
	"context"
	"net/http"

	"github.com/raftid/raftid/internal/api"
)

// Cluster returns one node's view of the cluster. It needs no quorum.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, get("/v1/cluster"))
}

// Join adds the empty node that waits at a peer address. The call is not
// repeated once it may have arrived.
func (c *Client) Join(ctx context.Context, peerAddress string) (Cluster, error) {
	return call[Cluster](ctx, c, post(never, "/v1/cluster/join").slowly().withJSON(api.JoinRequest{Address: peerAddress}))
}

// Remove takes a node out of the cluster. The call is not repeated once it
// may have arrived.
func (c *Client) Remove(ctx context.Context, name string) (Cluster, error) {
	return call[Cluster](ctx, c, newRequest(http.MethodDelete, never, "/v1/cluster/nodes/%s", name))
}

// Transfer hands leadership to the named node, or with no name to one that the
// leader picks. Without a name, the call is not repeated once it may have arrived.
func (c *Client) Transfer(ctx context.Context, name string) (Cluster, error) {
	repeat := afterFailure
	if name == "" {
		repeat = never
	}
	return call[Cluster](ctx, c, post(repeat, "/v1/cluster/transfer").withJSON(api.TransferRequest{Name: name}))
}

// Alive returns nil if one of the servers is running. It asks each at most once.
func (c *Client) Alive(ctx context.Context) error { return c.probe(ctx, "/healthz") }

// Ready returns nil if one of the servers is a member that has caught up and
// is in touch with a leader. It asks each at most once.
func (c *Client) Ready(ctx context.Context) error { return c.probe(ctx, "/readyz") }

func (c *Client) probe(ctx context.Context, route string) error {
	r := get(route)
	r.oneRound = true
	_, err := c.do(ctx, r)
	return err
}

// Metrics returns one node's metrics, in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) { return c.document(ctx, "/metrics") }

// OpenAPI returns the description of the HTTP API, as JSON.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.document(ctx, "/openapi.json")
}

func (c *Client) document(ctx context.Context, route string) ([]byte, error) {
	got, err := c.do(ctx, get(route))
	if err != nil {
		return nil, err
	}
	return got.body, nil
}
