package work

import (
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func TestWorkKeepsTheNamesThatJournalsHold(t *testing.T) {
	const released = "7febdbcb7f5b9fc9e0eec057748fec23"
	spec := Spec{Repository: "/shop", Base: "main", Request: "Add \"CSV\" export\n\xff to café", Extra: "a.md"}
	if got := spec.Names()[profiles.Gated]; got != released {
		t.Errorf("its name is %s, want %s", got, released)
	}
}

func TestWorkIsNamedAfterItsRemote(t *testing.T) {
	for origin, want := range map[string]string{
		"https://github.com/acme/shop":          "github.com/acme/shop",
		"https://me@GitHub.com/Acme/Shop.git/":  "github.com/acme/shop",
		"git@github.com:acme/shop.git":          "github.com/acme/shop",
		"ssh://git@github.com:22/acme/shop.git": "github.com/acme/shop",
		"https://git.example/acme/shop":         "git.example/acme/shop",
		"/srv/git/shop.git":                     "/checkout",
		"":                                      "/checkout",
	} {
		checkout := factory.Checkout{Repository: "/checkout", Origin: factory.ParseRemote("/checkout", origin)}
		if got := Repository(t.Context(), checkout); got != want {
			t.Errorf("with the origin %q, it is %s, want %s", origin, got, want)
		}
	}
}
