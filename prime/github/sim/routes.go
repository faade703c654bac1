package sim

import "net/http"

type route struct {
	method, path string
	needs        string // A fine-grained token needs this permission.
	handle       func(call) reply
}

var repoRoutes = []route{
	{"GET", "", "metadata=read", getRepo},
	{"GET", "/collaborators/{login}/permission", "metadata=read", getPermission},
	{"GET", "/rules/branches/{branch...}", "metadata=read", listRules},
	{"GET", "/branches/{branch...}", "contents=read", getBranch},
	{"GET", "/git/ref/heads/{branch...}", "contents=read", getRef},
	{"POST", "/git/refs", "contents=write", postRef},
	{"DELETE", "/git/refs/heads/{branch...}", "contents=write", deleteRef},
	{"GET", "/pulls", "pull_requests=read", listPulls},
	{"POST", "/pulls", "pull_requests=write", postPull},
	{"GET", "/pulls/{n}", "pull_requests=read", onPull(getPull)},
	{"PATCH", "/pulls/{n}", "pull_requests=write", onPull(patchPull)},
	{"GET", "/pulls/{n}/commits", "pull_requests=read", onPull(listCommits)},
	{"GET", "/pulls/{n}/reviews", "pull_requests=read", onPull(listReviews)},
	{"GET", "/pulls/{n}/comments", "pull_requests=read", onPull(listInline)},
	{"POST", "/pulls/{n}/comments/{id}/replies", "pull_requests=write", onPull(postReply)},
	{"GET", "/pulls/comments", "pull_requests=read", listAllInline},
	{"GET", "/labels/{name}", "issues=read", getLabel},
	{"GET", "/issues", "issues=read", listIssues},
	{"POST", "/issues", "issues=write", postIssue},
	{"GET", "/issues/{n}", "issues=read", onIssue(getIssue)},
	{"GET", "/issues/{n}/events", "issues=read", onIssue(listEvents)},
	{"GET", "/issues/{n}/dependencies/blocked_by", "issues=read", onIssue(listBlockers)},
	{"POST", "/issues/{n}/reactions", "issues=write", onIssue(reactToIssue)},
	{"GET", "/issues/{n}/comments", "issues=read", onIssue(listConversation)},
	{"POST", "/issues/{n}/comments", "issues=write", onIssue(postComment)},
	{"GET", "/issues/comments", "issues=read", func(c call) reply { return listConversation(c, nil) }},
	{"GET", "/issues/events", "issues=read", listAllEvents},
	{"GET", "/commits/{ref}/status", "statuses=read", getStatus},
	{"GET", "/commits/{ref}/check-runs", "checks=read", listCheckRuns},
	{"GET", "/check-runs/{id}", "checks=read", getCheckRun},
	{"GET", "/check-runs/{id}/annotations", "checks=read", listAnnotations},
	{"GET", "/actions/runs", "actions=read", listRuns},
	{"GET", "/actions/runs/{id}/jobs", "actions=read", onRun(listJobs)},
	{"POST", "/actions/runs/{id}/rerun-failed-jobs", "actions=write", onRun(postRerun)},
	{"GET", "/actions/jobs/{id}", "actions=read", getJob},
	{"GET", "/actions/jobs/{id}/logs", "actions=read", getLog},
}

// commentRoutes need a mux of their own, since one would refuse /issues/comments/{id} beside /issues/{n}/comments.
var commentRoutes = []route{
	{"GET", "/issues/comments/{id}", "issues=read", onComment((*Comment).inConversation, getComment)},
	{"PATCH", "/issues/comments/{id}", "issues=write", onComment((*Comment).inConversation, patchComment)},
	{"POST", "/issues/comments/{id}/reactions", "issues=write", onComment((*Comment).inConversation, reactToComment)},
	{"GET", "/pulls/comments/{id}", "pull_requests=read", onComment((*Comment).isInline, getInline)},
	{"POST", "/pulls/comments/{id}/reactions", "pull_requests=write", onComment((*Comment).isInline, reactToComment)},
}

func (s *Server) routes() http.Handler {
	rest := s.mux(repoRoutes)
	rest.HandleFunc("POST /graphql", s.serveGraphQL)
	rest.HandleFunc("GET /store/{id}", s.serveLog)
	rest.HandleFunc("GET /user", s.serveUser)
	rest.HandleFunc("GET /{$}", s.serveUser) // gh reads only the scopes from this answer.
	api := s.mux(commentRoutes)
	api.Handle("/", rest)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if parts := gitRoute.Groups(req.URL.Path); parts != nil {
			s.serveGit(w, req, parts[1], parts[2])
		} else if s.awaitRelease(req) {
			api.ServeHTTP(w, req)
		}
	})
}

// mux serves each route below a repository's name, and below its id.
func (s *Server) mux(routes []route) *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range routes {
		serve := func(w http.ResponseWriter, req *http.Request) { s.serve(w, req, r) }
		mux.HandleFunc(r.method+" /repos/{owner}/{repo}"+r.path, serve)
		mux.HandleFunc(r.method+" /repositories/{repoID}"+r.path, serve)
	}
	return mux
}
