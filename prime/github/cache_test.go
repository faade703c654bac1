package github

import (
	"fmt"
	"testing"
)

func TestCacheIsBoundedAndKeepsWhatIsInUse(t *testing.T) {
	var c cache
	key := func(kind string, n int) cacheKey { return cacheKey{route: fmt.Sprint(kind, n)} }
	small, large := entry{etag: "small", value: make([]byte, 1000)}, entry{etag: "large", value: make([]byte, 100_000)}
	for n := range 10_000 {
		c.put(key("small", n), small)
		c.put(key("small", 0), small)
	}
	for n := range 1000 {
		c.put(key("large", n), large)
	}
	c.put(key("large", 999), entry{etag: "huge", value: make([]byte, largeShelf)})

	for k, want := range map[cacheKey]string{
		key("small", 0): "small", key("small", 1): "", key("small", 9000): "small",
		key("large", 0): "", key("large", 998): "large", key("large", 999): "",
	} {
		if got := c.get(k).etag; got != want {
			t.Errorf("%s is %q, want %q", k.route, got, want)
		}
	}
	total := 0
	for k := range c.index {
		total += c.get(k).size()
	}
	if total > smallShelf+largeShelf || total != c.small.bytes+c.large.bytes {
		t.Errorf("the cache holds %d bytes, and counts %d", total, c.small.bytes+c.large.bytes)
	}
}
