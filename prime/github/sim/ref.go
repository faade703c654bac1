package sim

import (
	"encoding/json"
	"net/http"
	"strings"
)

// The routes of git's refs serve only branches.

func wireRef(branch, commit string) object {
	return object{"ref": "refs/heads/" + branch, "object": object{"type": "commit", "sha": commit}}
}

func getRef(c call) reply {
	branch := c.PathValue("branch")
	if tip := c.repo.git.branches[branch]; tip != "" {
		return ok(wireRef(branch, tip))
	}
	return notFound()
}

func postRef(c call) reply {
	var posted struct{ Ref, SHA string }
	err := json.NewDecoder(c.Body).Decode(&posted)
	branch, isBranch := strings.CutPrefix(posted.Ref, "refs/heads/")
	switch {
	case err != nil || !isBranch:
		return invalid()
	case c.repo.git.branches[branch] != "":
		return fail(http.StatusUnprocessableEntity, "Reference already exists")
	}
	if _, err := c.repo.git.run("update-ref", "--", posted.Ref, posted.SHA, ""); err != nil {
		return fail(http.StatusUnprocessableEntity, "Object does not exist")
	}
	return reply{http.StatusCreated, wireRef(branch, posted.SHA)}
}

func deleteRef(c call) reply {
	branch := c.PathValue("branch")
	if c.repo.git.branches[branch] == "" {
		return fail(http.StatusUnprocessableEntity, "Reference does not exist")
	}
	if err := c.repo.deleteBranch(branch); err != nil {
		return fail(http.StatusInternalServerError, err.Error())
	}
	return reply{status: http.StatusNoContent}
}
