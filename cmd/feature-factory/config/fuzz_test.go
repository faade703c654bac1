package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/proxy"
	"feature-factory/prime/settings"
)

// A file is either refused by its name, or gives settings that a sandbox can be made from.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"confine: {read: [~/.npmrc], write: cache, ports: [5432], hosts: ['*.pkg.example:8443'], repos: [acme/lib.git]}",
		"confine: off\nrepos:\n  - {path: shop, label: factory, bot_account: yes, confine: {network: host}}",
		"repos: [{url: 'git@git.example:acme/shop.git', name: shop, profile: night}]\nprofiles: {night: {stack: true}}",
		`confine: {read: ["a\0b"]}`,
		"confine: &c {read: [*c]}\nallow: {<<: *c}\n---\n",
		"triggers: [{match: '(a)', run: '$1'}]\nmax_daily_cost: none\nmax_runs: 3",
	} {
		f.Add(seed)
	}
	const path = "/etc/shop/config.yaml"
	f.Fuzz(func(t *testing.T, text string) {
		c, err := decode(path, contents{text: text})
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		wantUsable(t, c.Confine)
		for _, repo := range c.Repos {
			if repo.Confine != nil {
				wantUsable(t, *repo.Confine)
			}
		}
	})
}

func wantUsable(t *testing.T, c settings.Confine) {
	t.Helper()
	for _, path := range slices.Concat(c.Read, c.Write) {
		if !filepath.IsAbs(path) || path == "/" || strings.Contains(path, "\x00") {
			t.Errorf("it shares the path %q", path)
		}
	}
	for _, port := range c.Ports {
		if port < firstOpenPort || port > 65535 {
			t.Errorf("it passes the port %d", port)
		}
	}
	if _, err := proxy.New(proxy.Rules{Hosts: c.Hosts, Ports: c.Ports}); err != nil {
		t.Errorf("the proxy rejects it: %v", err)
	}
}
