package gateway

import (
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
)

// The ref of an update goes into a refspec, and what follows the commands is taken for the pack.
func FuzzReadUpdates(f *testing.F) {
	var push strings.Builder
	writePacket(&push, "shallow "+noObject)
	writePacket(&push, noObject+" "+strings.Repeat("a", 40)+" refs/heads/feature/7\x00 report-status")
	f.Add(push.String() + flushPacket + "PACK")
	f.Add(flushPacket)
	f.Add("0004ffff")
	f.Fuzz(func(t *testing.T, request string) {
		body := strings.NewReader(request)
		updates, err := readUpdates(body)
		if err != nil {
			if !errors.Is(err, errMalformed) {
				t.Errorf("got %v, want it called malformed", err)
			}
			return
		}
		pack, _ := io.ReadAll(body) // A string is always read.
		if !strings.HasSuffix(request, flushPacket+string(pack)) {
			t.Errorf("it leaves %q, which does not follow a flush", pack)
		}
		for _, u := range updates {
			isObject := func(id string) bool { return id == "" || len(id) == len(noObject) && id != noObject }
			if !strings.HasPrefix(u.Ref, "refs/") || strings.ContainsAny(u.Ref, ":* \n\x00") || !isObject(u.Old) || !isObject(u.New) {
				t.Errorf("it reads the update %+v", u)
			}
		}
	})
}

func FuzzAnAddressSurvivesItsPath(f *testing.F) {
	f.Add("acme/sh%6fp?x#y")
	f.Add("srv/a b/../shop://x")
	f.Fuzz(func(t *testing.T, rest string) {
		for _, start := range []string{"https://git.example/", "git@git.example:", "/"} {
			u, err := url.ParseRequestURI(pathOf(start + rest))
			if err != nil || addressOf(u.Path) != start+rest {
				t.Errorf("%q comes back as %v: %v", start+rest, u, err)
			}
		}
	})
}

// GitHub is sent a query as it is printed after the check, so that text must reach just what was checked.
func FuzzAPrintedQueryHasTheSameReach(f *testing.F) {
	for _, seed := range []string{
		`query Q($o: String! = "acme") { repository(owner: $o, name: "shop") { ...f } } fragment f on Repository { name }`,
		`{ a: node(id: """x\"""y""") @skip(if: false) { ... on Issue { author { login } } } viewer { login } }`,
		`{ repository(owner: "a\u0022\n", name: "b") { owner { repositories { nodes { name } } } } } # comment`,
	} {
		f.Add(seed)
	}
	variables := map[string]any{"o": "example"}
	f.Fuzz(func(t *testing.T, query string) {
		document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
		if err != nil || len(document.Operations) != 1 || document.Operations[0].Operation != ast.Query {
			return
		}
		checked, err := reachOf(document, variables)
		if err != nil {
			return
		}
		var printed strings.Builder
		formatter.NewFormatter(&printed).FormatQueryDocument(document)
		reread, err := parser.ParseQuery(&ast.Source{Input: printed.String()})
		if err != nil {
			return // GitHub would reject it too.
		}
		if len(reread.Operations) != 1 || reread.Operations[0].Operation != ast.Query {
			t.Fatalf("it is printed as other operations: %s", &printed)
		}
		sent, err := reachOf(reread, variables)
		if err != nil || !slices.Equal(sent.repositories, checked.repositories) || !slices.Equal(sent.nodes, checked.nodes) {
			t.Errorf("it is printed as %s, which reaches %q and %q: %v", &printed, sent.repositories, sent.nodes, err)
		}
	})
}
