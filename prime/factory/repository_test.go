package factory

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWorktreesAreOneRepository(t *testing.T) {
	t.Parallel()
	shop := checkout(t, `git worktree add -qb a ../a; git worktree add -qb b nested/b; git clone -q . ../clone
		git -C ../shop.git worktree add -qb c ../c; git -C ../shop.git worktree add -qb d ../d`).Root
	at := func(path string) string { return filepath.Join(shop, path) }
	for repository, roots := range map[string][]string{
		shop:              {at("../a"), shop, at("nested/b")},
		at("../clone"):    {at("../clone")},
		at("../shop.git"): {at("../c"), at("../d")},
		at("../gone"):     {at("../gone")},
	} {
		for _, root := range roots {
			all := Worktrees(root)
			if Repository(root) != repository || all[0] != root || !slices.Equal(slices.Sorted(slices.Values(all)), roots) {
				t.Errorf("%s is of %s, with %q", root, Repository(root), all)
			}
		}
	}
}

func TestAnIssueBelongsToARemoteOnItsHost(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs ssh")
	}
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("ssh is not installed")
	}
	config := filepath.Join(t.TempDir(), "config")
	write(t, config, "Host work hub.example\n HostName github.com\nHost lab\n HostName gitlab.example\n")
	t.Setenv("GIT_SSH_COMMAND", "ssh -F "+config)
	ref, _ := ParseReference("https://github.com/acme/shop/issues/42")
	for address, want := range map[string]bool{
		"https://user:secret@GitHub.com/Acme/Shop.git/": true,
		"git@github.com:acme/shop.git":                  true,
		"ssh://git@ssh.github.com:443/acme/shop":        true,
		"work:acme/shop":                                true,
		"git@hub.example:acme/shop":                     true,
		"git@github.com-unknown:acme/shop":              true,

		"git@github.com:acme/blog.git":         false,
		"https://gitlab.example/acme/shop":     false,
		"https://github.com.example/acme/shop": false,
		"https://work/acme/shop":               false,
		"git@gitlab.example:acme/shop":         false,
		"lab:acme/shop":                        false,
		"/srv/a:acme/shop":                     false,
		"file:///acme/shop":                    false,
	} {
		remote := ParseRemote("/", address)
		if strings.Contains(remote.URL, "secret") || remote.SSH && remote.URL != address {
			t.Errorf("%s is recorded as %s", address, remote.URL)
		}
		if remote.Has(t.Context(), ref) != want || want && remote.Site(t.Context()) != "github.com" {
			t.Errorf("%s, on %s: want %v", address, remote.Site(t.Context()), want)
		}
	}
}

func TestWhatGitGivesAHookGoes(t *testing.T) {
	t.Parallel()
	own := []string{"GIT_ASKPASS=ask", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_SSH_COMMAND=ssh -i key"}
	c := checkout(t, `mkdir .git/hooks; printf '#!/bin/sh\nenv > %s/hook.env\n' "$PWD" > .git/hooks/pre-commit
		chmod +x .git/hooks/*
		git worktree add -qb topic ../other; cd ../other
		env -i PATH="$PATH" '`+strings.Join(own, "' '")+`' \
			git -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m Hook
		cd ../shop`)
	given, err := os.ReadFile(filepath.Join(c.Root, "hook.env"))
	must(t, err)
	local, err := git(t.Context(), c.Root, "rev-parse", "--local-env-vars")
	must(t, err)
	env := strings.Split(string(given), "\n")
	for name := range strings.FieldsSeq(strings.Replace(local, "GIT_CONFIG_COUNT", "", 1)) {
		env = append(env, name+"=x")
	}
	left := slices.DeleteFunc(WithoutGitContext(env), func(entry string) bool { return !strings.HasPrefix(entry, "GIT") })
	slices.Sort(left)
	if !slices.Equal(left, own) {
		t.Errorf("left: %q", left)
	}

	own = append(own, "GIT_AUTHOR_NAME=Bot", "GIT_EDITOR=vi", "GIT_EXEC_PATH=/opt/git", "GIT_CONFIG_PARAMETERS='a.b=c'")
	if left := WithoutGitContext(own); !slices.Equal(left, own) {
		t.Errorf("outside a hook, only these are left: %q", left)
	}
}

func TestInspectIsNotTurnedByAHook(t *testing.T) {
	root := checkout(t, "git checkout -qb topic").Root
	t.Setenv("GIT_DIR", root+".git")
	t.Setenv("GIT_INDEX_FILE", root+"/none")
	c, err := Inspect(t.Context(), root)
	must(t, err)
	if c.Current != "topic" || c.Check() != nil {
		t.Errorf("%+v", c)
	}
}
