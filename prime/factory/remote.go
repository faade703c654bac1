package factory

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"feature-factory/prime/github/hosts"
	"feature-factory/prime/redact"
	"feature-factory/prime/util/unattended"
)

// queryLimit is how long a remote, or ssh, may take to answer.
const queryLimit = 5 * time.Second

// A Remote is where a repository is hosted. One on this machine has only a URL.
type Remote struct {
	URL  string `json:"url,omitempty"`  // as git uses it, less any credentials
	Repo string `json:"repo,omitempty"` // "owner/name" in lower case
	Host string `json:"host,omitempty"` // as the URL has it, so perhaps an alias of ssh's
	SSH  bool   `json:"ssh,omitempty"`
}

// ParseRemote reads the address of a remote of the checkout at root.
func ParseRemote(root, address string) Remote {
	r := parseHost(address)
	r.URL = redact.URLs(address)
	isPath := r.Host == "" && address != "" && !strings.Contains(address, "://")
	if isPath && !filepath.IsAbs(address) {
		r.URL = filepath.Join(root, address)
	}
	return r
}

// ReadOrigin returns where the checkout at root pushes to. It is zero if that cannot be read.
func ReadOrigin(ctx context.Context, root string) Remote {
	address, err := git(ctx, root, "remote", "get-url", "--push", "origin")
	if err != nil {
		return Remote{}
	}
	return ParseRemote(root, strings.TrimSpace(address))
}

// Named returns r with a Repo. A folder that stands in for a repository on
// GitHub is taken to lie at a path that ends with that repository's name.
func (r Remote) Named() Remote {
	dir, name := path.Split(strings.TrimSuffix(strings.TrimRight(r.URL, "/"), ".git"))
	if r.Repo == "" && name != "" {
		r.Repo = strings.ToLower(path.Base(dir) + "/" + name)
	}
	return r
}

// NamedOrigin returns origin with a Repo, also where git's insteadOf turns its address into a folder.
func (c Checkout) NamedOrigin(ctx context.Context) Remote {
	origin := c.Origin
	if origin.Repo == "" {
		written, _ := git(ctx, c.Root, "config", "--get", "remote.origin.url") // The checkout may have no origin.
		origin.Repo = parseHost(strings.TrimSpace(written)).Repo
	}
	return origin.Named()
}

func parseHost(address string) Remote {
	var r Remote
	if strings.Contains(address, "://") {
		u, err := url.Parse(address)
		if err != nil || u.Scheme == "file" {
			return Remote{}
		}
		r = Remote{Repo: u.Path, Host: u.Hostname(), SSH: strings.Contains(u.Scheme, "ssh")}
	} else if login, path, ok := strings.Cut(address, ":"); ok && !strings.Contains(login, "/") {
		r = Remote{Repo: path, Host: login[strings.LastIndex(login, "@")+1:], SSH: true}
	}
	r.Repo = strings.ToLower(strings.TrimSuffix(strings.Trim(r.Repo, "/"), ".git"))
	return r
}

// Site returns the host of the remote's web pages. Where that cannot be told, as
// of an alias that ssh does not know, it is taken to be GitHub.
func (r Remote) Site(ctx context.Context) string { return cmp.Or(r.site(ctx), "github.com") }

// Where returns the remote as package hosts needs it, to choose the token that may be sent there.
func (r Remote) Where(ctx context.Context) hosts.Remote {
	site := r.site(ctx)
	return hosts.Remote{Site: cmp.Or(site, r.Host), SSH: r.SSH, Alias: r.SSH && site == ""}
}

// site is [Remote.Site], but returns "" if the host cannot be worked out.
func (r Remote) site(ctx context.Context) string {
	if !r.SSH {
		return hostName(r.Host)
	}
	host := resolveAlias(ctx, r.Host)
	// A name such as "work" or "github.com-work" is an alias that ssh has not resolved.
	if dot := strings.LastIndex(host, "."); dot < 0 || strings.ContainsAny(host[dot:], "-_") {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(hostName(host), "ssh."), "altssh.")
}

// aliasTTL is how long an entry of aliases is used, and so how long a change to ssh's settings may go unnoticed.
const aliasTTL = 10 * time.Second

// aliases caches a resolvedAlias for each ssh command and alias. Running ssh takes about 5 ms, and
// each ticket of a batch needs the answer several times, as does each poll of a pull request.
var aliases sync.Map

type resolvedAlias struct {
	host string
	at   time.Time
}

// resolveAlias returns the host to which ssh would connect for a name.
func resolveAlias(ctx context.Context, name string) string {
	ssh := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")
	key := [2]string{ssh, name}
	if last, ok := aliases.Load(key); ok && time.Since(last.(resolvedAlias).at) < aliasTTL {
		return last.(resolvedAlias).host
	}
	// With -G, ssh prints its settings for a host and connects to nothing.
	settings := query(ctx, os.Environ(), "/bin/sh", "-c", ssh+` -G -- "$1"`, "ssh", name)
	for line := range strings.Lines(settings) {
		if host, ok := strings.CutPrefix(line, "hostname "); ok {
			host = strings.TrimSpace(host)
			aliases.Store(key, resolvedAlias{host, time.Now()})
			return host
		}
	}
	return name
}

// Has reports whether ref names an issue of this remote.
func (r Remote) Has(ctx context.Context, ref Reference) bool {
	if r.Repo == "" || r.Repo != ref.Repo {
		return false
	}
	if ref.Host == "" || ref.Host == hostName(r.Host) {
		return true
	}
	// A server often takes ssh under another name in its own domain.
	site := r.site(ctx)
	return r.SSH && (site == "" || domain(site) == domain(ref.Host))
}

func domain(host string) string {
	labels := strings.Split(host, ".")
	return strings.Join(labels[max(len(labels)-2, 0):], ".")
}

// An originRef is what origin says of one ref.
type originRef struct {
	given  bool   // given says that origin has answered.
	commit string // commit is "" if it has no such ref.
	branch string // branch is the one that a symbolic ref names.
}

// queryOrigin looks a ref up on origin, and fetches nothing. env is the run's, which has its credentials.
func (c Checkout) queryOrigin(ctx context.Context, env []string, ref string) originRef {
	key := strings.Join(append([]string{ref}, env...), "\x00") // Other credentials may get another answer.
	out, cached := c.answers.Load(key)
	if !cached {
		address := query(ctx, env, "git", "-C", c.Root, "remote", "get-url", "origin")
		env = hosts.ForGit(strings.TrimSpace(address), env)
		out = query(ctx, env, "git", "-C", c.Root, "ls-remote", "--symref", "origin", "HEAD", ref)
		if ctx.Err() == nil {
			c.answers.Store(key, out)
		}
	}
	found := originRef{given: out != ""} // HEAD is asked for too, so an answer is never empty.
	for line := range strings.Lines(out.(string)) {
		value, ok := strings.CutSuffix(line, "\t"+ref+"\n")
		if !ok {
			continue
		}
		if branch, symbolic := strings.CutPrefix(value, "ref: refs/heads/"); symbolic {
			found.branch = branch
		} else {
			found.commit = value
		}
	}
	return found
}

// query returns what a program prints, or "" if it fails or outlasts queryLimit.
func query(ctx context.Context, env []string, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	var out strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = WithoutGitContext(env)
	cmd.Stdout = &out
	if err := unattended.Run(cmd); err != nil {
		return ""
	}
	return out.String()
}
