// Package hosts decides which GitHub host a repository's work goes to, and with which token.
//
// The variables are those of the GitHub CLI, gh. GH_TOKEN, or else GITHUB_TOKEN, is for
// github.com and NAME.ghe.com. GH_ENTERPRISE_TOKEN, or else GITHUB_ENTERPRISE_TOKEN, is for
// an Enterprise Server. gh takes every host that it does not know for a Server, so this
// package is stricter, and guarantees:
//
//   - A Server's token goes only to the Server that GH_HOST names.
//   - GH_TOKEN never goes to a Server. If GH_HOST names github.com or NAME.ghe.com, it goes only there.
//   - A GH_TOKEN that may be a Server's goes nowhere, and the refusal says how to correct it.
//
// It sends no request, so no answer of a host's can earn that host a token.
package hosts

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// Public is the host that is meant where nothing names another.
const Public = "github.com"

// otherForges are domains that are known not to be GitHub.
var otherForges = [...]string{
	"gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com", "visualstudio.com", "sr.ht",
	"gitea.com", "gitee.com", "googlesource.com", "launchpad.net", "sourceforge.net",
}

// A Remote says where a repository is. The zero value is a folder on this machine.
type Remote struct {
	Site string // It is the host of the web pages, or else the alias by which ssh reaches them.
	SSH  bool
	// Alias is set if ssh could not say which host Site means.
	Alias bool
}

// A Host is a GitHub host as GH_HOST would name it, so it may have a port.
type Host string

// Named returns the host that GH_HOST names in env, or "".
func Named(env []string) Host { return parse(getenv(env, "GH_HOST")) }

// parse returns the one spelling of a host. As in gh, a subdomain of github.com or of NAME.ghe.com means its parent.
func parse(name string) Host {
	name = strings.ToLower(name)
	if !Host(name).valid() {
		return Host(name)
	}
	if isUnder(name, Public) {
		return Public
	}
	if below, ok := strings.CutSuffix(name, ".ghe.com"); ok {
		return Host(below[strings.LastIndex(below, ".")+1:] + ".ghe.com")
	}
	return Host(name)
}

// valid reports whether h is only a host. In "a.example#.ghe.com", a request would not go to the name at the end.
func (h Host) valid() bool {
	u, err := url.Parse("https://" + string(h))
	return err == nil && u.Host == string(h) && u.Hostname() != ""
}

// isCloud reports whether GitHub itself runs the host.
func (h Host) isCloud() bool {
	return h == Public || h.valid() && strings.HasSuffix(string(h), ".ghe.com")
}

// isServer reports whether the host would have to be an Enterprise Server.
func (h Host) isServer() bool { return h != "" && !h.isCloud() }

// Name returns the host without its port.
func (h Host) Name() string { return (&url.URL{Host: string(h)}).Hostname() }

// is reports whether two hosts are the same, whatever their ports.
func (h Host) is(other Host) bool { return h.valid() && other.valid() && h.Name() == other.Name() }

// For returns the host to which gh must go for a repository. For one that is not on GitHub, that is still the host at
// which the feature skill checks its publishing identity. file is where a refusal tells the operator to put a variable.
func For(remote Remote, env []string, file string) (Host, error) {
	site := parse(remote.Site)
	named := Named(env)
	api := ownerOfAPI(getenv(env, "GITHUB_API_URL"))
	switch {
	case named != "" && !named.valid():
		return "", refusal.New("GH_HOST is not the name of a host").
			Then("Give it only a name such as git.example.com, with no https:// and no path, in %s.", file)
	case site == "":
		return cmp.Or(named, api, Public), nil
	case !site.valid():
		return "", refusal.New("the remote's host is not a host's name").Then("Correct the remote's URL.")
	case remote.Alias && cmp.Or(named, api) != "":
		return cmp.Or(named, api), nil
	case remote.Alias:
		return "", refusal.New("ssh does not say which host the remote's %s stands for, so no token can be chosen", site).
			Then("Put GH_HOST=<that host> in %s. If it is an Enterprise Server, its token goes in GH_ENTERPRISE_TOKEN.", file)
	case site.isCloud():
		return site, nil
	case site.is(named):
		return named, nil
	case isOtherForge(site) && named.isCloud():
		return named, nil
	case isOtherForge(site):
		return Public, nil
	case named.isCloud() && firstSet(env, serverVariables) != "":
		return "", refusal.New("the remote is on %s and there is a Server's token, but GH_HOST is %s", site, named).
			Then("If the token is that host's, put GH_HOST=%s in %s. If that host is not GitHub, remove the token.", site, file)
	case named.isCloud(): // The operator has said which host GH_TOKEN is for.
		return named, nil
	case remote.SSH && api.isServer() && (named == "" || named.is(api)): // A Server may take ssh under another name.
		return cmp.Or(named, api), nil
	}
	return "", unknownSite(site, named, file)
}

func unknownSite(site, named Host, file string) error {
	cause := refusal.New("the remote is on %s, and GH_TOKEN is only for github.com and ghe.com", site)
	if named != "" {
		cause = refusal.New("the remote is on %s, and GH_HOST is %s", site, named)
		file = "the repository's env_file"
	}
	return cause.Then("If it is a GitHub Enterprise Server, put GH_HOST=%s in %s, with its token in GH_ENTERPRISE_TOKEN "+
		"and not in GH_TOKEN. If it is not GitHub, put GH_HOST=github.com there.", site, file)
}

// Same reports whether two remotes may be on one host.
func Same(a, b Remote) bool {
	if a.Site == "" || b.Site == "" || a.Alias || b.Alias {
		return true
	}
	first, second := parse(a.Site), parse(b.Site)
	if first.is(second) {
		return true
	}
	// A Server may take ssh under another name.
	return a.SSH != b.SSH && first.isServer() && second.isServer() && !isOtherForge(first) && !isOtherForge(second)
}

func isOtherForge(site Host) bool {
	return slices.ContainsFunc(otherForges[:], func(forge string) bool { return isUnder(string(site), forge) })
}

func isUnder(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

func isLoopback(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address, which is no loopback.
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

// IsPrivate reports whether what is sent to an address is safe from the network.
func IsPrivate(u *url.URL) bool {
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && isLoopback(u)
}
