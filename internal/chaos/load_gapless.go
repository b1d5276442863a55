package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/chaos/history"
)

var (
	receiptSequence = sequence{name: "receipts", spec: api.SequenceSpec{Mode: api.Gapless}}
	invoiceSequence = sequence{name: "invoices", spec: daily(api.Gapless, "INV/{yyyy}{mm}{dd}/{seq:9}")}
)

// order is one request for gapless numbers, which may be sent many times.
type order struct {
	records []api.Record
	placed  time.Duration
}

// clerks are the clients of one gapless sequence. Whichever is free next sends
// a failed order again, so a retry often reaches another node.
type clerks struct {
	sequence
	ledger *history.Ledger
	serial atomic.Int64
	// pending never blocks: a clerk adds an order only after taking one or
	// finding none, so it holds at most one for each clerk.
	pending chan order
	first   atomic.Pointer[order]
	latest  atomic.Pointer[order]
}

// records writes records with and without keys, retries and reads them back.
func (s sequence) records(pause time.Duration) workload {
	c := &clerks{sequence: s, ledger: history.NewLedger(s.name), pending: make(chan order, 64)}
	return workload{name: s.name, pause: pause, define: s.define, step: c.step, audit: c.audit}
}

func (c *clerks) step(m *member) (int, error) {
	var next order
	select {
	case next = <-c.pending:
	default:
		// An answered order must get the same answer, even after midnight.
		switch choice := rand.IntN(20); {
		case choice == 0 && c.first.Load() != nil:
			return 0, c.place(m, *c.first.Load())
		case choice == 1 && c.latest.Load() != nil:
			return 0, c.place(m, *c.latest.Load())
		case choice == 2 && c.latest.Load() != nil:
			return 0, c.readBack(m, c.latest.Load().records[0])
		case choice < 6:
			// Without a key only the node may retry, and it must record once.
			keyless := c.newOrder(m.h, false)
			return len(keyless.records), c.place(m, keyless)
		}
		next = c.newOrder(m.h, true)
	}
	if err := c.place(m, next); err != nil {
		c.pending <- next
		return 0, err
	}
	c.first.CompareAndSwap(nil, &next)
	c.latest.Store(&next)
	return len(next.records), nil
}

func (c *clerks) newOrder(h *harness, keyed bool) order {
	records := make([]api.Record, batchSize(4))
	for i := range records {
		serial := c.serial.Add(1)
		records[i].Data = json.RawMessage(fmt.Sprintf(`{"serial":%d}`, serial))
		if keyed {
			records[i].Key = fmt.Sprintf("key-%d", serial)
		}
	}
	return order{records, h.now()}
}

func (c *clerks) place(m *member, o order) error {
	replies, span, err := call[[]api.Record](m, http.MethodPost, c.path()+"/records", o.records)
	if err != nil {
		return err
	}
	if len(replies) != len(o.records) {
		return history.Gapless.Broken("sent %d records and got %d", len(o.records), len(replies))
	}
	span.Call = o.placed
	for i, reply := range replies {
		if sent := o.records[i]; string(reply.Data) != string(sent.Data) || sent.Key != "" && reply.Key != sent.Key {
			return history.Gapless.Broken("sent %s under key %q and got %+v", sent.Data, sent.Key, entry(reply))
		}
		m.h.history.Report(c.ledger.Acknowledged(entry(reply)))
		if c.spec.Reset != "" {
			m.h.history.Report(m.h.checkDate(c.name, digits([]byte(reply.ID)), span))
		}
	}
	return nil
}

// readBack looks for a record whose write has finished, perhaps on another node.
func (c *clerks) readBack(m *member, written api.Record) error {
	list, err := get[api.RecordList](m, c.path()+"/records?key="+written.Key)
	if err != nil {
		return err
	}
	if len(list.Records) != 1 || string(list.Records[0].Data) != string(written.Data) {
		return history.Gapless.Broken("%s has %d matching records for the acknowledged key %q", c.name, len(list.Records), written.Key)
	}
	return c.ledger.Acknowledged(entry(list.Records[0]))
}

func (c *clerks) audit(h *harness) error {
	for len(c.pending) > 0 {
		o := <-c.pending
		h.await("a last retry", func() error { return c.place(h.leader, o) })
	}
	var stored []history.Entry
	for after, more := "", true; more; more = after != "" {
		var page api.RecordList
		h.await("a page of "+c.name, func() (err error) {
			page, err = get[api.RecordList](h.follower(), c.path()+"/records?"+pageAfter(after))
			return err
		})
		for _, record := range page.Records {
			stored = append(stored, entry(record))
		}
		after = page.Next
	}
	return c.ledger.Audit(stored)
}

func pageAfter(after string) string {
	if after == "" {
		return fmt.Sprintf("limit=%d", api.MaxPageSize)
	}
	return pageAfter("") + "&after=" + url.QueryEscape(after)
}

func entry(record api.Record) history.Entry {
	id := digits([]byte(record.ID))
	return history.Entry{Period: id / perDay, Number: id % perDay, Key: record.Key, Data: string(record.Data)}
}
