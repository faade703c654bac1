package github_test

import (
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
)

func TestMayWrite(t *testing.T) {
	w := setup(t, nil)
	w.repo.SetPermission("owner", "admin")
	w.repo.SetPermission("writer", "write")
	w.repo.SetPermission("former", "none")
	w.pull.Comment("linter[bot]", "Hello")
	for login, want := range map[string]bool{
		"owner": true, "writer": true, "former": false, "linter[bot]": false, "unknown": false, "": false,
	} {
		w.equal(must(w.client.MayWrite(t.Context(), login)), want)
	}
	w.server.SetToken(token, sim.Token{NoAccess: true})
	_, err := w.client.MayWrite(t.Context(), "writer")
	w.isDenied(err, "404")
}

func TestLacks(t *testing.T) {
	for name, test := range map[string]struct {
		rights sim.Token
		level  string
		want   []string
	}{
		"nothing":   {level: "write"},
		"revoked":   {sim.Token{Revoked: true}, "write", []string{"does not accept"}},
		"no access": {sim.Token{NoAccess: true}, "write", []string{"cannot see acme/shop"}},
		"a reader":  {sim.Token{}, "read", []string{"no write access"}},
		"scopes":    {sim.Token{Scopes: "public_repo, gist"}, "write", []string{"repo scope", "workflow scope"}},
		"fine-grained": {
			sim.Token{FineGrained: true, Without: []string{"actions=read"}}, "admin", []string{"check runs", "Actions: read"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.server.SetToken(token, test.rights)
			w.repo.SetPermission(sim.Login, test.level)
			lacks := must(w.client.Lacks(t.Context()))
			w.equal(len(lacks), len(test.want))
			for i, want := range test.want {
				if !strings.Contains(lacks[i], want) {
					t.Errorf("%q lacks %q", lacks[i], want)
				}
			}
			for _, r := range w.server.Requests() {
				w.equal(r.Method, "GET")
			}
		})
	}
}
