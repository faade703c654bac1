package proxy

import (
	"net/netip"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

// A target is judged by its spelling, so it must have only one, and a rule must allow no more than it names.
func FuzzTargetAndRule(f *testing.F) {
	f.Add("PKG.example.:443", "*.example")
	f.Add("pkg.example:8443", " pkg.example:8443")
	f.Add("[::ffff:192.0.2.1]:80", "192.0.2.1")
	f.Add("[2001:db8::1%eth0]:80", "[2001:db8::1]")
	f.Add("192.0.2.1:80", "*.2.1")
	f.Add("0xc0000201:80", "*.[::1]")
	f.Fuzz(func(t *testing.T, address, entry string) {
		rule, err := parseHostRule(entry)
		if err != nil && !refusal.Is(err) {
			t.Errorf("got %v, want a refusal", err)
		}
		asked, ok := parseTarget(address)
		if !ok {
			return
		}
		if again, ok := parseTarget(asked.String()); !ok || again != asked {
			t.Errorf("%v is read again as %v", asked, again)
		}
		if strings.ContainsFunc(asked.host, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("/@%#?", r) }) {
			t.Errorf("the host %q has a character that no name has", asked.host)
		}
		if own, err := parseHostRule(asked.String()); err != nil || !own.allows(asked) {
			t.Errorf("listing %v does not allow it: %v", asked, err)
		}
		if _, notAddress := netip.ParseAddr(asked.host); notAddress == nil && err == nil && rule.under && rule.allows(asked) {
			t.Errorf("the pattern %q allows the address %v", entry, asked)
		}
	})
}
