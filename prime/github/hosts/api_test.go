package hosts

import (
	"net/url"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func TestLocate(t *testing.T) {
	t.Parallel()
	const serverAPI, publicAPI, local = "https://git.example/api/v3", "https://api.github.com", "http://127.0.0.1:1"
	for _, test := range []struct {
		remote          Remote
		named, override string
		api, refused    string
	}{
		{remote: web("GitHub.com"), api: publicAPI},
		{remote: ssh("ssh.github.com"), api: publicAPI},
		{remote: web("acme.ghe.com"), api: "https://api.acme.ghe.com"},
		{remote: web("git.example"), named: "Git.Example", api: serverAPI},
		{remote: ssh("git.example"), named: "git.example:8443", api: "https://git.example:8443/api/v3"},
		{remote: alias, named: "git.example", api: serverAPI},
		{remote: alias, named: "github.com", api: publicAPI},

		{remote: alias, override: publicAPI, api: publicAPI},
		{remote: ssh("git-ssh.example"), named: "git.example", override: serverAPI + "/", api: serverAPI},
		{remote: ssh("tunnel.example"), named: "github.com", override: publicAPI, api: publicAPI},
		{
			remote: web("git.example"), named: "git.example",
			override: "https://git.example:8443/v3", api: "https://git.example:8443/v3",
		},
		{remote: web("git.example"), named: "git.example", override: local, api: local},
		{override: local, api: local},
		{override: "http://[::1]:1", api: "http://[::1]:1"},

		// One host's GITHUB_API_URL gets no other host's token.
		{remote: web("github.com"), override: serverAPI, api: publicAPI},
		{remote: web("github.com"), named: "git.example", override: local, api: publicAPI},
		{remote: web("acme.ghe.com"), override: publicAPI, api: "https://api.acme.ghe.com"},
		{remote: web("git.example"), named: "git.example", override: publicAPI, api: serverAPI},
		{remote: web("git.example"), named: "git.example", override: "https://other.example/api/v3", api: serverAPI},
		{named: "github.com", override: serverAPI, refused: "a folder"},

		{refused: "a folder"},
		{remote: web("git.example"), refused: "GH_HOST=git.example"},
		{remote: web("git.example"), override: publicAPI, refused: "GH_HOST=git.example"},
		{remote: web("forge.example"), named: "github.com", refused: "GH_HOST is github.com"},
		{remote: web("gitlab.com"), override: local, refused: "not GitHub"},
		{remote: ssh("git.sr.ht"), override: local, refused: "not GitHub"},
		{remote: web("github.com"), override: "http://git.example", refused: "GITHUB_API_URL"},
		{override: "git.example", refused: "GITHUB_API_URL"},
		{override: "https://git.example?x", refused: "GITHUB_API_URL"},
		{override: "https://me:password@git.example", refused: `"https://git.example"`},
		{remote: web("two words"), refused: "not a host's name"},
		{remote: web("git.example#.ghe.com"), refused: "not a host's name"},
	} {
		env := []string{"GH_HOST=" + test.named, "GITHUB_API_URL=" + test.override}
		api, err := Locate(test.remote, env, test.override, "env")
		if api.URL != test.api || !isRefusal(err, test.refused) {
			t.Errorf("%+v: got %+v, %v", test, api, err)
		}
	}
}

// The address that is chosen gets a token, so it must be on that token's host, or on this machine.
func FuzzLocate(f *testing.F) {
	f.Add("", "acme.ghe.com", "", false)
	f.Add("", "git.example#.ghe.com", "", false)
	f.Add("https://api.github.com", "git.example", "git.example:8443", true)
	f.Add("https://git.example/api/v3", "github.com", "git.example", true)
	f.Add("http://localhost:1/api/", "github.com", "", false)
	f.Fuzz(func(t *testing.T, override, site, named string, ssh bool) {
		env := []string{"GH_TOKEN=cloud", "GH_ENTERPRISE_TOKEN=server", "GH_HOST=" + named, "GITHUB_API_URL=" + override}
		api, err := Locate(Remote{Site: site, SSH: ssh}, env, override, "env")
		var token Variable
		if err == nil {
			token, err = api.Host.Token(env, "env")
		}
		if err != nil {
			if !refusal.Is(err) {
				t.Errorf("got %v, want a refusal", err)
			}
			return
		}
		u, err := url.Parse(api.URL + "/meta")
		if err != nil || u.User != nil || !strings.HasSuffix(u.Path, "/meta") {
			t.Fatalf("no route can be put after %q: %v", api.URL, err)
		}
		name := strings.ToLower(u.Hostname())
		isGitHubs := isUnder(name, "github.com") || strings.HasSuffix(name, ".ghe.com")
		switch {
		case !IsPrivate(u):
			t.Errorf("%q is open to the network", api.URL)
		case isLoopback(u):
		case token == "GH_TOKEN" && !isGitHubs:
			t.Errorf("%q gets GH_TOKEN", api.URL)
		case token == "GH_ENTERPRISE_TOKEN" && (isGitHubs || name != Named(env).Name()):
			t.Errorf("%q gets the token of %q", api.URL, named)
		}
	})
}
