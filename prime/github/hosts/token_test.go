package hosts

import (
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/github/ghtest"
	"feature-factory/prime/refusal"
)

func web(site string) Remote { return Remote{Site: site} }
func ssh(site string) Remote { return Remote{Site: site, SSH: true} }

var alias = Remote{Site: "work", SSH: true, Alias: true}

// In these settings each token is named for its host.
const (
	onServer = "GH_HOST=git.example GH_ENTERPRISE_TOKEN=server"
	onBoth   = "GH_TOKEN=public " + onServer
	copied   = "GH_TOKEN=server GITHUB_TOKEN=server " + onServer
)

// runs says where gh must go in a run, and with which token, or else why the run is refused.
var runs = []struct {
	remote             Remote
	env, sent, refused string
}{
	{remote: web("github.com"), env: "GH_TOKEN=public", sent: "api.github.com public"},
	{remote: ssh("github.com"), env: "GITHUB_TOKEN=public", sent: "api.github.com public"},
	{remote: web("github.com"), env: "GH_TOKEN=public GITHUB_TOKEN=packages", sent: "api.github.com public"},
	{remote: web("github.com"), env: onBoth, sent: "api.github.com public"},
	{remote: web("github.com"), env: onBoth + " GITHUB_TOKEN=server", sent: "api.github.com public"},
	{env: "GH_TOKEN=public", sent: "api.github.com public"},
	{remote: web("acme.ghe.com"), env: "GH_TOKEN=tenant", sent: "api.acme.ghe.com tenant"},
	{remote: web("git.example"), env: onServer, sent: "git.example server"},
	{remote: ssh("git.example"), env: onBoth, sent: "git.example server"},
	{remote: web("git.example"), env: copied, sent: "git.example server"},
	{remote: web("git.example"), env: "GH_HOST=git.example GITHUB_ENTERPRISE_TOKEN=server", sent: "git.example server"},
	{remote: web("git.example"), env: onServer + " GITHUB_ENTERPRISE_TOKEN=weaker", sent: "git.example server"},
	{remote: alias, env: onBoth, sent: "git.example server"},
	{remote: ssh("git-ssh.example"), env: onBoth + " GITHUB_API_URL=https://git.example/api/v3", sent: "git.example server"},
	{remote: web("gitlab.com"), env: onBoth, sent: "api.github.com public"},
	{remote: web("forge.example"), env: "GH_TOKEN=public GH_HOST=github.com", sent: "api.github.com public"},

	// A Server's token in GH_TOKEN.
	{remote: web("git.example"), env: "GH_TOKEN=server", refused: "GH_HOST=git.example in FILE, with its token in"},
	{remote: ssh("git.example"), env: "GITHUB_TOKEN=server", refused: "GH_ENTERPRISE_TOKEN"},
	{
		remote: web("git.example"), env: "GH_TOKEN=server GH_HOST=git.example",
		refused: "in GH_ENTERPRISE_TOKEN and not in GH_TOKEN",
	},
	{remote: alias, env: "GH_TOKEN=server", refused: "GH_HOST=<that host>"},
	{remote: alias, env: "GH_TOKEN=server GITHUB_API_URL=https://git.example/api/v3", refused: "GH_HOST=git.example"},
	{env: "GH_TOKEN=server GITHUB_API_URL=https://git.example/api/v3", refused: "GH_HOST=git.example"},
	{remote: web("github.com"), env: "GH_TOKEN=server GH_HOST=git.example", refused: "may be the token of git.example"},
	{remote: web("github.com"), env: copied, refused: "may be the token of git.example"},

	{remote: web("github.com"), env: onServer, refused: "no GH_TOKEN"},
	{remote: web("github.com"), env: onServer + " GH_TOKEN=" + placeholder, refused: "no GH_TOKEN"},
	{remote: web("github.com"), env: "GH_TOKEN=tenant GH_HOST=acme.ghe.com", refused: "may be the token of acme.ghe.com"},
	{remote: web("acme.ghe.com"), env: "GH_TOKEN=public GH_HOST=github.com", refused: "GH_HOST=acme.ghe.com"},
	{remote: web("git.example"), env: "GH_ENTERPRISE_TOKEN=server", refused: "GH_HOST=git.example"},
	{remote: web("git.example"), env: onBoth + " GH_HOST=github.com", refused: "GH_HOST=git.example"},
	{remote: web("other.example"), env: onBoth, refused: "GH_HOST=other.example in the repository's env_file"},
	{remote: web("github.com.example"), env: "GH_TOKEN=public", refused: "only for github.com"},
	{remote: web("notghe.com"), env: "GH_TOKEN=public", refused: "only for github.com"},
	{remote: web("git.example"), env: onServer + " GH_HOST=https://git.example", refused: "no https://"},
}

