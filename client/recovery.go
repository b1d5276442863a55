package client

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// Export yields the floor of every sequence, by name.
func (c *Client) Export(ctx context.Context) iter.Seq2[Floor, error] {
	return list(ctx, c, get("/v1/export"), 0, func(page api.FloorList) ([]Floor, string) { return page.Floors, page.Next })
}

// Import raises marks and creates missing sequences, for up to
// MaxFloorsPerCall floors. It never lowers a mark, so it is safe to repeat.
func (c *Client) Import(ctx context.Context, floors ImportRequest) (ImportReply, error) {
	return call[ImportReply](ctx, c, post(afterFailure, "/v1/import").slowly().withJSON(floors))
}

// Unseal lets a restored cluster issue again. Unless it is a dry run, the call
// is not repeated once it may have arrived.
func (c *Client) Unseal(ctx context.Context, unseal UnsealRequest) (UnsealReply, error) {
	repeat := never
	if unseal.DryRun {
		repeat = afterFailure
	}
	return call[UnsealReply](ctx, c, post(repeat, "/v1/unseal").slowly().withJSON(unseal))
}

// Backup starts to download a backup file of the given size, which ends with
// its checksum. The caller must close it. The download may take as long as it
// needs, but fails if a Read gets nothing for the client's Timeout.
func (c *Client) Backup(ctx context.Context) (file io.ReadCloser, size int64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	r := get("/v1/backup")
	r.repeat, r.stream = afterFailure, ctx
	got, err := c.do(ctx, r)
	if err != nil {
		cancel(nil)
		return nil, 0, err
	}
	unwatch := context.AfterFunc(c.life, func() { cancel(ErrClosed) })
	return &download{body: got.stream, patience: c.timeout, cancel: cancel, unwatch: unwatch}, got.size, nil
}

// download is a reply's body that gives up on a silent node.
type download struct {
	body     io.ReadCloser
	patience time.Duration
	cancel   context.CancelCauseFunc
	unwatch  func() bool
}

func (d *download) Read(p []byte) (int, error) {
	stalled := time.AfterFunc(d.patience, func() {
		d.cancel(api.Errorf(api.Unavailable, "the node has sent nothing for %s", d.patience))
	})
	defer stalled.Stop()
	return d.body.Read(p)
}

func (d *download) Close() error {
	d.unwatch()
	defer d.cancel(nil)
	return d.body.Close()
}
