package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"feature-factory/prime/redact"
)

// A reader walks a YAML tree and collects every mistake in it, so that the
// file can be repaired in one edit.
type reader struct {
	file     string
	key      string // This is the setting being read, for the messages.
	hasPool  bool   // The file has a pool section, though that may have mistakes.
	mistakes []mistake
}

type mistake struct {
	line  int
	cause string
}

// fields says how to read each key of a mapping.
type fields map[string]func(*yaml.Node)

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	cause := redact.URLs(fmt.Sprintf(format, args...)) // A URL in the wrong place would be quoted with its password.
	r.mistakes = append(r.mistakes, mistake{n.Line, cause})
}

func (r *reader) err() error {
	slices.SortStableFunc(r.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range r.mistakes {
		errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, m.line, m.cause))
	}
	return errors.Join(errs...)
}

// pairs visits each key of a mapping once.
func (r *reader) pairs(n *yaml.Node, visit func(key, value *yaml.Node)) {
	if unset(n) {
		return
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, `expected "key: value" lines here, with a space after each colon`)
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if line, ok := lines[key.Value]; ok {
			r.fail(key, "%s is already set on line %d: remove one", key.Value, line)
			continue
		}
		lines[key.Value] = key.Line
		visit(key, cmp.Or(pair[1].Alias, pair[1]))
	}
}

// fields reads a mapping with known keys. A key without a value is unset.
func (r *reader) fields(n *yaml.Node, known fields, required ...string) {
	r.pairs(n, func(key, value *yaml.Node) {
		section, inner, dotted := strings.Cut(key.Value, ".")
		switch read, ok := known[key.Value]; {
		case dotted && known[section] != nil: // Messages name a setting in this way, and people paste that.
			r.fail(key, "unknown key %q: write %s: on a line of its own, and indent %s: under it", key.Value, section, inner)
		case !ok:
			r.fail(key, "unknown key %q: use one of %s", key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case !unset(value):
			r.key = key.Value
			read(value)
		case slices.Contains(required, key.Value):
			r.fail(key, "%s: the value is empty: fill it in, in quotes if it starts with #", key.Value)
		}
		required = slices.DeleteFunc(required, func(name string) bool { return name == key.Value })
	})
	if len(required) > 0 && n.Kind == yaml.MappingNode {
		r.fail(n, "this entry needs a %s", strings.Join(required, " and a "))
	}
}

// value reads a scalar into dst.
func value[T any](r *reader, dst *T, parse func(string) (T, error)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind != yaml.ScalarNode {
			r.fail(n, "%s: expected one value: quote it if it has brackets or a colon", r.key)
		} else if unset(n) {
			r.fail(n, "%s: %v", r.key, errEmpty)
		} else if v, err := parse(n.Value); err != nil {
			r.fail(n, "%s: %v", r.key, err)
		} else {
			*dst = v
		}
	}
}

// list reads a sequence of distinct scalars into dst.
func list(r *reader, dst *[]string, parse func(string) (string, error)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, item := range items(n) {
			var s string
			value(r, &s, parse)(item)
			if s != "" && slices.Contains(*dst, s) {
				r.fail(item, "%s: %s is listed twice: remove one", r.key, s)
			}
			*dst = append(*dst, s)
		}
	}
}

// items returns the members of a sequence. Anything else is a sequence of one.
func items(n *yaml.Node) []*yaml.Node {
	if unset(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	var members []*yaml.Node
	for _, item := range n.Content {
		members = append(members, cmp.Or(item.Alias, item))
	}
	return members
}

// unset reports whether a value was left out, or left empty.
func unset(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && (n.Tag == "!!null" || n.Value == "")
}
