package web

import (
	"strings"
	"testing"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestARunsPageHasItsRefusalsAndWhyItIsUnconfined(t *testing.T) {
	t.Parallel()
	v := desk.View{
		ID: "ff-00000001", State: run.Working, Confinement: run.ConfineOff,
		Refusals: []run.Refusal{{What: "to fetch <b>example/lib", Setting: "confine.repos: [example/lib]"}},
	}
	body := runPage{Dossier: desk.Dossier{Report: desk.Report{View: v}}, Run: wording.Mesh.View(v)}
	var out strings.Builder
	must(t, newLoneServer(t).templates.ExecuteTemplate(&out, "run.html", &page{content: content{Body: body}}))
	for _, want := range []string{"since confine is off", "to fetch &lt;b&gt;example/lib", "confine.repos: [example/lib]"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the page lacks %q:\n%s", want, &out)
		}
	}
}
