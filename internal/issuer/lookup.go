package issuer

import (
	"context"

	"github.com/raftid/raftid/fsm"
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

type recordLookup struct{ Name, ID string }

// Record returns the record that has an ID.
func (s *Issuer) Record(ctx context.Context, c auth.Caller, name, id string) (api.Record, error) {
	if err := checkUser(c, auth.Read, name); err != nil {
		return api.Record{}, err
	}
	return recordCall.Ask(ctx, s.node, recordLookup{name, id})
}

func (g ledger) show(record *fsm.Record) api.Record {
	return api.Record{ID: g.idOf(record.Stamp), Key: record.Key, Data: record.Data, CreatedAt: api.Time(record.CreatedAt)}
}

func (g ledger) positionOf(id string) (fsm.Position, bool) {
	period, counter, ok := g.renderer.Parse(id)
	return fsm.Position{Period: period, Counter: counter}, ok
}

var recordCall = newRead("record", func(l *leader, ctx context.Context, asked recordLookup) (shown api.Record, err error) {
	g, err := l.ledger(ctx, asked.Name)
	if err != nil {
		return shown, err
	}
	if position, ok := g.positionOf(asked.ID); ok {
		err = l.fsm.Records(g.Life, fsm.RecordSpan{From: position, To: position.Next()}, func(record fsm.Record) bool {
			shown = g.show(&record)
			return false
		})
	}
	// The right counter with another date is not this record's ID.
	if err == nil && (shown.ID == "" || shown.ID != asked.ID) {
		err = api.Errorf(api.NotFound, "sequence %q has no record %.200q; its IDs have the format %q", g.Name, asked.ID, g.format())
	}
	return shown, api.AsError(err).Err()
})

type recordListing struct {
	Name  string
	Query api.RecordQuery
}

// Records lists a sequence's records in the order of their numbers.
func (s *Issuer) Records(ctx context.Context, c auth.Caller, name string, query api.RecordQuery) (_ api.RecordList, err error) {
	if err := checkUser(c, auth.Read, name); err != nil {
		return api.RecordList{}, err
	}
	if query.Limit, err = query.Size(); err != nil {
		return api.RecordList{}, err
	}
	return recordsCall.Ask(ctx, s.node, recordListing{name, query})
}

var recordsCall = newRead("records", func(l *leader, ctx context.Context, asked recordListing) (api.RecordList, error) {
	g, err := l.ledger(ctx, asked.Name)
	if err != nil {
		return api.RecordList{}, err
	}
	span, err := g.spanOf(asked.Query)
	if err != nil {
		return api.RecordList{}, err
	}
	p, size := newPage[api.Record](asked.Query.Limit), 0
	collect := func(record fsm.Record) bool {
		// Large records make a shorter page.
		if size += len(record.Data); size > api.MaxBodyBytes {
			p.size = len(p.items)
		}
		shown := g.show(&record)
		return p.add(shown.ID, shown)
	}
	if asked.Query.Key == "" {
		err = l.fsm.Records(g.Life, span, collect)
	} else if record, found, failure := l.fsm.RecordByKey(g.Life, asked.Query.Key); failure != nil {
		err = failure
	} else if found && span.Holds(record.Position) {
		collect(record)
	}
	return api.RecordList{Records: p.items, Next: p.next}, api.AsError(err).Err()
})

func (g ledger) spanOf(query api.RecordQuery) (fsm.RecordSpan, error) {
	span := fsm.RecordSpan{To: fsm.EndOfRecords, Descending: query.Descending}
	if query.Period != "" {
		period, err := g.Definition.ParsePeriod(query.Period)
		if err != nil {
			return span, err
		}
		span.From.Period, span.To.Period = period, period+1
	}
	// An after of 0 is how many begin to page, whatever the first number is.
	if query.After == "" || query.After == "0" && g.Definition.Start > 0 && !query.Descending && !g.Definition.Scramble {
		return span, nil
	}
	after, ok := g.positionOf(query.After)
	if !ok {
		return span, g.foreignID(query.After)
	}
	return span.After(after), nil
}
