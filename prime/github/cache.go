package github

import (
	"container/list"
	"reflect"
	"sync"
	"time"
)

const (
	// Large answers have a shelf of their own, so that a few long conversations
	// cannot push out hundreds of quiet pull requests.
	largeEntry             = 8 << 10
	smallShelf, largeShelf = 4 << 20, 2 << 20

	entryOverhead = 256 // This estimates the bytes that the map, the list and the entry itself take.
)

// A cache keeps answers with their ETags, so that a request can be conditional. GitHub answers an unchanged route with
// a 304, which does not count against the limit of 5,000 requests an hour. Without it, polling two pull requests every
// 8 s would use all of that limit. When a shelf is full, the answers that were stored or confirmed longest ago are
// dropped.
type cache struct {
	mu           sync.Mutex
	index        map[cacheKey]*list.Element
	small, large shelf
}

type shelf struct {
	entries list.List
	bytes   int
}

type cacheKey struct {
	account *account
	route   string
	as      reflect.Type // An answer is kept as this type, and one route may be read as several.
}

type entry struct {
	key       cacheKey
	etag      string
	value     []byte
	notBefore time.Time // X-Poll-Interval forbids another request before this time.
}

func (e entry) size() int { return entryOverhead + len(e.key.route) + len(e.etag) + len(e.value) }

// get returns the zero entry for a key that it lacks.
func (c *cache) get(key cacheKey) entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.index[key]; element != nil {
		return element.Value.(entry)
	}
	return entry{}
}

func (c *cache) put(key cacheKey, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index == nil {
		c.index = map[cacheKey]*list.Element{}
	}
	if old := c.index[key]; old != nil {
		c.remove(old)
	}
	e.key = key
	shelf, room := c.shelfOf(e)
	if e.size() > room {
		return
	}
	c.index[key] = shelf.entries.PushFront(e)
	shelf.bytes += e.size()
	for shelf.bytes > room {
		c.remove(shelf.entries.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	e := element.Value.(entry)
	shelf, _ := c.shelfOf(e)
	shelf.entries.Remove(element)
	shelf.bytes -= e.size()
	delete(c.index, e.key)
}

func (c *cache) shelfOf(e entry) (s *shelf, room int) {
	if e.size() > largeEntry {
		return &c.large, largeShelf
	}
	return &c.small, smallShelf
}
