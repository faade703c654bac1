package config_test

import (
	"reflect"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
)

const inPool = "pool: {url: postgres://factory@db.internal/factory}\n"

func TestPoolIsRead(t *testing.T) {
	t.Parallel()
	const url = "postgres://factory@db.internal/factory"
	for text, want := range map[string]config.Pool{
		"":      {},
		"pool:": {},
		inPool + "on_event: say\nname: shop\nmax_daily_cost: 5": {URL: url},
		"pool: {url: " + url + ", front: yes, machine: Mac-mini, tags: [macOS, arm64]}": {
			URL: url, Front: true, Machine: "Mac-mini", Tags: []string{"arm64", "macos"},
		},
	} {
		if got := loadValid(t, text).Pool; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestNeedsAreSortedAndInherited(t *testing.T) {
	t.Parallel()
	c := loadValid(t, `
profiles: {default: {needs: Linux}, ios: {needs: [xcode, macos]}}
repos: [{path: a, needs: [gpu, Big]}, b]
`+inPool)
	got := []string{c.Profiles["quick"].Needs, c.Profiles["ios"].Needs, c.Repos[0].Needs, c.Repos[1].Needs}
	if want := []string{"linux", "macos,xcode", "big,gpu", ""}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAboutAPoolAreExplainedOnceAndShowNoPassword(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"profiles: {ios: {needs: macos}}":                      "this file has no pool",
		"repos: [{path: a, needs: [macos]}]":                   "this file has no pool",
		inPool + "repos: [{path: a, needs: 'a, b'}]":           "write [a, b]",
		inPool + "repos: [{path: a, needs: none}]":             "does not name a tag",
		"pool: {front: true}\nrepos: [{path: a, needs: b}]":    "needs a url",
		"pool: postgres://me:hunter2@db/factory":               "write its keys under it",
		"pool: {url: 'postgres://me:hunter2@db/factory'}":      "~/.pgpass",
		"pool: {url: 'postgres://db/f?password=hunter2'}":      "~/.pgpass",
		"pool: {url: host=db password=hunter2}":                "expected a URL",
		"pool: {url: postgres://db, postgres://me:hunter2@db}": "unknown key",
		"pool: {url: postgres://db, machine: my mac}":          "not one word",
		"pool: {url: postgres://db, machine: --all}":           "only between them",
		"pool: {url: postgres://db, tags: macos.}":             "only between them",
		"pool: {url: postgres://db, tags: [macos, MacOS]}":     "listed twice",
	} {
		_, err := loadText(t, text)
		if err == nil {
			t.Errorf("%s was accepted", text)
			continue
		}
		got := err.Error()
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
			t.Errorf("%s: %s", text, got)
		}
	}
}
