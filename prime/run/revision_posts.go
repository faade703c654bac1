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
func (r *Run) Posts() []Post {
	v := r.Revision()
	key := fmt.Sprintf("%s-%d", r.ID, r.Spend.AttemptStart.UnixMilli())
	var posts []Post
	var opening, detail string
	switch {
	case v.Pushed:
		opening = fmt.Sprintf("Revised in %.7s", v.Head)
		detail = " (" + v.Stat + ")"
	case v.Claim == ClaimStuck:
		opening = "Nothing was pushed, because this could not be done"
	default:
		opening = "Nothing was changed"
	}
	parts := []string{opening + detail + ": " + v.Summary}
	if v.Pushed {
		parts = append(parts, v.caveats()...)
	}
	for _, c := range v.Addresses {
		switch {
		case c.Thread != 0:
			reply := opening + ": " + v.Summary
			if c.Reply != "" && v.Pushed { // It may answer a question, for which nothing was revised.
				reply = fmt.Sprintf("As of %.7s: %s", v.Head, c.Reply)
			} else if c.Reply != "" {
				reply = opening + ": " + c.Reply
			}
			posts = append(posts, Post{Thread: c.Thread, Key: key + "-" + c.ID, Text: reply})
		case c.Reply != "":
			parts = append(parts, fmt.Sprintf("On [this comment](%s): %s", c.URL, c.Reply))
		default:
			parts = append(parts, fmt.Sprintf("That answers [this comment](%s).", c.URL))
		}
	}
	return append(posts, Post{Key: key, Text: strings.Join(parts, "\n\n")})
}

// A revision says these of a push that lacks something: at its gate, in its comment and in its result.
const (
	UnavailableText = "It is not verified, since verify could not run. Only the pull request's checks can judge it."
	UnsignedText    = "It has unsigned commits, although git's settings ask for signatures. " +
		"A revision cannot use a key that needs the ssh agent or a passphrase."
)

// caveats returns what whoever reads of the revision's commits must also be told.
func (c Candidate) caveats() []string {
	var texts []string
	if c.VerifyUnavailable {
		texts = append(texts, UnavailableText)
	}
	if c.Unsigned {
		texts = append(texts, UnsignedText)
	}
	return texts
}
