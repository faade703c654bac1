package report

import (
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func TestALabelAppliesToEveryCheckoutOfItsOrigin(t *testing.T) {
	t.Parallel()
	var l labels
	l.update([]settings.Repo{
		{Path: "/absent/shop", URL: "https://github.com/acme/shop.git", Label: "factory"},
		{Path: "/absent/bank", URL: "https://github.com/acme/bank.git"},
	})
	for origin, want := range map[string]string{
		"https://github.com/Acme/Shop":      "/absent/shop",
		"https://git.example.com/acme/shop": "",
		"https://github.com/acme/bank.git":  "",
		"":                                  "",
	} {
		var r run.Run
		r.Repo = "/elsewhere"
		r.Origin = factory.ParseRemote(r.Repo, origin)
		if got := l.checkoutFor(t.Context(), &r); got != want {
			t.Errorf("a run with the origin %q has the label of %q, want %q", origin, got, want)
		}
	}
}
