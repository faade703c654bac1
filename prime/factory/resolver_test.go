package factory

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestResolvesIssuesOf(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		resolver, upstream string
		want               bool
	}{
		{`gh issue view "$FACTORY_INPUT" --json title`, "", true},
		{`gh issue view "$FACTORY_INPUT" --json title`, "origin/shop", false},
		{`gh issue view "$n" --repo Acme/Shop`, "origin/shop", true},
		{`gh issue view "$n" -R github.com/acme/shop`, "", true},
		{`gh api "repos/acme/shop/issues/$n"`, "", true},
		{`gh issue view "$n" --repo acme/plans`, "", false},
		{`gh issue view "$n" --repo acme/shop-plans`, "", false},
		{`GH_REPO=acme/plans gh issue view "$n"`, "", false},
		{`scripts/ticket acme/shop`, "", false},
		{`high issue view`, "", false},
		{"", "", false},
	} {
		checkout := Checkout{Resolver: c.resolver, Upstream: Remote{Repo: c.upstream}}
		if got := checkout.ResolvesIssuesOf("acme/shop"); got != c.want {
			t.Errorf("%+v gives %t", c, got)
		}
	}
}

// resolveBy runs a resolver on a request.
func resolveBy(ctx context.Context, t *testing.T, resolver, request string) (Resolved, error) {
	t.Helper()
	root := t.TempDir()
	config, err := json.Marshal(map[string]string{"resolve": resolver, "verify": "true"})
	if err := errors.Join(err, os.WriteFile(filepath.Join(root, configFile), config, 0o600)); err != nil {
		t.Fatal(err)
	}
	return Resolve(ctx, root, request, func(*exec.Cmd) error { return nil })
}

func TestAResolverGetsItsRequestAsItIs(t *testing.T) {
	t.Parallel()
	const request = `it's $(echo not) run`
	const resolver = `test -e .factory.json && printf '{"run_id": "7", "title": "%s", "body": "", "url": 7}' "$FACTORY_INPUT"`
	if got, err := resolveBy(t.Context(), t, resolver, request); err != nil || got.Title != request {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := resolveBy(t.Context(), t, "true", request); err != nil || got != (Resolved{}) {
		t.Errorf("one that prints nothing gives %+v, %v", got, err)
	}
}

func TestWhatAResolverGetsWrongIsSaid(t *testing.T) {
	t.Parallel()
	const malformed = "must print nothing, or one JSON object"
	for resolver, want := range map[string]string{
		`echo "no such project" >&2; exit 3`: "exit status 3: no such project",
		`false`:                              "it printed no reason",
		`echo "GraphQL: Could not resolve to an issue or pull request" >&2; exit 1`: ErrNoIssue.Error(),
		`echo`: malformed,
		`echo '{"run_id": "SHOP-7", "title": "Cards", "body": ""}'`: malformed,
		`echo '{"run_id": "7", "title": "Cards"}'`:                  malformed,
		`yes`: "more than 4 MiB",
	} {
		if _, err := resolveBy(t.Context(), t, resolver, "7"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", resolver, err, want)
		}
	}
}

func TestAnIssuesRunsHaveEitherOfTwoIDs(t *testing.T) {
	t.Parallel()
	both := []string{"42", "issue-42"}
	for id, want := range map[string][]string{"42": both, "issue-42": both, "shop-42": {"shop-42"}, "": {""}} {
		if got := IDsOfTicket(id); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", id, got)
		}
	}
	for _, dir := range []string{"/state/requests", "/home/user-1/requests"} {
		if snapshot := NewSnapshot("42", "Support UTF-8", dir); PredictID(snapshot.Request, "release-2") != "issue-42" {
			t.Errorf("the driver would take another id from %q", snapshot.Request)
		}
	}
}
