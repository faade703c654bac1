package web

import (
	"net/http"
	"testing"

	primesim "feature-factory/prime/agent/sim"
)

func TestStatsShowEachFigureBesideItsBar(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.EndBlocked}}})
	r.want(r.request("/stats", nil), http.StatusOK, "No ticket has been asked for")
	id := r.await(r.start("Export orders as CSV"), ended).ID

	r.want(r.request("/", nil), http.StatusOK, `href="/stats"`)
	r.want(r.request("/stats?since=+7d+", nil), http.StatusOK,
		`<dt>Asked</dt><dd><span class="amount busy"><b>1</b><svg aria-hidden="true"><rect width="100%"`,
		"none merged", `<th scope="row">default</th>`, "build: blocked", `href="/runs/`+id+`"`, `href="/stats.csv?since=7d"`)
	r.want(r.request("/stats.csv?since=7d", nil), http.StatusOK, "split,name,", "build,blocked,,"+id)
	r.want(r.request("/stats?since=%3Csoon%3E", nil), http.StatusOK, "not a time", `value="&lt;soon&gt;"`)
}
