package client

import (
	"context"
	"iter"
	"strconv"

	"github.com/raftid/raftid/internal/api"
)

// CreateNamespace defines a snowflake namespace, or widens its range of
// workers. If it exists otherwise, the error is ErrConflict.
func (c *Client) CreateNamespace(ctx context.Context, name string, spec NamespaceSpec) (info Namespace, created bool, err error) {
	return create[Namespace](ctx, c, "/v1/snowflakes/%s", name, spec)
}

// Namespace returns a namespace's definition and state.
func (c *Client) Namespace(ctx context.Context, name string) (Namespace, error) {
	return call[Namespace](ctx, c, get("/v1/snowflakes/%s", name))
}

// Namespaces yields the namespaces, by name.
func (c *Client) Namespaces(ctx context.Context) iter.Seq2[Namespace, error] {
	return list(ctx, c, get("/v1/snowflakes"), 0,
		func(page api.NamespaceList) ([]Namespace, string) { return page.Namespaces, page.Next })
}

// Snowflakes has a node mint count IDs, at most MaxCount. A generator mints
// them in-process instead.
func (c *Client) Snowflakes(ctx context.Context, namespace string, count int) ([]int64, error) {
	if err := api.CheckCount(int64(count), api.MaxCount); err != nil {
		return nil, err
	}
	texts, err := c.fetchIDs(ctx, post(freely, "/v1/snowflakes/%s/next", namespace), int64(count))
	if err != nil {
		return nil, err
	}
	ids := make([]int64, count)
	for i, text := range texts {
		if ids[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, api.Errorf(api.Internal, "the server sent %.40q, which is not a snowflake", text)
		}
	}
	return ids, nil
}

// Decode takes a snowflake apart by its namespace's layout.
func (c *Client) Decode(ctx context.Context, namespace string, id int64) (Decoded, error) {
	return call[Decoded](ctx, c, get("/v1/snowflakes/%s/decode/%s", namespace, Int64(id).String()))
}

// Acquire leases a worker ID, for a caller that mints and renews by itself.
// If a reply is lost, one more worker ID stays taken until its window ends.
func (c *Client) Acquire(ctx context.Context, namespace string, lease LeaseRequest) (Lease, error) {
	return call[Lease](ctx, c, post(afterFailure, "/v1/snowflakes/%s/workers", namespace).withJSON(lease))
}

// Renew extends a lease, or fails with ErrLeaseLost.
func (c *Client) Renew(ctx context.Context, namespace string, worker int64, renewal RenewRequest) (Lease, error) {
	r := post(freely, "/v1/snowflakes/%s/workers/%s/renew", namespace, Int64(worker).String())
	return call[Lease](ctx, c, r.withJSON(renewal))
}

// Release ends a lease; stop minting first. ErrLeaseLost means that it had
// ended already, perhaps through an earlier try of this call.
func (c *Client) Release(ctx context.Context, namespace string, worker int64, release ReleaseRequest) error {
	r := post(freely, "/v1/snowflakes/%s/workers/%s/release", namespace, Int64(worker).String())
	_, err := c.do(ctx, r.withJSON(release))
	return err
}

// Workers yields a namespace's leases whose window has not ended.
func (c *Client) Workers(ctx context.Context, namespace string) iter.Seq2[Worker, error] {
	return list(ctx, c, get("/v1/snowflakes/%s/workers", namespace), 0,
		func(page api.WorkerList) ([]Worker, string) { return page.Workers, page.Next })
}
