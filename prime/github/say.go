package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"feature-factory/prime/pull"
)

// Say posts a comment, in reply to an inline comment's Thread or, if thread is
// zero, in the main conversation. It posts once for each key there, however
// often it is called: GitHub has no idempotency key, so a hidden marker leads
// the comment, and is looked for first. The comment mentions nobody.
//
// Anyone can write a marker, so it counts only in a comment by the token's own account or, for an App's token, by a bot.
func (c Client) Say(ctx context.Context, number int, thread int64, key, text string) error {
	if err := c.account.saying.acquire(ctx); err != nil {
		return err
	}
	defer c.account.saying.release()
	said, err := c.findOurs(ctx, number, thread, key)
	if err != nil || said != nil {
		return err
	}
	return c.post(ctx, number, thread, marked(key, text))
}

// Said returns the id of our comment with that key in the main conversation, or zero. Ids rise with time.
func (c Client) Said(ctx context.Context, number int, key string) (id int64, err error) {
	said, err := c.findOurs(ctx, number, 0, key)
	if said == nil {
		return 0, err
	}
	return restID(*said), nil
}

// Shown is what [Client.Show] had to do.
type Shown int

// These are the things that it may have done.
const (
	Unchanged Shown = iota
	Posted
	Edited
)

// Show keeps one comment with that key in the main conversation at that text. It posts the comment if it is missing or
// has been deleted, and edits it if it differs. Like [Client.Say], it never posts a second one and mentions nobody.
func (c Client) Show(ctx context.Context, number int, key, text string) (Shown, error) {
	if err := c.account.saying.acquire(ctx); err != nil {
		return Unchanged, err
	}
	defer c.account.saying.release()
	said, err := c.findOurs(ctx, number, 0, key)
	if err != nil {
		return Unchanged, err
	}
	body := marked(key, text)
	if said != nil {
		if normalize(said.Body) == normalize(body) {
			return Unchanged, nil
		}
		err := c.write(ctx, http.MethodPatch, commentRoute(pull.InConversation, restID(*said)), body)
		if err == nil {
			return Edited, nil
		}
		if !hasStatus(err, http.StatusNotFound) { // A 404 is for a comment that was deleted just now.
			return Unchanged, err
		}
	}
	if err := c.post(ctx, number, 0, body); err != nil {
		return Unchanged, err
	}
	return Posted, nil
}

func marker(key string) string {
	return fmt.Sprintf("%s%.12x -->", markerStart, sha256.Sum256([]byte(key)))
}

func marked(key, text string) string { return marker(key) + "\n" + publishable(text) }

func (c Client) post(ctx context.Context, number int, thread int64, body string) error {
	route := fmt.Sprintf("/issues/%d/comments", number)
	if thread != 0 {
		route = fmt.Sprintf("/pulls/%d/comments/%d/replies", number, thread)
	}
	return c.write(ctx, http.MethodPost, route, body)
}

// findOurs returns our first comment with that key in a thread or the main conversation, or nil.
func (c Client) findOurs(ctx context.Context, number int, thread int64, key string) (*pull.Comment, error) {
	read := c.conversation
	if thread != 0 {
		read = c.inline
	}
	comments, err := read(ctx, number)
	if err != nil {
		return nil, c.confirmMissing(ctx, "/issues", err)
	}
	wanted := marker(key)
	comments = slices.DeleteFunc(comments, func(s pull.Comment) bool {
		return s.Thread != thread || !strings.HasPrefix(s.Body, wanted)
	})
	if len(comments) == 0 {
		return nil, nil
	}

	login, err := c.Login(ctx)
	if err != nil {
		return nil, err
	}
	if ours := firstBy(comments, login); ours != nil || login == "" {
		return ours, nil
	}
	// The account may have been renamed since its login was remembered.
	login, err = c.askLogin(ctx)
	if err != nil {
		return nil, err
	}
	return firstBy(comments, login), nil
}

// firstBy takes any bot for the empty login, since an App's token cannot ask for its own.
func firstBy(comments []pull.Comment, login string) *pull.Comment {
	for _, comment := range comments {
		if login == "" && comment.Bot || login != "" && strings.EqualFold(comment.Author, login) {
			return &comment
		}
	}
	return nil
}
