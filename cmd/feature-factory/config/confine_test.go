package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/settings"
)

func TestConfineIsReadForAllRepositories(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	for text, want := range map[string]settings.Confine{
		"":                               {},
		"on":                             {},
		"{network: own}":                 {},
		"off":                            {Off: true},
		"false":                          {Off: true},
		"{network: host}":                {HostNetwork: true},
		"{read: ~/.npmrc}":               {Read: []string{"/home/ada/.npmrc"}},
		"{write: [~/cache, /srv/cache]}": {Write: []string{"/home/ada/cache", "/srv/cache"}},
		"{read: /home/adam}":             {Read: []string{"/home/adam"}},
		"{repos: [example/lib, example/tool.git]}":     {Repos: []string{"example/lib", "example/tool"}},
		"{ports: [5432, '6379']}":                      {Ports: []int{5432, 6379}},
		"{hosts: [pkg.example, '*.cdn.example:8443']}": {Hosts: []string{"pkg.example", "*.cdn.example:8443"}},
	} {
		got, err := Load(write(t, "config.yaml", "confine: "+text))
		if diff := cmp.Diff(want, got.Confine); err != nil || diff != "" {
			t.Errorf("confine: %s: %v\n%s", text, err, diff)
		}
	}
}

func TestARepositorysConfineAddsToTheOneForAll(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		all, own string
		want     *settings.Confine
	}{
		{"{ports: 8080}", "", nil},
		{"{ports: 8080}", "{ports: 8081, read: /srv}", &settings.Confine{Ports: []int{8080, 8081}, Read: []string{"/srv"}}},
		{"{network: host}", "{network: own, hosts: pkg.example}", &settings.Confine{Hosts: []string{"pkg.example"}}},
		{"{network: host}", "{ports: 8081}", &settings.Confine{HostNetwork: true, Ports: []int{8081}}},
		{"on", "off", &settings.Confine{Off: true}},
		{"off", "on", &settings.Confine{}},
		{"off", "{ports: 8081}", &settings.Confine{Ports: []int{8081}}},
	} {
		// The repositories come first, since the order of the keys must not matter.
		text := "repos:\n- path: /src/shop\n  confine: " + c.own + "\n- /src/billing\nconfine: " + c.all
		got, err := Load(write(t, "config.yaml", text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		shop := got.Repos[0].Confine
		if c.want == nil {
			c.want = &got.Confine
		}
		if shop == nil {
			shop = &got.Confine
		}
		if diff := cmp.Diff(c.want, shop); diff != "" || got.Repos[1].Confine != nil {
			t.Errorf("%s: the other repository has %v, and this one:\n%s", text, got.Repos[1].Confine, diff)
		}
	}
}

func TestAMistakeInConfineIsNamedAndShowsNoPassword(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	for text, want := range map[string]string{
		"confine: maybe":                                      "neither on nor off",
		"confine: {reads: /srv}":                              "use one of hosts, network, ports, read, repos, write",
		"confine: {read: ~/}":                                 "holds all of your home",
		"confine: {write: /home}":                             "holds all of your home",
		"confine: {write: /}":                                 "holds all of your home",
		"confine: {read: /home/ada/src/..}":                   "holds all of your home",
		"confine: {ports: 80}":                                "above 1023",
		"confine: {ports: 0}":                                 "not a port",
		"confine: {ports: 65536}":                             "not a port",
		"confine: {ports: postgres}":                          "not a port",
		"confine: {network: none}":                            "own, host",
		"confine: {repos: lib}":                               "such as example/lib",
		"confine: {repos: 'https://a:hunter2@x.example/a/b'}": "such as example/lib",
		"confine: {hosts: 'https://a:hunter2@pkg.example'}":   "not an address",
		"confine: {hosts: 'pkg.example:http'}":                "is not a host",
		"confine: {hosts: pkg.example, network: host}":        "remove either hosts or network",

		"confine: {hosts: pkg.example}\nrepos: [{path: /src/shop, confine: {network: host}}]": "remove either hosts or network",
	} {
		path := write(t, "config.yaml", text)
		_, err := Load(path)
		if err == nil {
			t.Errorf("%s is accepted", text)
			continue
		}
		said := err.Error()
		if !strings.Contains(said, want) || !strings.Contains(said, filepath.Base(path)) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: want %q in: %s", text, want, said)
		}
	}
}
