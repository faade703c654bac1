package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"
)

const (
	pageSize = 100 // GitHub gives no more in a page.
	maxPages = 50

	// refusalMemory is how long a forbidden route is left alone. Each refusal counts against the limit.
	refusalMemory = time.Hour
)

// get reads a route conditionally. Only what reduce makes of the answer is
// cached, as JSON, so two reduces of one route must return different types.
func get[Wire, T any](ctx context.Context, c Client, route string, reduce func(*Wire) T) (T, error) {
	return conditional(ctx, c, request{route: route}, reduce)
}

// conditional is [get] for any request that only reads.
func conditional[Wire, T any](ctx context.Context, c Client, r request, reduce func(*Wire) T) (T, error) {
	var value T
	key := cacheKey{c.account, c.name + r.route, reflect.TypeFor[T]()}
	kept := c.hub.cache.get(key)
	if err := (pause{kept.notBefore, "GitHub has set an interval for polling"}).wait(ctx); err != nil {
		return value, err
	}

	var wire Wire
	r.etag = kept.etag
	r.into = &wire
	resp, err := c.fetch(ctx, r)
	if err != nil {
		return value, err
	}
	if resp.StatusCode == http.StatusNotModified {
		err = json.Unmarshal(kept.value, &value)
	} else {
		value = reduce(&wire)
		kept.etag = resp.Header.Get("ETag")
		kept.value, err = json.Marshal(value)
	}
	if err != nil {
		return value, err
	}
	interval, _ := seconds(resp.Header, "X-Poll-Interval")
	kept.notBefore = time.Now().Add(interval)
	c.hub.cache.put(key, kept)
	return value, nil
}

// getAll reads every page of a route. reduce must return one value for each item.
//
// After a full page it always asks for the next, whatever the Link header said. A page that has gained a successor is
// itself unchanged, and so answers 304.
func getAll[Wire, T any](ctx context.Context, c Client, route string, reduce func(*Wire) []T) ([]T, error) {
	var all []T
	for n := 1; n <= maxPages; n++ {
		items, err := get(ctx, c, page(route, pageSize, n), reduce)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if len(items) < pageSize {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s has more than %d items", c.describe(request{route: route}), len(all))
}

func page(route string, size, n int) string {
	joint := "?"
	if strings.Contains(route, "?") {
		joint = "&"
	}
	return fmt.Sprintf("%s%sper_page=%d&page=%d", route, joint, size, n)
}

// each reduces the items of a list one by one.
func each[Wire, T any](items []Wire, reduce func(Wire) T) []T {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = reduce(item)
	}
	return values
}

// optional reads a kind of route that one can do without, and reports whether it
// was allowed. Call it only after another read of the repository has succeeded,
// so that what it remembers is a missing permission and not a loss of all access.
func optional[T any](c Client, kind string, read func() (T, error)) (value T, allowed bool, err error) {
	key := c.name + " " + kind
	if at, ok := c.account.refused.Load(key); ok && time.Since(at.(time.Time)) < refusalMemory {
		return value, false, nil
	}
	value, err = read()
	if hasStatus(err, http.StatusForbidden) {
		c.account.refused.Store(key, time.Now())
	}
	if errors.Is(err, ErrDenied) {
		return value, false, nil
	}
	return value, err == nil, err
}
