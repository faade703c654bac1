package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"feature-factory/prime/pool/address"
)

// A Pool says which pool of machines this one belongs to, and as what.
type Pool struct {
	URL     string   // This is the pool's PostgreSQL database, and has no password. Empty means that there is no pool.
	Front   bool     // This machine takes the asks and speaks for the pool.
	Machine string   // This is its name in the pool. Empty means the host's name.
	Tags    []string // These are in lower case, and sorted.
}

// IsMember reports whether the machine is in a pool of which another machine is the front.
func (p Pool) IsMember() bool { return p.URL != "" && !p.Front }

func (c *Config) readPool(r *reader, n *yaml.Node) {
	r.hasPool = true
	if n.Kind != yaml.MappingNode {
		r.fail(n, "pool: write its keys under it, as in pool: {url: postgres://factory@db.internal/factory}")
		return
	}
	r.fields(n, fields{
		"url":     value(r, &c.Pool.URL, databaseURL),
		"front":   value(r, &c.Pool.Front, yesOrNo),
		"machine": value(r, &c.Pool.Machine, plainWord),
		"tags":    list(r, &c.Pool.Tags, tag),
	}, "url")
	slices.Sort(c.Pool.Tags)
}

// needs reads one tag or several into dst, sorted and joined by commas.
func (r *reader) needs(dst *string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var tags []string
		list(r, &tags, tag)(n)
		if len(tags) > 0 && !r.hasPool {
			r.fail(n, "needs: it chooses among the machines of a pool, and this file has no pool: add pool, or remove needs")
		}
		slices.Sort(tags)
		*dst = strings.Join(tags, ",")
	}
}

func databaseURL(s string) (string, error) {
	s = strings.TrimSpace(s)
	return s, address.Check(s)
}

// plainWord reads a name that can be typed in any shell, and cannot be taken for an option.
func plainWord(s string) (string, error) {
	s, err := word(s)
	if err == nil && !regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9._-]{0,62}[a-zA-Z0-9])?$`).MatchString(s) {
		return "", fmt.Errorf("%q: use up to 64 ASCII letters and digits, with dots, hyphens and underscores only between them", s)
	}
	return s, err
}

func tag(s string) (string, error) {
	if isSwitch(s) {
		return "", fmt.Errorf("%q does not name a tag: write one, such as macos, or remove the key", s)
	}
	s, err := plainWord(s)
	return strings.ToLower(s), err
}
