package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

const (
	rewriteKey lazy.Regexp = `(?i)^url\..*\.(push)?insteadof$`
	globSign   lazy.Regexp = `[*?\[\\]`
)

// A setting is one of git's.
type setting struct{ key, value string }

// Client returns env as the run is to have it, and writes gh's settings in ghConfigDir. socket and address, which is
// HOST:PORT, are where the run reaches the handler. Call it after Open, and after anything else that changes git's or
// gh's variables or NO_PROXY.
//
// Of two insteadOf settings for the same text, git takes the first. So unless the run is trusted, its files of
// settings must have none of the operator's, and those in env are dropped. They still apply outside.
func (g *Gateway) Client(env []string, socket, address, ghConfigDir string) ([]string, error) {
	site := "http://" + address
	settings, err := g.connection(address)
	if err != nil {
		return nil, err
	}
	given := settingsOf(env)
	if g.trusted() {
		return withSettings(withoutProxy(env, address), slices.Concat(given, settings, g.pushRewrites(site))), nil
	}
	include, err := g.writeConfig(socket, ghConfigDir)
	if err != nil {
		return nil, err
	}
	given = slices.DeleteFunc(given, func(s setting) bool { return rewriteKey.Matches(s.key) || g.holdsToken(s, env) })
	env = g.seal(env)
	settings = slices.Concat(given, settingsOf(env), settings, g.rewrites(site))
	if g.Grant.Checkout != "" { // The setting would otherwise apply to every repository, even one that a test makes.
		settings = append(settings, include)
	}

	host := g.github.host.Name()
	env = unattended.With(env, "GH_CONFIG_DIR="+ghConfigDir, "GH_HOST="+host, "GH_REPO="+host+"/"+g.remotes.defaultName,
		"GH_TOKEN="+g.state.secret(), string(g.github.host.Usual())+"="+g.state.secret(), "GH_NO_UPDATE_NOTIFIER=1",
		"GH_TELEMETRY=0", "GITHUB_API_URL="+site)
	return withSettings(withoutProxy(slices.Compact(env), address), settings), nil
}

// seal returns env with no GitHub token, and no copy of the gateway's under another name.
func (g *Gateway) seal(env []string) []string {
	return clone.Sealed(append([]string{"GH_TOKEN=" + g.github.token()}, env...))
}

func (g *Gateway) holdsToken(s setting, env []string) bool {
	probe := "SETTING=" + s.key + " " + s.value
	return !slices.Contains(g.seal(append(slices.Clone(env), probe)), probe)
}

// connection returns the settings with which git and Git LFS talk to the gateway.
func (g *Gateway) connection(address string) ([]setting, error) {
	site := "http://" + address + "/"
	settings := []setting{
		{"http." + site + ".extraHeader", secretHeader + ": " + g.state.secret()},
		// The gateway is silent while it talks to the remote, and bounds that wait itself.
		{"http." + site + ".lowSpeedLimit", "0"},
		{"lfs." + site + ".activityTimeout", "0"},
		{"lfs." + site + ".locksVerify", "false"},
	}
	// The feature skill keeps origin's address in its sandbox, and parks a run if it no longer leads to the same place.
	known := g.state.get().Addresses
	for _, earlier := range known {
		if earlier != address {
			settings = append(settings, setting{"url.http://" + address + gitRoot + ".insteadOf", "http://" + earlier + gitRoot})
		}
	}
	if slices.Contains(known, address) {
		return settings, nil
	}
	return settings, g.state.update(func(r *record) { r.Addresses = append(r.Addresses, address) })
}