// isRefusal reports whether err is a refusal that has that text. An empty text means no error.
func isRefusal(err error, text string) bool {
	if text == "" {
		return err == nil
	}
	return refusal.Is(err) && strings.Contains(err.Error(), text)
}

func TestARunIsRefusedAndHasNoTokenUnlessItsHostHasOne(t *testing.T) {
	t.Parallel()
	for _, test := range runs {
		env := strings.Fields(test.env)
		host, err := For(test.remote, env, "FILE")
		if err == nil {
			_, err = host.Token(env, "FILE")
		}
		if !isRefusal(err, test.refused) {
			t.Errorf("%+v: got %v", test, err)
		}
		given := ForRun(test.remote, env)
		if hasToken := strings.Contains(strings.Join(given, " "), "TOKEN="); hasToken != (err == nil) {
			t.Errorf("%+v: the run gets %q", test, given)
		}
		// After a restart, a run's environment is read back from its processes.
		if again := ForRun(test.remote, given); err == nil && !slices.Equal(again, given) {
			t.Errorf("%+v: the run gets %q, and then %q", test, given, again)
		}
	}
}

func TestTheSkillsIdentityCheckGoesToTheRunsOwnHost(t *testing.T) {
	t.Parallel()
	gh := ghtest.Start(t, "bot")
	gh.LogIn("stored.example", "stored") // This is its only login, so gh goes there by default.
	help, _ := exec.CommandContext(t.Context(), gh.Exe, "help", "environment").Output()
	for _, test := range runs {
		if test.refused != "" {
			continue
		}
		if strings.Contains(test.sent, "ghe.com") && !strings.Contains(string(help), "ghe.com") {
			t.Log("this gh is older than ghe.com")
			continue
		}
		given := ForRun(test.remote, strings.Fields(test.env))
		out, err := gh.Identify(given)
		// The feature skill demands both a GH_TOKEN and exactly this output.
		if sent := gh.Sent(); err != nil || out != "bot\n" || sent != test.sent || getenv(given, "GH_TOKEN") == "" {
			t.Errorf("%+v: with %q, gh sent %q and printed %q: %v", test, given, sent, out, err)
		}
	}
}

func TestGHCannotSendARunsTokenToAnotherKindOfHost(t *testing.T) {
	t.Parallel()
	gh := ghtest.Start(t, "bot")
	for _, test := range []struct{ site, env, other, token string }{
		{"git.example", onServer, "github.com", "server"},
		{"git.example", copied, "github.com", "server"},
		{"git.example", "GH_TOKEN=old-server " + onServer, "github.com", "server"},
		{"github.com", onBoth, "gitlab.example", "server"},
		{"github.com", onBoth, "git.example", "public"},
	} {
		given := ForRun(web(test.site), strings.Fields(test.env))
		out, _ := gh.Identify(append(given, "GH_HOST="+test.other)) // It may refuse, for want of a token.
		if sent := gh.Sent(); strings.Contains(sent, test.token) || sent == "" && !strings.Contains(out, "gh auth login") {
			t.Errorf("%+v: gh sent %q and printed %q", test, sent, out)
		}
	}
}

// This is the trap from which the package protects a run.
func TestGHLeftAloneSendsGHTokenToThePublicHost(t *testing.T) {
	t.Parallel()
	gh := ghtest.Start(t, "bot")
	out, err := gh.Identify([]string{"GH_TOKEN=server", "GH_ENTERPRISE_TOKEN=server"})
	if sent := gh.Sent(); err != nil || sent != "api.github.com server" {
		t.Errorf("gh sent %q and printed %q: %v", sent, out, err)
	}
}

