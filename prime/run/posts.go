package run

import (
	"fmt"
	"strings"
)

// This file holds every word that we write on a pull request.

// A Post is one comment of ours.
type Post struct {
	Thread int64  // 0 is the main conversation
	Key    string // under which it is posted once
	Text   string
}

// Posts returns what a revision has to say on its pull request: a reply in the thread
// of each inline comment, and last one comment that also answers the others.
// Each begins with our own words, so that no text of a model's can pass for a bot's command.
func (r *Run) Posts() (posts []Post) {
	v, key := r.Revision, fmt.Sprintf("%s-%d", r.ID, r.Spend.Granted.UnixMilli())
	var opening, detail string
	switch {
	case v.Pushed:
		opening, detail = fmt.Sprintf("Revised in %.7s", v.Head), " ("+v.Stat+")"
	case v.Stuck:
		opening = "Nothing was pushed, because this could not be done"
	default:
		opening = "Nothing was changed"
	}
	parts := []string{opening + detail + ": " + v.Summary}
	if v.Pushed {
		parts = append(parts, v.caveats()...)
	}
	for _, c := range v.Heeds {
		switch {
		case c.Thread != 0:
			reply := opening + ": " + v.Summary
			if c.Reply != "" && v.Pushed { // it may answer a question, for which nothing was revised
				reply = fmt.Sprintf("As of %.7s: %s", v.Head, c.Reply)
			} else if c.Reply != "" {
				reply = opening + ": " + c.Reply
			}
			posts = append(posts, Post{c.Thread, key + "-" + c.ID, reply})
		case c.Reply != "":
			parts = append(parts, fmt.Sprintf("On [this comment](%s): %s", c.URL, c.Reply))
		default:
			parts = append(parts, fmt.Sprintf("That answers [this comment](%s).", c.URL))
		}
	}
	return append(posts, Post{Key: key, Text: strings.Join(parts, "\n\n")})
}

// What a revision says of a push that lacks something, at its gate, in its comment and in its result.
const (
	UnavailableText = "It is not verified, since verify could not run. Only the pull request's checks can judge it."
	UnsignedText    = "It has unsigned commits, although git's settings ask for signatures. " +
		"A revision cannot use a key that needs the ssh agent or a passphrase."
)

// caveats returns what whoever reads of the revision's commits must also be told.
func (v Revision) caveats() []string {
	var texts []string
	if v.VerifyUnavailable {
		texts = append(texts, UnavailableText)
	}
	if v.Unsigned {
		texts = append(texts, UnsignedText)
	}
	return texts
}
