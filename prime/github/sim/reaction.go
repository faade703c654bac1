package sim

import (
	"encoding/json"
	"net/http"
	"slices"
)

var reactionKinds = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

func wireReactions(reactions []string) object {
	w := object{"total_count": len(reactions)}
	for _, kind := range reactions {
		w[kind] = 1
	}
	return w
}

// react adds the reaction that a call posts. One that is there already answers 200.
func (c call) react(reactions *[]string) reply {
	var posted struct{ Content string }
	if json.NewDecoder(c.Body).Decode(&posted) != nil || !slices.Contains(reactionKinds, posted.Content) {
		return invalid()
	}
	wire := object{"content": posted.Content, "user": user(c.token.login())}
	if slices.Contains(*reactions, posted.Content) {
		return ok(wire)
	}
	*reactions = append(slices.Clone(*reactions), posted.Content) // A test may hold a copy of the comment.
	return reply{http.StatusCreated, wire}
}

func reactToIssue(c call, i *Issue) reply { return c.react(&i.reactions) }

func reactToComment(c call, said *Comment) reply { return c.react(&said.Reactions) }
