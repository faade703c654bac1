package github_test

import (
	"net/http"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
)

func TestLacksForIssues(t *testing.T) {
	without := func(right string) sim.Token { return sim.Token{FineGrained: true, Without: []string{right}} }
	for name, test := range map[string]struct {
		rights sim.Token
		change func(*sim.Repo)
		label  string
		want   []string
	}{
		"nothing":       {label: "TO DO/now"},
		"fine-grained":  {rights: sim.Token{FineGrained: true}},
		"an App":        {rights: sim.Token{App: true}},
		"revoked":       {rights: sim.Token{Revoked: true}, want: []string{"does not accept"}},
		"no access":     {rights: sim.Token{NoAccess: true}, want: []string{"cannot see acme/shop"}},
		"scopes":        {rights: sim.Token{Scopes: "public_repo"}, want: []string{"repo scope"}},
		"may not read":  {rights: without("issues=read"), want: []string{"Issues: read", "Issues: write"}},
		"may not write": {rights: without("issues=write"), want: []string{"Issues: write"}},
		"no such label": {label: "factory", want: []string{`no label "factory"`}},
		"turned off":    {change: func(r *sim.Repo) { r.SetIssues(false) }, want: []string{"turned off"}},
		"a reader":      {change: func(r *sim.Repo) { r.SetPermission(sim.Login, "read") }, want: []string{"who has write"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.repo.AddLabel("to do/now")
			w.server.SetToken(token, test.rights)
			if test.change != nil {
				test.change(w.repo)
			}
			lacks := must(w.client.LacksForIssues(t.Context(), test.label))
			if len(lacks) != len(test.want) {
				t.Fatalf("got %q, want %q", lacks, test.want)
			}
			for i, want := range test.want {
				if !strings.Contains(lacks[i], want) {
					t.Errorf("%q lacks %q", lacks[i], want)
				}
			}
			for _, r := range w.server.Requests() {
				w.equal(r.Method == http.MethodGet || r.Status >= http.StatusBadRequest, true)
			}
		})
	}
}
