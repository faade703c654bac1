package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// paged returns the page that a call asks for, in its wire form, and links to the next.
func paged[T, Wire any](c call, items []T, wire func(T) Wire) []Wire {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	size = min(cmp.Or(max(size, 0), 30), 100)
	n, _ := strconv.Atoi(query.Get("page"))
	n = min(max(n, 1), len(items)+1)
	items = items[min((n-1)*size, len(items)):]
	if len(items) > size {
		items = items[:size]
		query.Set("page", strconv.Itoa(n+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.repo.server.URL, c.URL.EscapedPath(), query.Encode()))
	}
	return each(items, wire)
}

// each never returns nil, which would be sent as null.
func each[T, Wire any](items []T, wire func(T) Wire) []Wire {
	list := make([]Wire, len(items))
	for i, item := range items {
		list[i] = wire(item)
	}
	return list
}

// sorted puts items, which are in the order of their making, in the order that a call asks for.
func sorted[T any](c call, items []T, direction string, updated func(T) time.Time) []T {
	if c.FormValue("sort") == "updated" {
		slices.SortStableFunc(items, func(a, b T) int { return updated(a).Compare(updated(b)) })
	}
	if cmp.Or(c.FormValue("direction"), direction) == "desc" {
		slices.Reverse(items)
	}
	return items
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// find returns nil if no item matches.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
