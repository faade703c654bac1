package sim

import (
	"cmp"
	"net/http"
	"strings"
)

// A Repo is a repository, which is private unless it is made public.
type Repo struct {
	server   *Server
	id       int64
	name     string
	oldNames []string
	git      bare
	public   bool
	forks    []*Repo

	issues                     []*Issue
	labels                     []string
	issuesOff, dependenciesOff bool

	permissions         map[string]string
	ruled, protected    map[string][]string // They have the checks that each branch requires.
	pulls               []*Pull
	comments            []*Comment
	runs                []*run
	statuses, checkRuns []*check
	built               map[string]bool // CI has built these tips of bases.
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

// AddFork serves the bare repository in dir as a fork. A pull request's head may then be given as owner:branch.
func (r *Repo) AddFork(name, dir string) *Repo {
	fork := r.server.AddRepo(name, dir)
	defer r.lock()()
	r.forks = append(r.forks, fork)
	return fork
}

// MakePublic lets git fetch the repository with no token.
func (r *Repo) MakePublic() {
	defer r.lock()()
	r.public = true
}

func (r *Repo) owner() string {
	owner, _, _ := strings.Cut(r.name, "/")
	return owner
}

// lock locks the server and reads the branches. If git fails, the next request reports that.
func (r *Repo) lock() (unlock func()) {
	unlock = r.server.lock()
	_ = r.syncBranches()
	return unlock
}

// syncBranches updates the pull requests to what has been pushed.
func (r *Repo) syncBranches() error {
	for _, repo := range append([]*Repo{r}, r.forks...) {
		if err := repo.git.readBranches(); err != nil {
			return err
		}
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
	r.oldNames = append(r.oldNames, r.name)
	r.name = name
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

func (r *Repo) wire() object { return object{"id": r.id, "full_name": r.name, "private": !r.public} }

func getRepo(c call) reply {
	head, err := c.repo.git.run("symbolic-ref", "--short", "HEAD")
	if err != nil {
		return fail(http.StatusInternalServerError, err.Error())
	}
	level := c.repo.permissions[Login]
	rights := object{"admin": level == "admin", "push": c.repo.mayWrite(Login), "pull": true}
	return ok(with(c.repo.wire(), object{"default_branch": head, "permissions": rights, "has_issues": !c.repo.issuesOff}))
}

func (r *Repo) mayWrite(login string) bool {
	return r.permissions[login] == "write" || r.permissions[login] == "admin"
}

func getPermission(c call) reply {
	if !c.repo.mayWrite(Login) {
		return fail(http.StatusForbidden, "Must have push access to view collaborator permission.")
	}
	login := c.PathValue("login")
	level := c.repo.permissions[login]
	if level == "" && !c.repo.server.users[login] {
		return fail(http.StatusNotFound, login+" is not a user")
	}
	level = cmp.Or(level, "read")
	return ok(object{"permission": level, "role_name": level, "user": user(login)})
}

func getBranch(c call) reply {
	name := c.PathValue("branch")
	tip := c.repo.git.branches[name]
	if tip == "" {
		return fail(http.StatusNotFound, "Branch not found")
	}
	contexts, checks := []string{}, []object{}
	for _, check := range c.repo.protected[name] {
		contexts = append(contexts, check)
		checks = append(checks, object{"context": check, "app_id": nil})
	}
	protection := object{"required_status_checks": object{"contexts": contexts, "checks": checks}}
	return ok(object{"name": name, "commit": object{"sha": tip}, "protection": protection})
}

func listRules(c call) reply {
	return ok(paged(c, c.repo.ruled[c.PathValue("branch")], func(check string) object {
		parameters := object{
			"strict_required_status_checks_policy": false, "required_status_checks": []object{{"context": check}},
		}
		return object{"type": "required_status_checks", "parameters": parameters}
	}))
}

func user(login string) object {
	switch {
	case login == "":
		return nil
	case strings.HasSuffix(login, "[bot]"), login == copilot:
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}
