// Package gateway lets the git, git-lfs and gh of a run reach its repository without the token. It is one
// HTTP handler, which runs outside the sandbox. Unless the [Grant] is trusted, it guarantees:
//
//   - The token is in no reply, no command line and no variable of the run's. Each request must have the run's own secret.
//   - The operator's credentials fetch only the checkout's remotes, the submodules that origin's base names, and
//     [Grant.Repos]. A fetch of a public repository on the same host is redirected there, and so has no credentials.
//   - Only [Permit.Branch] is pushed, and only by a fast-forward. It is one branch for the whole run, and one that origin
//     did not have. A gated run pushes only the commit that was approved. Its large files wait here until then.
//     A push succeeds only once the remote has taken it.
//   - At most one pull request is opened, from that branch into the base. The gateway makes the call itself, and a
//     repeat, also after a crash, gets the same pull request.
//   - A stacked run's pull request goes into [Permit.Below] instead, while origin has that branch and its pull request is
//     unmerged, unless there is a fork. No run pushes to that branch here, even a trusted one.
//   - Nothing else is written to GitHub. What is read is the token's own user, and the code, issues, pull requests and
//     checks of the remotes and of [Grant.Repos].
//   - A refusal says why, and never has the status 402, which would be taken for a model's spent credit.
//
// It does not hide what those repositories show of others: the names, titles and states of linked issues, forks,
// projects and people, and whatever GitHub's REST API embeds in an answer, such as a cross-reference.
//
// Git is led here by insteadOf settings, and speaks its smart HTTP protocol. The gateway answers from a [clone.Relay],
// which runs the operator's own git, so https, ssh and a folder all work alike. gh is led here by its http_unix_socket.
package gateway