func TestARunKeepsTheGitHubTokenOfItsPackageManagers(t *testing.T) {
	t.Parallel()
	for env, want := range map[string]string{onBoth + " GITHUB_TOKEN=packages": "packages", copied: ""} {
		if got := getenv(ForRun(web("git.example"), strings.Fields(env)), "GITHUB_TOKEN"); got != want {
			t.Errorf("with %s it is %q, want %q", env, got, want)
		}
	}
}

func TestWhichTokenGitHas(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ address, env, want string }{
		{"https://github.com/a/b", onBoth, "GH_TOKEN=public"},
		{"https://github.com/a/b", "GITHUB_TOKEN=public", "GITHUB_TOKEN=public"},
		{"https://acme.ghe.com/a/b", "GH_TOKEN=tenant", "GH_TOKEN=tenant"},
		{"https://GIT.example:8443/a/b", onBoth, "GH_ENTERPRISE_TOKEN=server"},
		{"https://github.com/a/b", copied, ""},
		{"https://github.com/a/b", "GH_TOKEN=tenant GH_HOST=acme.ghe.com", ""},
		{"https://git.example/a/b", "GH_TOKEN=public GH_ENTERPRISE_TOKEN=server", ""},
		{"https://gitlab.com/a/b", onBoth, ""},
		{"https://forge.example/a/b", "GH_TOKEN=public GH_HOST=github.com", ""},
		{"https://github.com@forge.example/a/b", onBoth, ""},
		{"http://github.com/a/b", onBoth, ""},
		{"http://git.example/a/b", onBoth, ""},
	} {
		env := strings.Fields(test.env)
		address, err := url.Parse(test.address)
		if err != nil {
			t.Fatal(err)
		}
		isNoToken := func(entry string) bool { return !strings.Contains(entry, "TOKEN=") }
		left := slices.DeleteFunc(ForGit(test.address, env), isNoToken)
		variable, _, _ := strings.Cut(test.want, "=")
		if got := TokenAt(address, env); string(got) != variable || strings.Join(left, " ") != test.want {
			t.Errorf("%+v: git is offered %q, and can find %q", test, got, left)
		}
	}
}

func TestAWebAddressThatCannotBeReadGetsNoToken(t *testing.T) {
	t.Parallel()
	env := ForGit("https://other.example/100%/shop.git", strings.Fields(onBoth))
	if strings.Contains(strings.Join(env, " "), "TOKEN=") {
		t.Errorf("git can find %q", env)
	}
}

func TestATokenDoesNotPassToTheHostOfAStrongerLayer(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ env, layer, want string }{
		{onBoth, "A=b", onBoth},
		{onBoth, "GH_HOST=", onBoth},
		{onBoth, "GH_HOST=GIT.example", onBoth},
		{onBoth, "GH_HOST=other.example", "GH_TOKEN=public GH_HOST=git.example"},
		{onBoth, "GH_HOST=github.com", "GH_TOKEN=public GH_HOST=git.example"},
		{copied, "GH_HOST=github.com", "GH_HOST=git.example"},
		{"GH_TOKEN=server GH_HOST=git.example", "GH_HOST=github.com", "GH_HOST=git.example"},
		{"GH_TOKEN=tenant GH_HOST=acme.ghe.com", "GH_HOST=github.com", "GH_HOST=acme.ghe.com"},
		{"GH_TOKEN=public GH_HOST=github.com", "GH_HOST=acme.ghe.com", "GH_HOST=github.com"},
		{"GH_TOKEN=public GH_HOST=github.com", "GH_HOST=git.example", "GH_TOKEN=public GH_HOST=github.com"},
		{"GH_ENTERPRISE_TOKEN=server", "GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=server"},
	} {
		if got := strings.Join(Beneath(strings.Fields(test.env), []string{test.layer}), " "); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestSame(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		a, b Remote
		want bool
	}{
		{ssh("github.com"), web("github.com"), true},
		{alias, web("git.example"), true},
		{ssh("git-ssh.example"), web("git.example"), true},
		{web("git.example"), web("other.example"), false},
		{ssh("git.example"), web("github.com"), false},
		{ssh("git.example"), web("gitlab.com"), false},
		{web("acme.ghe.com"), web("github.com"), false},
	} {
		if Same(test.a, test.b) != test.want || Same(test.b, test.a) != test.want {
			t.Errorf("%+v", test)
		}
	}
}
