package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	servers   []string
	token     string
	timeout   time.Duration
	patience  time.Duration
	transport http.RoundTripper
	closeIdle func()
	// preferred is the index of the server to try first.
	preferred atomic.Int64

	// life ends at Close, and every request with it.
	life    context.Context
	endLife context.CancelFunc

	sequences sync.Map // sequenceKey to *Sequence

	mu        sync.Mutex
	clusterID string
	holders   map[holder]struct{}
	closed    bool
}

// A holder keeps something that the cluster granted: ranges or leases.
type holder interface {
	// clusterChanged drops what the old cluster granted. It runs under the
	// client's lock, inside the call that noticed and before that call returns,
	// so it must neither wait nor call the client.
	clusterChanged()
	// shutDown stops the holder for good. It may still call the cluster.
	shutDown(ctx context.Context) error
}

// New returns a Client. It connects at the first call.
func New(config Config) (*Client, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	servers, err := config.baseURLs()
	if err != nil {
		return nil, err
	}
	c := &Client{
		servers:   servers,
		token:     config.Token,
		timeout:   cmp.Or(config.Timeout, DefaultTimeout),
		patience:  cmp.Or(config.Patience, DefaultPatience),
		transport: config.Transport,
		closeIdle: func() {},
		holders:   make(map[holder]struct{}),
	}
	if c.transport == nil {
		own := config.newTransport()
		c.transport, c.closeIdle = own, own.CloseIdleConnections
	}
	c.life, c.endLife = context.WithCancel(context.Background())
	return c, nil
}

// Close releases the client's leases, abandons the numbers that it holds and
// ends the calls under way with ErrClosed. An error means only that a lease
// could not be released, and will run out instead.
func (c *Client) Close() error {
	c.mu.Lock()
	holders, wasClosed := c.holders, c.closed
	c.holders, c.closed = nil, true
	c.mu.Unlock()
	if wasClosed {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), min(c.timeout, api.MaxWait))
	defer cancel()
	var errs []error
	for h := range holders {
		errs = append(errs, h.shutDown(ctx))
	}
	c.endLife()
	c.closeIdle()
	return errors.Join(errs...)
}

// attach makes h hear of a changed cluster and of Close.
func (c *Client) attach(h holder) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrClosed
	}
	c.holders[h] = struct{}{}
	return nil
}

// detach undoes attach.
func (c *Client) detach(h holder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.holders, h)
}

// observe notes the cluster that a reply came from. A restored cluster has a
// new ID and may not know what the old one granted.
func (c *Client) observe(clusterID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if clusterID == "" || clusterID == c.clusterID {
		return
	}
	if c.clusterID != "" {
		for h := range c.holders {
			h.clusterChanged()
		}
	}
	c.clusterID = clusterID
}
