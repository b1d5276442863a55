package drills

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// caller is an application that speaks plain HTTP to one node, and never retries.
type caller struct {
	*drill
	url    string
	bearer string
	tls    *tls.Config
}

func (d *drill) at(url string) caller { return caller{drill: d, url: url, bearer: d.token} }

// call sends a request such as "GET /v1/cluster". A refusal is an *api.Error.
func call[Reply any](c caller, route, body string) (reply Reply, err error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	if c.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+c.bearer)
	}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: c.tls}).RoundTrip(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return reply, json.Unmarshal(text, &reply)
	}
	var refusal api.ErrorReply
	if json.Unmarshal(text, &refusal) != nil || refusal.Error == nil {
		return reply, fmt.Errorf("%s: %s: %s", route, response.Status, text)
	}
	return reply, refusal.Error
}

func must[Reply any](c caller, route, body string) Reply {
	c.Helper()
	reply, err := call[Reply](c, route, body)
	if err != nil {
		c.Fatalf("%s: %v", route, err)
	}
	return reply
}

// refuses returns the message of a refusal, which must have the given code.
func (c caller) refuses(code api.Code, route, body string) string {
	c.Helper()
	reply, err := call[json.RawMessage](c, route, body)
	if !errors.Is(err, code) {
		c.Fatalf("%s: got %s, %v; want the code %s", route, reply, err, code)
	}
	return err.Error()
}

func (c caller) create(name, spec string) {
	c.Helper()
	must[api.Sequence](c, "PUT /v1/sequences/"+name, spec)
}

// draw returns the last of count numbers.
func (c caller) draw(name string, count int) (int64, error) {
	reply, err := call[api.IDs](c, fmt.Sprintf("POST /v1/sequences/%s/next?count=%d", name, count), "")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(reply.IDs[count-1], 10, 64)
}

// drawAbove draws count numbers, all of which must exceed floor, and returns the last.
func (c caller) drawAbove(floor int64, name string, count int) int64 {
	c.Helper()
	last, err := c.draw(name, count)
	c.check(err)
	if first := last - int64(count) + 1; first <= floor {
		c.Fatalf("%s issued %d after %d", name, first, floor)
	}
	return last
}

func (c caller) record(name, body string) api.Record {
	c.Helper()
	return must[api.Record](c, "POST /v1/sequences/"+name+"/records", body)
}

// awaitVoters waits until the members are just these, all voting and reachable.
func (c caller) awaitVoters(names ...string) {
	c.Helper()
	c.eventually(func() error {
		status, err := call[api.Cluster](c, "GET /v1/cluster", "")
		if err != nil {
			return err
		}
		var voters []string
		for _, node := range status.Nodes {
			if node.Voter && node.Reachable {
				voters = append(voters, node.Name)
			}
		}
		slices.Sort(voters)
		if !slices.Equal(voters, names) || len(status.Nodes) != len(names) {
			return fmt.Errorf("the members are %+v, not %v", status.Nodes, names)
		}
		return nil
	})
}

// withoutDowntime runs work while an application draws ordered numbers from the
// nodes in turn. Some node must answer every draw, with a larger number.
func (d *drill) withoutDowntime(name string, urls []string, work func()) {
	d.Helper()
	done := make(chan struct{})
	var drawing sync.WaitGroup
	defer drawing.Wait()
	defer close(done)
	drawing.Go(func() {
		var last int64
		for turn := 0; ; turn++ {
			next, err := d.drawFromAny(name, urls, turn)
			if err != nil || next <= last {
				d.Errorf("drew %d after %d: %v", next, last, err)
				return
			}
			last = next
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	work()
}

func (d *drill) drawFromAny(name string, urls []string, first int) (int64, error) {
	var failures error
	for i := range urls {
		number, err := d.at(urls[(first+i)%len(urls)]).draw(name, 1)
		if err == nil {
			return number, nil
		}
		failures = errors.Join(failures, err)
	}
	return 0, failures
}
