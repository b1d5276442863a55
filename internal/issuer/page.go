package issuer

import (
	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

// listing asks for a page of the names that have a prefix and that the caller may see.
type listing struct {
	After    string
	Size     int
	Prefix   string
	Patterns auth.Patterns
}

func newListing(c auth.Caller, prefix string, asked api.Page) (listing, error) {
	if err := c.CheckSome(auth.Read); err != nil {
		return listing{}, err
	}
	size, err := asked.Size()
	return listing{After: asked.After, Size: size, Prefix: prefix, Patterns: c.Patterns()}, err
}

// from returns the first name that the page can have.
func (l listing) from() string { return max(l.Prefix, l.After+"\x00") }

// page collects one page of a list.
type page[Item any] struct {
	size  int
	items []Item
	last  string
	// next is the key of the last item, if there are more.
	next string
}

func newPage[Item any](size int) *page[Item] {
	return &page[Item]{size: size, items: make([]Item, 0, min(size, api.DefaultPageSize))}
}

// add reports whether the item fitted.
func (p *page[Item]) add(key string, item Item) bool {
	if len(p.items) == p.size {
		p.next = p.last
		return false
	}
	p.items, p.last = append(p.items, item), key
	return true
}
