package redact

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLocalPathsAreHiddenInEverySpelling(t *testing.T) {
	t.Parallel()
	paths := NewPaths("/home/ann",
		[]string{"/home/ann/my shop", "/srv/state/runs/1/checkout", ""},
		[]string{"/home/ann", "/srv/state/", "/tmp", "/", "relative", "/opt/zoë"})
	for text, want := range map[string]string{
		"see /srv/state/runs/1/checkout/api/orders.go:12":      "see api/orders.go:12",
		"in /srv/state/runs/1/checkout, and then":              "in ., and then",
		"cd /srv/state/runs/1/checkout/ && make":               "cd ./ && make",
		"--- a/srv/state/runs/1/checkout/go.mod":               "--- a/go.mod",
		"/srv/state/runs/1/checkout-2/go.mod":                  "[local path]",
		"Read /srv/state/runs/2/report.md.":                    "Read [local path].",
		"(/home/ann/.ssh/id) and `/tmp/x` and '/tmp'":          "([local path]) and `[local path]` and '[local path]'",
		"PATH=/usr/bin:/home/ann/bin:/tmp/bin":                 "PATH=/usr/bin:[local path]:[local path]",
		"cc -I/tmp/include -L/home/ann/lib":                    "cc -I[local path] -L[local path]",
		"~/my shop/README.md":                                  "README.md",
		`/home/ann/my\ shop/a\_b.md`:                           `a\_b.md`,
		"[it](file:///home/ann/my%20shop/docs/a%20b.md)":       "[it](docs/a%20b.md)",
		"file:/home/ann/x FILE://localhost/etc/hosts":          "[local path] [local path]",
		`{"cwd":"\/home\/ann\/x","log":"a\n/tmp/b\nc"}`:        `{"cwd":"[local path]","log":"a\n[local path]\nc"}`,
		"?a=%2Fhome%2fann%2Fx ?b=%252Fsrv%252Fstate":           "?a=[local path] ?b=[local path]",
		`&#x2F;home&#47;ann \u002fhome\u002Fann /opt/zo%C3%AB`: "[local path] [local path] [local path]",
		"it was cut at /home/an…":                              "it was cut at [local path]…",
	} {
		if got := paths.Hide(text); got != want {
			t.Errorf("hide(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"", "GET /api/orders/{id}/tmp and /tmpl/a, 100%25 &amp; a\\/b", "src/tmp/x ./tmp https://example.com/tmp/a",
		"import '~/components/Button'", "the file: /api/orders, profile://a/b", "/home /api/… relative/x", "\xff/ file:",
	} {
		if got := paths.Hide(text); got != text {
			t.Errorf("hide(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestALocalPathIsKnownByWhereItsLinkLeads(t *testing.T) {
	t.Parallel()
	target, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	if got := NewPaths("", []string{link}, nil).Hide(target + "/a.go"); got != "a.go" {
		t.Errorf("got %q", got)
	}
}
