package github

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func TestLocateWithoutACall(t *testing.T) {
	for _, test := range []struct{ override, site, api, refused string }{
		{site: "GitHub.com", api: "https://api.github.com"},
		{site: "ssh.github.com", api: "https://api.github.com"},
		{site: "acme.ghe.com", api: "https://api.acme.ghe.com"},
		{override: "https://git.example/api/v3/", site: "alias", api: "https://git.example/api/v3"},
		{override: "http://127.0.0.1:1", api: "http://127.0.0.1:1"},
		{override: "http://[::1]:1", api: "http://[::1]:1"},
		{refused: "a folder"},
		{override: "http://127.0.0.1:1", site: "gitlab.com", refused: "not GitHub"},
		{override: "http://127.0.0.1:1", site: "git.sr.ht", refused: "not GitHub"},
		{override: "http://git.example", site: "github.com", refused: "GITHUB_API_URL"},
		{override: "git.example", refused: "GITHUB_API_URL"},
		{override: "https://git.example?x", refused: "GITHUB_API_URL"},
		{override: "https://me:password@git.example", refused: `"https://git.example"`},
		{site: "two words", refused: "not a host's name"},
		{site: "git.example#.ghe.com", refused: "not a host's name"},
	} {
		api, err := Locate(t.Context(), test.override, test.site)
		if api != test.api || refusal.Is(err) != (test.refused != "") || err != nil && !strings.Contains(err.Error(), test.refused) {
			t.Errorf("%+v: got %q, %v", test, api, err)
		}
	}
}

// The address that is chosen gets the token, so it must be GitHub's or the operator's own choice.
func FuzzKnownAPI(f *testing.F) {
	f.Add("", "acme.ghe.com")
	f.Add("", "git.example#.ghe.com")
	f.Add("", "git.example:8443")
	f.Add("http://localhost:1/api/", "github.com")
	f.Fuzz(func(t *testing.T, override, site string) {
		api, err := knownAPI(override, site)
		if err != nil {
			if !refusal.Is(err) {
				t.Errorf("got %v, want a refusal", err)
			}
			return
		}
		u, err := url.Parse(cmp.Or(api, "https://"+site+"/api/v3") + "/meta")
		switch {
		case err != nil || u.User != nil || !strings.HasSuffix(u.Path, "/meta"):
			t.Errorf("no route can be put after %q: %v", api, err)
		case u.Scheme != "https" && !isPrivate(u):
			t.Errorf("%q is open to the network", api)
		case api == "" && u.Host != site:
			t.Errorf("%q would be asked in place of %q", u.Host, site)
		case api != "" && override == "" && u.Host != "api.github.com" && !strings.HasSuffix(u.Host, ".ghe.com"):
			t.Errorf("%q is not GitHub's", api)
		}
	})
}

func TestProbeKnowsAnEnterpriseServer(t *testing.T) {
	for name, test := range map[string]struct {
		status  int
		version string
	}{"open": {200, "3.19.0"}, "in private mode": {401, "3.19.0"}, "another forge": {404, ""}, "a page for every path": {200, ""}} {
		var asked []string
		host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked = append(asked, r.URL.Path+r.Header.Get("Authorization"))
			w.Header().Set("X-GitHub-Enterprise-Version", test.version)
			w.WriteHeader(test.status)
		}))
		err := probe(t.Context(), host.URL+"/api/v3")
		host.Close()
		if (err == nil) != (test.version != "") || strings.Join(asked, " ") != "/api/v3/meta" {
			t.Errorf("%s: got %v after %q", name, err, asked)
		}
	}
}

func TestLocateRefusesAHostThatDoesNotAnswer(t *testing.T) {
	host := httptest.NewServer(http.NotFoundHandler()) // it speaks no TLS
	defer host.Close()
	if _, err := Locate(t.Context(), "", host.Listener.Addr().String()); !refusal.Is(err) || !strings.Contains(err.Error(), "could not be asked") {
		t.Errorf("got %v", err)
	}
}
