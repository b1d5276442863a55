package cluster

import (
	"sync"
	"time"
)

// silenceLimit is how long a leader may go unheard before it counts as gone.
// It sends a heartbeat every 150 to 300 ms.
const silenceLimit = 700 * time.Millisecond

// contact is what the node last heard from a leader. It is noted as messages
// arrive, so it stays true while Raft itself is held up by the disk.
type contact struct {
	mu   sync.Mutex
	last heard
}

type heard struct {
	leader    string
	term      uint64
	at        time.Time
	committed uint64
	// doubted is set when a connection has closed, which may have been the leader's.
	doubted bool
	// dead is set when the leader then failed to answer.
	dead bool
}

// live reports whether the leader can be taken to be there, in the given term or a later one.
func (h heard) live(term uint64) bool {
	return h.leader != "" && h.term >= term && !h.dead && time.Since(h.at) < silenceLimit
}

func (c *contact) get() heard {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// note records a message, and reports whether it is news that its sender leads.
func (c *contact) note(leader string, term, committed uint64) (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if term < c.last.term {
		return false
	}
	news = !c.last.live(term)
	c.last = heard{leader: leader, term: term, at: time.Now(), committed: max(committed, c.last.committed)}
	return news
}

func (c *contact) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last.doubted = true
}

// settle ends the doubt about what was last heard, unless more has been heard since.
func (c *contact) settle(about heard, dead bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last.at.Equal(about.at) {
		c.last.doubted, c.last.dead = false, dead
	}
}

// excuse does not hold against the leader a time in which this process was not running.
func (c *contact) excuse(gap time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last.at = c.last.at.Add(min(gap, time.Since(c.last.at)))
}
