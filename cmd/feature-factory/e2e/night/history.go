package night

import (
	"fmt"
	"maps"
	"slices"
)

// A place is a line of a file. Two changes conflict if they are to the same place, and never otherwise.
type place struct {
	file string
	line int
}

// sharedPlaces are those that several tickets may edit.
var sharedPlaces = []place{
	{"routes.txt", 0}, {"routes.txt", 1}, {"schema.txt", 0}, {"schema.txt", 1}, {"settings.txt", 0}, {"settings.txt", 1},
}

// A commit is one state of a branch. It never changes once it has been pushed.
type commit struct {
	number  int // It counts from 1.
	parents []*commit
	text    map[place]string
	taken   *commit // It is the last commit of the branch's base that this one contains.
	defects int     // The branch needs this many more repairs to pass its checks.
}

func (c *commit) id() string { return fmt.Sprint("c", c.number) }

// conflicts returns the files in which a branch at c cannot take in the tip of its base.
func (c *commit) conflicts(tip *commit) (files []string) {
	if c.taken == tip {
		return nil
	}
	for at, theirs := range tip.text {
		if was := c.taken.text[at]; theirs != was && c.text[at] != was {
			files = append(files, at.file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// A history is all commits of the repository, oldest first. The first is the trunk's, which nobody moves at night.
type history struct{ commits []*commit }

func newHistory() *history {
	trunk := &commit{number: 1, text: map[place]string{}}
	for _, at := range sharedPlaces {
		trunk.text[at] = "as it was"
	}
	return &history{commits: []*commit{trunk}}
}

func (h *history) trunk() *commit { return h.commits[0] }

// edit returns a child of parent that has new text in those places.
func (h *history) edit(parent *commit, places []place) *commit {
	c := *parent
	c.number = len(h.commits) + 1
	c.parents = []*commit{parent}
	c.text = maps.Clone(parent.text)
	for _, at := range places {
		c.text[at] = "as " + c.id() + " has it"
	}
	h.commits = append(h.commits, &c)
	return &c
}

// merge returns a child of head that has taken in the tip of its base. Where they conflict, it has both texts.
func (h *history) merge(head, tip *commit) *commit {
	c := h.edit(head, nil)
	c.parents = append(c.parents, tip)
	c.taken = tip
	for at, theirs := range tip.text {
		switch was := head.taken.text[at]; {
		case theirs == was:
		case head.text[at] == was:
			c.text[at] = theirs
		default:
			c.text[at] += ", and " + theirs
		}
	}
	return c
}
