package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"feature-factory/prime/pull"
)

type reactionBody struct {
	Content string `json:"content"`
}

// React puts the eyes on an issue. Doing so again changes nothing.
func (c Client) React(ctx context.Context, number int) error {
	return c.confirmMissing(ctx, "/issues", c.react(ctx, fmt.Sprintf("/issues/%d", number)))
}

// ReactToComment is [Client.React] for a comment. It does nothing if the comment has been deleted.
func (c Client) ReactToComment(ctx context.Context, kind pull.CommentKind, id int64) error {
	err := c.confirmMissing(ctx, commentsRoute(kind), c.react(ctx, commentRoute(kind, id)))
	if errors.Is(err, ErrNoIssue) {
		return nil
	}
	return err
}

func (c Client) react(ctx context.Context, route string) error {
	_, err := c.fetch(ctx, request{method: http.MethodPost, route: route + "/reactions", body: reactionBody{"eyes"}})
	return err
}
