package history

import "sync"

// Entry is a gapless record. Data is different in every request.
type Entry struct {
	Period, Number int64
	Key, Data      string
}

// Ledger is what the clients of one gapless sequence were told.
type Ledger struct {
	name string

	mu     sync.Mutex
	byData map[string]Entry
}

// NewLedger returns an empty ledger.
func NewLedger(name string) *Ledger { return &Ledger{name: name, byData: map[string]Entry{}} }

// Acknowledged records a reply, and fails if an earlier one for the same
// request was different.
func (l *Ledger) Acknowledged(entry Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier, ok := l.byData[entry.Data]; ok && earlier != entry {
		return Gapless.Broken("%s answered one request with %+v and then %+v", l.name, earlier, entry)
	}
	l.byData[entry.Data] = entry
	return nil
}

// Audit compares the replies with all the stored records, given in order.
func (l *Ledger) Audit(stored []Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	byKey, byData := map[string]Entry{}, map[string]Entry{}
	var previous Entry
	for _, entry := range stored {
		continues := entry.Period == previous.Period && entry.Number == previous.Number+1
		opensPeriod := entry.Period > previous.Period && entry.Number == 1
		if !continues && !opensPeriod {
			return Gapless.Broken("%s holds %+v right after %+v", l.name, entry, previous)
		}
		if twin, ok := byKey[entry.Key]; ok && entry.Key != "" {
			return Gapless.Broken("%s holds one key twice: %+v and %+v", l.name, twin, entry)
		}
		if twin, ok := byData[entry.Data]; ok {
			return Gapless.Broken("%s recorded one request twice: %+v and %+v", l.name, twin, entry)
		}
		byKey[entry.Key], byData[entry.Data], previous = entry, entry, entry
	}
	for data, told := range l.byData {
		if byData[data] != told {
			return Gapless.Broken("%s acknowledged %+v but holds %+v", l.name, told, byData[data])
		}
	}
	return nil
}
