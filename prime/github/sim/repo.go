package sim

import (
	"cmp"
	"net/http"
	"strings"
)

// A Repo is a private repository.
type Repo struct {
	server   *Server
	id       int64
	name     string
	oldNames []string
	git      bare

	permissions         map[string]string
	ruled, protected    map[string][]string // the checks that each branch requires
	pulls               []*Pull
	comments            []*Comment
	runs                []*run
	statuses, checkRuns []*check
	built               map[string]bool // the tips of bases that CI has seen
}

// AddRepo serves the bare repository in dir as name, which is owner/name.
func (s *Server) AddRepo(name, dir string) *Repo {
	defer s.lock()()
	r := &Repo{
		server: s, id: s.newID(), name: name, git: bare{dir: dir}, permissions: map[string]string{Login: "write"},
		ruled: map[string][]string{}, protected: map[string][]string{}, built: map[string]bool{},
	}
	s.repos = append(s.repos, r)
	return r
}

// lock locks the server and looks at the branches. A fault of git's is left for the next request to report.
func (r *Repo) lock() (unlock func()) {
	unlock = r.server.lock()
	_ = r.look()
	return unlock
}

// look brings the pull requests up to what has been pushed.
func (r *Repo) look() error {
	if err := r.git.readBranches(); err != nil {
		return err
	}
	for _, p := range r.pulls {
		if err := p.follow(); err != nil {
			return err
		}
	}
	return nil
}

// Rename renames the repository. Its old name then answers 301, to writes too.
func (r *Repo) Rename(name string) {
	defer r.lock()()
	r.oldNames, r.name = append(r.oldNames, r.name), name
}

// SetPermission gives a user "admin", "write", "read" or "none".
func (r *Repo) SetPermission(login, level string) {
	defer r.lock()()
	r.permissions[login] = level
}

// Require has a ruleset require checks on a branch.
func (r *Repo) Require(branch string, checks ...string) {
	defer r.lock()()
	r.ruled[branch] = checks
}

// Protect has classic protection require checks on a branch.
func (r *Repo) Protect(branch string, checks ...string) {
	defer r.lock()()
	r.protected[branch] = checks
}

func (r *Repo) wire() *wireRepo { return &wireRepo{ID: r.id, FullName: r.name, Private: true} }

func getRepo(c call) reply {
	head, err := c.repo.git.run("symbolic-ref", "--short", "HEAD")
	if err != nil {
		return fail(http.StatusInternalServerError, err.Error())
	}
	repo, level := c.repo.wire(), c.repo.permissions[Login]
	repo.DefaultBranch = head
	repo.Permissions = &wirePermissions{Admin: level == "admin", Push: level == "admin" || level == "write", Pull: true}
	return ok(repo)
}

func getPermission(c call) reply {
	login := c.PathValue("login")
	level := c.repo.permissions[login]
	if level == "" && find(c.repo.comments, func(said *Comment) bool { return said.Author == login }) == nil {
		return fail(http.StatusNotFound, login+" is not a user")
	}
	level = cmp.Or(level, "read")
	return ok(wirePermission{level, level, user(login)})
}

func getBranch(c call) reply {
	b := wireBranch{Name: c.PathValue("branch")}
	if b.Commit.SHA = c.repo.git.branches[b.Name]; b.Commit.SHA == "" {
		return fail(http.StatusNotFound, "Branch not found")
	}
	required := wireContexts{[]string{}, []wireAppCheck{}}
	for _, name := range c.repo.protected[b.Name] {
		required = wireContexts{append(required.Contexts, name), append(required.Checks, wireAppCheck{Context: name})}
	}
	b.Protection.Required = required
	return ok(b)
}

func listRules(c call) reply {
	return ok(paged(c, c.repo.ruled[c.PathValue("branch")], func(check string) wireRule {
		return wireRule{"required_status_checks", wireRuleParameters{Checks: []wireRequired{{check}}}}
	}))
}

func user(login string) *wireUser {
	switch {
	case login == "":
		return nil
	case strings.HasSuffix(login, "[bot]"):
		return &wireUser{login, "Bot"}
	}
	return &wireUser{login, "User"}
}
