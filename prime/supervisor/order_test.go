package supervisor

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func TestWorkKeepsTheNamesThatJournalsHold(t *testing.T) {
	const request = "Add \"CSV\" export\n\xff to café"
	stored := func(repo string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{repo, "main", "gated", "", request, "a.md"}))
		return fmt.Sprintf("%x", sum[:16])
	}
	p := plan{checkout: factory.Checkout{Repository: "/shop", Worktrees: []string{"/other"}}}
	p.request.Base, p.terms.Mode = "main", profiles.Gated
	p.identify("", request, "a.md")
	if want := []string{stored("/shop"), stored("/other")}; !slices.Equal(p.names(), want) {
		t.Errorf("names = %v, want %v", p.names(), want)
	}
}
