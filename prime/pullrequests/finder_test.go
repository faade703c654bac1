package pullrequests

import (
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

func TestAnUpstreamOnAnotherHostIsNotLookedForOnOrigins(t *testing.T) {
	for upstream, want := range map[string]string{
		"https://git.example/acme/shop": "acme/shop",
		"https://github.com/acme/shop":  "",
	} {
		var fork run.Run
		fork.Origin = factory.ParseRemote("", "https://git.example/me/shop")
		fork.Upstream = factory.ParseRemote("", upstream)
		if got, err := (Finder{}).WithRemotes(t.Context(), fork); err != nil || got.Upstream.Repo != want {
			t.Errorf("with %s the upstream is %+v, %v", upstream, got.Upstream, err)
		}
	}
}
