package hooks

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	maxForwardDelay = 400 * time.Millisecond
	strayTimeout    = 5 * time.Second
)

var errDropped = errors.New("chaos: the forwarded call was dropped")

// Forward wraps the transport that carries a node's calls to the leader.
func (b *Board) Forward(next http.RoundTripper) http.RoundTripper { return forwarder{b, next} }

type forwarder struct {
	board *Board
	next  http.RoundTripper
}

func (f forwarder) RoundTrip(request *http.Request) (*http.Response, error) {
	if strikes(&f.board.RepeatForwards) {
		f.sendStray(request)
	}
	drop, delay := strikes(&f.board.DropForwards), strikes(&f.board.DelayForwards)
	if drop && rand.IntN(2) == 0 {
		// The caller hears of a failure, yet the request may be on its way.
		if rand.IntN(2) == 0 {
			f.sendStray(request)
		}
		return nil, errDropped
	}
	if delay {
		time.Sleep(rand.N(maxForwardDelay / 2))
	}
	reply, err := f.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if delay {
		time.Sleep(rand.N(maxForwardDelay / 2))
	}
	if drop {
		discard(reply)
		return nil, errDropped
	}
	return reply, nil
}

// sendStray delivers a copy of the request later, to nobody's benefit.
func (f forwarder) sendStray(request *http.Request) {
	var body bytes.Buffer
	if request.GetBody != nil {
		// The caller may reuse the body's memory once its own call is over.
		original, err := request.GetBody()
		if err != nil {
			return
		}
		_, _ = body.ReadFrom(original)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), strayTimeout)
	stray := request.Clone(ctx)
	if body.Len() > 0 {
		stray.Body, stray.GetBody = io.NopCloser(&body), nil
	}
	time.AfterFunc(rand.N(maxForwardDelay), func() {
		defer cancel()
		if reply, err := f.next.RoundTrip(stray); err == nil {
			discard(reply)
		}
	})
}

func discard(reply *http.Response) {
	_, _ = io.Copy(io.Discard, reply.Body)
	_ = reply.Body.Close()
}

func strikes(percent *atomic.Int32) bool { return rand.Int32N(100) < percent.Load() }
