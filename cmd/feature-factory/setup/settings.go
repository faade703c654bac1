package setup

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/factory"
)

const configHeader = `# Settings of feature-factory. All are optional; docs/reference/settings.md lists them.
# An edit applies as soon as it is saved. These are some of the defaults:
#
# max_runs: 2
# max_daily_cost: 300  # US dollars for all runs in 24 hours
# max_daily_tokens: 500M  # the same for models that have no price
# profiles:
#   default: {timeout: 6h, max_cost: 100}  # US dollars for each run; none lifts the cap

`

// envText is the first content of the env file.
// The assignments are commented out, because an empty one would hide the variable of a shell that has it.
const envText = `# Variables for every run, read at each launch. Keep this file private.
# A value that holds a $ goes in single quotes.

# A token for github.com or NAME.ghe.com that may push branches and open pull requests.
# GH_TOKEN=

# For a GitHub Enterprise Server, its host name and its token. Do not put that token in GH_TOKEN.
# GH_HOST=
# GH_ENTERPRISE_TOKEN=

# The login of the token's account. The feature skill will not publish as any other.
# FACTORY_PUBLISHING_IDENTITY=
`

// configure plans to list the checkout, if it has a root, in the program's own
// configuration. It returns every checkout of the user's that will then be there.
func (p *plan) configure(checkout factory.Checkout) ([]string, error) {
	c, err := config.Load(p.paths.Config)
	if err != nil {
		return nil, err
	}
	p.isMember = c.Pool.IsMember()
	var repos []string
	root := checkout.Root
	for _, repo := range c.Repos {
		if repo.URL == "" {
			repos = append(repos, repo.Path)
		} else if sameRemote(factory.ParseRemote("", repo.URL), checkout.Origin) {
			p.note("%s was not added, as its origin is served as %s, from the service's own clone.", checkout.Root, repo.Name)
			root = ""
		}
	}
	d, err := readDocument(p.paths.Config)
	if err != nil {
		return nil, err
	}
	isRoot := func(path string) bool { return realPath(path) == realPath(root) }
	if root == "" || slices.ContainsFunc(repos, isRoot) { // There is nothing to add.
		if d.exists {
			return repos, nil
		}
		return repos, p.provide(d.path, []byte(configHeader), "the settings")
	}

	if !d.exists {
		d.preamble = configHeader
	}
	name := freeName(c.Repos, root)
	if name == filepath.Base(root) {
		d.push("repos", root)
	} else {
		d.push("repos", map[string]string{"path": root, "name": name})
	}
	data, err := d.bytes()
	p.add(fmt.Sprintf("%s: serve %s as %s", p.record.describe(d.file), root, name),
		func(context.Context) error { return p.record.write(d.file, data) })
	return append(repos, root), err
}

// sameRemote reports whether two addresses are of one repository, be it by ssh or by https.
func sameRemote(a, b factory.Remote) bool {
	return a.URL == b.URL || a.Repo != "" && a.Repo == b.Repo && a.Host == b.Host
}

// freeName returns a name for root that is one word and that no repository has.
func freeName(repos []config.Repo, root string) string {
	base := strings.Join(strings.Fields(strings.ReplaceAll(filepath.Base(root), ",", " ")), "-")
	taken := func(name string) bool {
		return slices.ContainsFunc(repos, func(r config.Repo) bool { return strings.EqualFold(r.Name, name) })
	}
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
