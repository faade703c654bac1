package github

import (
	"context"
	"fmt"
	"strings"

	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"

	gh "github.com/google/go-github/v93/github"
)

// maxSubject is how many bytes of a commit's subject are kept.
const maxSubject = 400

// Commits returns a pull request's commits, oldest first. GitHub lists only the first 250.
func (c Client) Commits(ctx context.Context, number int) ([]pull.Commit, error) {
	return getAll(ctx, c, fmt.Sprintf("/pulls/%d/commits", number), func(page *[]*gh.RepositoryCommit) []pull.Commit {
		return each(*page, func(w *gh.RepositoryCommit) pull.Commit {
			subject, _, _ := strings.Cut(w.GetCommit().GetMessage(), "\n")
			return pull.Commit{
				ID:        w.GetSHA(),
				Parents:   each(w.Parents, (*gh.Commit).GetSHA),
				Subject:   clip.Head(subject, maxSubject),
				Committed: w.GetCommit().GetCommitter().GetDate().Time,
				ByBot:     w.GetAuthor().GetType() == "Bot",
			}
		})
	})
}
