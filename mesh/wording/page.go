package wording

import (
	"fmt"
	"slices"
	"strings"
)

// A section is a title that is never cut, and items of a line each that may be left out.
type section struct {
	title string
	items []string
}

// A page is a message of several sections.
type page []section

func (p page) whole() string {
	var all []string
	for _, s := range p {
		all = append(all, s.title)
		all = append(all, s.items...)
	}
	return strings.Join(all, "\n")
}

// within returns the page in at most limit bytes. If it has to leave items out, it ends with
// what rest returns. Each section leaves up to a third of the remaining room to those after it.
func (p page) within(limit int, rest func() string) string {
	if text := p.whole(); len(text) <= limit {
		return text
	}
	p = append(slices.Clone(p), section{title: rest()})
	for _, s := range p {
		limit -= len(s.title) + len("\n…and 1000000 more\n")
	}
	for i, s := range p {
		later := 0
		for _, s := range p[i+1:] {
			later += len(strings.Join(s.items, "\n")) + 1
		}
		room := limit - min(later, limit/3)
		n := 0
		for ; n < len(s.items) && len(s.items[n]) < room; n++ {
			size := len(s.items[n]) + len("\n")
			room -= size
			limit -= size
		}
		if n < len(s.items) {
			p[i].items = slices.Concat(s.items[:n], []string{fmt.Sprintf("…and %d more", len(s.items)-n)})
		}
	}
	return p.whole()
}
