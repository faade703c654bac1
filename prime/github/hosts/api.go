package hosts

import (
	"cmp"
	"net/url"
	"strings"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// An API is the address of a host's REST API, to which that host's token may be sent.
type API struct {
	Host Host
	URL  string
}

// Locate returns the API that serves a remote, or refuses one that is not on GitHub.
// override is the service's GITHUB_API_URL, or "". It replaces the address for its
// own host only, so one service can serve repositories on several.
func Locate(remote Remote, env []string, override, file string) (API, error) {
	site := parse(remote.Site)
	if isOtherForge(site) {
		return API{}, refusal.New("the remote is on %s, which is not GitHub", site).
			Then("Only a pull request on GitHub can be followed or revised.")
	}
	host, err := For(remote, env, file)
	if err != nil {
		return API{}, err
	}
	if override != "" {
		u, err := url.Parse(override)
		if err != nil || !IsPrivate(u) || u.User != nil || strings.ContainsAny(override, "?#") {
			return API{}, refusal.New("GITHUB_API_URL is %q, to which no token can be sent", redact.URLs(override)).
				Then("Give a plain https address such as https://HOST/api/v3; http will do only on this machine.")
		}
		// An address on this machine is a tunnel or a simulator, and represents gh's default host.
		if host.is(ownerOfAPI(override)) || isLoopback(u) && host == cmp.Or(Named(env), Public) {
			return API{host, strings.TrimRight(override, "/")}, nil
		}
	}
	switch {
	case site == "":
		return API{}, refusal.New("the remote is a folder on this machine, not a repository on GitHub").
			Then("Point the remote at GitHub, or give the service a GITHUB_API_URL on %s.", host)
	case !remote.Alias && !site.is(host):
		return API{}, refusal.New("the remote is on %s, and GH_HOST is %s", site, host).
			Then("If it is an Enterprise Server, put GH_HOST=%s and GH_ENTERPRISE_TOKEN in %s. "+
				"If it only leads to %s, set GITHUB_API_URL for the service.", site, file, host)
	case host.isCloud():
		return API{host, "https://api." + string(host)}, nil
	}
	return API{host, "https://" + string(host) + "/api/v3"}, nil
}

// ownerOfAPI returns the host whose API is at an address. It returns "" for none, and for one on this machine.
func ownerOfAPI(address string) Host {
	u, err := url.Parse(address)
	if err != nil || isLoopback(u) || !Host(u.Host).valid() {
		return ""
	}
	return parse(u.Host)
}
