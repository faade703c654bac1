package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

const (
	markerStart = "<!-- feature-factory:"
	maxComment  = 60_000 // GitHub refuses more than 65,536 characters.
)

// Say posts a comment, in reply to an inline comment's Thread or, if thread is
// zero, in the main conversation. It posts once for each key there, however
// often it is called: GitHub has no idempotency key, so a hidden marker leads
// the comment, and is looked for first. The comment mentions nobody.
func (c Client) Say(ctx context.Context, number int, thread int64, key, text string) error {
	read, route := c.conversation, fmt.Sprintf("/issues/%d/comments", number)
	if thread != 0 {
		read, route = c.inline, fmt.Sprintf("/pulls/%d/comments/%d/replies", number, thread)
	}
	marker := fmt.Sprintf("%s%.12x -->", markerStart, sha256.Sum256([]byte(key)))

	if err := c.account.saying.acquire(ctx); err != nil {
		return err
	}
	defer c.account.saying.release()
	said, err := read(ctx, number)
	isOurs := func(s pull.Comment) bool { return s.Thread == thread && strings.HasPrefix(s.Body, marker) }
	if err != nil || slices.ContainsFunc(said, isOurs) {
		return err
	}
	body := map[string]string{"body": marker + "\n" + clip.Head(defuse(text), maxComment)}
	_, err = c.fetch(ctx, request{route: route, post: true, body: body})
	return err
}

// defuse keeps text from summoning a person or a bot, and from hiding anything.
// A zero-width space follows every @, since bots search the raw text for their names.
func defuse(text string) string {
	return strings.NewReplacer("@", "@\u200b", "&#", "&amp;#", "&commat;", "&amp;commat;", "<!--", "&lt;!--").Replace(text)
}