// rewrites leads the checkout's remotes to the gateway, and every address at which there may be a private submodule.
func (g *Gateway) rewrites(site string) []setting {
	starts := []string{"https://" + string(g.github.host) + "/", "git@", "ssh://"} // The run cannot use ssh itself.
	if g.github.web != "" {
		starts = append(starts, g.github.web+"/")
	}
	for _, a := range g.remotes.aliases {
		starts = append(starts, a.written)
	}
	// The start of a folder's path may be that of the run's own folders too, so these are named in full.
	ctx := context.Background()
	origin := folderOf(g.Grant.FetchURL)
	if filepath.IsAbs(origin) && clone.FolderHasSubmodules(ctx, origin, g.Grant.Base, g.Env) {
		submodules, _ := g.remotes.allowSubmodules(ctx, maxNesting) // Git reports it if the run comes to need them.
		starts = append(starts, slices.DeleteFunc(submodules, func(s string) bool { return !filepath.IsAbs(folderOf(s)) })...)
	}
	var settings []setting
	for _, start := range slices.Compact(slices.Sorted(slices.Values(starts))) {
		settings = append(settings, setting{"url." + site + pathOf(start) + ".insteadOf", start})
	}
	if checkout := g.Grant.Checkout; checkout != "" { // Its path may start as origin's does, and the longest match wins.
		settings = append(settings, setting{"url." + checkout + ".insteadOf", checkout})
	}
	return settings
}

// pushRewrites leads only the pushes to origin to the gateway.
func (g *Gateway) pushRewrites(site string) []setting {
	var settings []setting
	for _, a := range g.remotes.aliases {
		section := "url." + site + pathOf(a.written)
		switch a.address {
		case g.remotes.fetch.address:
			settings = append(settings, setting{section + ".pushInsteadOf", a.written})
		case g.remotes.push.address: // It is a pushurl, to which git applies only insteadOf.
			settings = append(settings, setting{section + ".insteadOf", a.written})
		}
	}
	return settings
}

// writeConfig writes gh's settings, and returns the setting that gives the checkout a remote for gh. In older
// releases, `gh pr create` insists on one that is on GitHub, in spite of GH_REPO. Nothing is ever fetched from it.
func (g *Gateway) writeConfig(socket, dir string) (setting, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return setting{}, err
	}
	config := fmt.Sprintf("version: 1\nhttp_unix_socket: %q\n", socket)
	if err := renameio.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600); err != nil {
		return setting{}, err
	}
	// No insteadOf setting is for this scheme. With this name, what gh takes for the remote's base is origin's.
	address := "git://" + g.github.host.Name() + "/" + g.remotes.defaultName
	remote := fmt.Sprintf("[remote \"remotes/origin\"]\n\turl = %q\n\tgh-resolved = base\n\tskipFetchAll = true\n", address)
	file := filepath.Join(dir, "remote.gitconfig")
	pattern := globSign.Compiled().ReplaceAllString(g.Grant.Checkout, `\$0`)
	return setting{"includeIf.gitdir:" + pattern + "/.path", file}, renameio.WriteFile(file, []byte(remote), 0o600)
}

// withoutProxy keeps the requests for the gateway from a proxy, to which its address would mean another machine.
func withoutProxy(env []string, address string) []string {
	host, _, _ := net.SplitHostPort(address)
	direct := cmp.Or(factory.Getenv(env, "no_proxy"), factory.Getenv(env, "NO_PROXY"))
	if direct != "*" && !slices.Contains(strings.Split(direct, ","), host) {
		direct = strings.TrimPrefix(direct+","+host, ",")
	}
	return unattended.With(env, "no_proxy="+direct, "NO_PROXY="+direct)
}

// settingsOf returns the settings that env gives to git.
func settingsOf(env []string) []setting {
	count, _ := strconv.Atoi(factory.Getenv(env, "GIT_CONFIG_COUNT"))
	var settings []setting
	for i := range min(count, len(env)) {
		n := strconv.Itoa(i)
		if key := factory.Getenv(env, "GIT_CONFIG_KEY_"+n); key != "" {
			settings = append(settings, setting{key, factory.Getenv(env, "GIT_CONFIG_VALUE_"+n)})
		}
	}
	return settings
}

// withSettings returns env with these settings for git, in place of those that it has.
func withSettings(env []string, settings []setting) []string {
	entries := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(settings))}
	for i, s := range settings {
		entries = append(entries, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return unattended.With(env, entries...)
}
