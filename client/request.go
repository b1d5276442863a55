package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/raftid/raftid/internal/api"
)

// request is an HTTP call that any node can answer.
type request struct {
	method string
	path   string
	query  url.Values
	body   []byte
	repeat repeat
	// slow lets a node go on working for slowAllowance after the call's timeout.
	slow bool
	// oneRound asks each server at most once.
	oneRound bool
	// stream, if set, leaves the body of a successful reply for the caller to
	// read. The exchange then lasts until this context ends, not the call's.
	stream context.Context
	// err says why the request could not be built.
	err error
}

// reply is a node's answer. It has a body, or a stream if one was asked for.
type reply struct {
	status int
	header http.Header
	body   []byte
	stream io.ReadCloser
	size   int64
}

// newRequest fills each %s of route with one escaped name.
func newRequest(method string, repeat repeat, route string, names ...string) request {
	r := request{method: method, repeat: repeat, query: url.Values{}}
	escaped := make([]any, len(names))
	for i, name := range names {
		if name == "" {
			// The path would name another route.
			r.err = api.Errorf(api.Invalid, "a name or ID must not be empty")
		}
		escaped[i] = url.PathEscape(name)
	}
	r.path = fmt.Sprintf(route, escaped...)
	return r
}

func get(route string, names ...string) request {
	return newRequest(http.MethodGet, freely, route, names...)
}

func post(repeat repeat, route string, names ...string) request {
	return newRequest(http.MethodPost, repeat, route, names...)
}

// with sets a query parameter, unless value is empty.
func (r request) with(key, value string) request {
	if value != "" {
		r.query.Set(key, value)
	}
	return r
}

func (r request) slowly() request {
	r.slow = true
	return r
}

func (r request) withInt(key string, value int64) request {
	return r.with(key, strconv.FormatInt(value, 10))
}

func (r request) withJSON(body any) request {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	// A record's data must come back as it was sent.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		r.err = api.Errorf(api.Invalid, "the request cannot be written as JSON: %v", err)
	}
	if r.body = text.Bytes(); len(r.body) > api.MaxBodyBytes {
		r.err = api.Errorf(api.TooLarge, "the request takes %d bytes and the limit is %d; send it in parts", len(r.body), api.MaxBodyBytes)
	}
	return r
}

// exchange sends r to one server. If that fails, sent says whether the server
// may have received it.
func (c *Client) exchange(ctx context.Context, server string, r request) (_ reply, sent bool, err error) {
	target := server + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	if r.stream != nil {
		ctx = r.stream
	}
	// A transport that reports neither step counts as having sent the request.
	var connecting, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	out, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return reply{}, false, err
	}
	if r.body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		out.Header.Set("Authorization", "Bearer "+c.token)
	}
	defer func() {
		if c.life.Err() != nil {
			// A request that raced with Close has made the pool keep connections again.
			c.closeIdle()
		}
	}()

	// Unlike an http.Client, a transport follows no redirect with the token.
	in, err := c.transport.RoundTrip(out)
	if err != nil {
		return reply{}, connected.Load() || !connecting.Load(), err
	}
	got := reply{status: in.StatusCode, header: in.Header, size: in.ContentLength}
	if r.stream != nil && got.status == http.StatusOK {
		got.stream = in.Body
		return got, true, nil
	}
	defer func() { _ = in.Body.Close() }()
	got.body, err = io.ReadAll(in.Body)
	return got, true, err
}

// refusal returns the error that the reply stands for, if any.
func (r reply) refusal() error {
	if r.status/100 == 2 {
		return nil
	}
	var body api.ErrorReply
	if json.Unmarshal(r.body, &body) == nil && body.Error != nil && body.Error.Code != "" {
		return body.Error
	}
	switch r.status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests:
		return api.Errorf(api.Unavailable, "%d %s", r.status, http.StatusText(r.status))
	}
	return api.Errorf(api.Internal, "the server answered %d %.80q, which is no raftid reply; check its URL, and http against https",
		r.status, bytes.TrimSpace(r.body))
}

func decode[T any](r reply) (value T, err error) {
	if err := json.Unmarshal(r.body, &value); err != nil {
		return value, api.Errorf(api.Internal, "the server's answer is no raftid reply (%v); check its URL", err)
	}
	return value, nil
}

// call sends r and decodes the reply.
func call[T any](ctx context.Context, c *Client, r request) (value T, err error) {
	got, err := c.do(ctx, r)
	if err != nil {
		return value, err
	}
	return decode[T](got)
}

// create sends a definition, and reports whether it was new.
func create[T any](ctx context.Context, c *Client, route, name string, spec any) (value T, created bool, err error) {
	got, err := c.do(ctx, newRequest(http.MethodPut, afterFailure, route, name).withJSON(spec))
	if err != nil {
		return value, false, err
	}
	value, err = decode[T](got)
	return value, got.status == http.StatusCreated, err
}

// list yields the items of r's pages, up to limit if that is not zero. open
// returns a page's items and where the next page begins.
func list[Page, Item any](ctx context.Context, c *Client, r request, limit int, open func(Page) ([]Item, string)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		// Each run of the iterator has its own position.
		page := r
		page.query = maps.Clone(r.query)
		for seen := 0; limit <= 0 || seen < limit; {
			size := api.MaxPageSize
			if limit > 0 {
				size = min(size, limit-seen)
			}
			body, err := call[Page](ctx, c, page.withInt("limit", int64(size)))
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			items, next := open(body)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			seen += len(items)
			page = page.with("after", next)
		}
	}
}
