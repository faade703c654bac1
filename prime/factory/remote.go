package factory

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"feature-factory/prime/util/unattended"
)

// askLimit is how long a remote, or ssh, may take to answer.
const askLimit = 5 * time.Second

// A Remote is where a repository is hosted. It is zero for one on this machine.
type Remote struct {
	Repo string // "owner/name" in lower case
	host string // as the URL has it, so perhaps an alias of ssh's
	ssh  bool
}

func parseRemote(address string) Remote {
	var r Remote
	if strings.Contains(address, "://") {
		u, err := url.Parse(address)
		if err != nil || u.Scheme == "file" {
			return Remote{}
		}
		r = Remote{Repo: u.Path, host: u.Hostname(), ssh: strings.Contains(u.Scheme, "ssh")}
	} else if login, path, ok := strings.Cut(address, ":"); ok && !strings.Contains(login, "/") {
		r = Remote{Repo: path, host: login[strings.LastIndex(login, "@")+1:], ssh: true}
	}
	r.Repo = strings.ToLower(strings.TrimSuffix(strings.Trim(r.Repo, "/"), ".git"))
	return r
}

// Site returns the host of the remote's web pages. Where that cannot be told, as
// of an alias that ssh does not know, it is taken to be GitHub.
func (r Remote) Site(ctx context.Context) string { return cmp.Or(r.site(ctx), "github.com") }

// site returns "" for a host that cannot be told.
func (r Remote) site(ctx context.Context) string {
	if !r.ssh {
		return hostName(r.host)
	}
	host := r.host
	// With -G, ssh prints its settings for a host and connects to nothing.
	settings := ask(ctx, os.Environ(), "/bin/sh", "-c", cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")+` -G -- "$1"`, "ssh", host)
	for line := range strings.Lines(settings) {
		if name, ok := strings.CutPrefix(line, "hostname "); ok {
			host = strings.TrimSpace(name)
		}
	}
	if dot := strings.LastIndex(host, "."); dot < 0 || strings.ContainsAny(host[dot:], "-_") { // work, github.com-work
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(hostName(host), "ssh."), "altssh.")
}

// Has reports whether ref names an issue of this remote.
func (r Remote) Has(ctx context.Context, ref Reference) bool {
	if r.Repo == "" || r.Repo != ref.Repo {
		return false
	}
	if ref.Host == "" || ref.Host == hostName(r.host) {
		return true
	}
	// A server often takes ssh under another name in its own domain.
	site := r.site(ctx)
	return r.ssh && (site == "" || domain(site) == domain(ref.Host))
}

func domain(host string) string {
	labels := strings.Split(host, ".")
	return strings.Join(labels[max(len(labels)-2, 0):], ".")
}

// askOrigin returns the commit that a ref has on origin and, if the ref is
// symbolic, the branch that it names. Both are "" if origin has no such ref or
// gives no answer. It fetches nothing. env is the run's, which has its credentials.
func (c Checkout) askOrigin(ctx context.Context, env []string, ref string) (commit, branch string) {
	out, asked := c.answers[ref]
	if !asked {
		out = ask(ctx, env, "git", "-C", c.Root, "ls-remote", "--symref", "origin", ref)
		c.answers[ref] = out
	}
	for line := range strings.Lines(out) {
		value, ok := strings.CutSuffix(line, "\t"+ref+"\n")
		if target, symbolic := strings.CutPrefix(value, "ref: refs/heads/"); ok && symbolic {
			branch = target
		} else if ok {
			commit = value
		}
	}
	return commit, branch
}

// ask returns what a program prints, or "" if it fails or outlasts askLimit.
func ask(ctx context.Context, env []string, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	var out strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stdout = WithoutGitContext(env), &out
	if unattended.Run(cmd) != nil {
		return ""
	}
	return out.String()
}
