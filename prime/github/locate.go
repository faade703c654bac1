package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

const probeTimeout = 10 * time.Second

// otherForges are domains that are known not to be GitHub.
var otherForges = [...]string{
	"gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com", "visualstudio.com", "sr.ht",
	"gitea.com", "gitee.com", "googlesource.com", "launchpad.net", "sourceforge.net",
}

// Locate returns the address of the API for a remote's web host, or a refusal.
// override is the service's GITHUB_API_URL, and unset for none. site is unset
// for a folder on this machine. A host that may be an Enterprise Server is sent
// one request, which has no token.
func Locate(ctx context.Context, override, site string) (api string, err error) {
	site = strings.ToLower(site)
	if api, err := knownAPI(override, site); api != "" || err != nil {
		return api, err
	}
	api = "https://" + site + "/api/v3"
	if err := probe(ctx, api); err != nil {
		return "", refusal.New("the remote's host %s %v", site, err).
			Then("If it is GitHub, or an ssh alias for it, set GITHUB_API_URL for the service")
	}
	return api, nil
}

// knownAPI is the part of [Locate] that needs no request. It returns "" for a host that must be asked.
func knownAPI(override, site string) (string, error) {
	under := func(domain string) bool { return site == domain || strings.HasSuffix(site, "."+domain) }
	for _, forge := range otherForges {
		if under(forge) {
			return "", refusal.New("the remote is on %s, which is not GitHub", site).
				Then("Only a pull request on GitHub can be followed or revised")
		}
	}
	switch {
	case override != "":
		if u, err := url.Parse(override); err != nil || !isPrivate(u) || u.User != nil || strings.ContainsAny(override, "?#") {
			return "", refusal.New("GITHUB_API_URL is %q, to which no token can be sent", redact.URLs(override)).
				Then("Give a plain https address such as https://HOST/api/v3; http will do only on this machine")
		}
		return strings.TrimRight(override, "/"), nil
	case site == "":
		return "", refusal.New("the remote is a folder on this machine, not a repository on GitHub").
			Then("Point the remote at GitHub, or set GITHUB_API_URL for the service")
	case under("github.com"):
		return "https://api.github.com", nil
	}
	// In "a.example#.ghe.com", the host that would get the token is not the one at the end.
	if u, err := url.Parse("https://" + site); err != nil || u.Host != site {
		return "", refusal.New("the remote's host %q is not a host's name", redact.URLs(site)).Then("Correct the remote's URL")
	}
	if strings.HasSuffix(site, ".ghe.com") {
		return "https://api." + site, nil
	}
	return "", nil
}

// probe asks whether an API is that of an Enterprise Server. One in private mode
// answers 401, but names its version in a header all the same.
func probe(ctx context.Context, api string) error {
	client, err := rest()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := client.NewRequest(ctx, http.MethodGet, api+"/meta", nil)
	if err != nil {
		return err
	}
	resp, err := client.BareDo(req)
	if resp == nil {
		return fmt.Errorf("could not be asked whether it is GitHub: %w", err)
	}
	defer resp.Body.Close()
	if resp.Header.Get("X-GitHub-Enterprise-Version") == "" {
		return errors.New("does not answer as a GitHub Enterprise Server")
	}
	return nil
}

// isPrivate reports whether what is sent to an address is safe from the network.
func isPrivate(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
