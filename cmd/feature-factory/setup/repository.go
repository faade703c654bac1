package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/util/shell"
)

// inspect returns the working directory's checkout, which is zero if there is none, and
// notes what it lacks.
func (p *plan) inspect(ctx context.Context) factory.Checkout {
	if _, err := factory.Root(p.Dir); err != nil {
		p.note("No repository was added, as %s is not in one. "+
			"Run `%s setup` in each that you want features built in.", p.Dir, program)
		return factory.Checkout{}
	}
	checkout, err := factory.Inspect(ctx, p.Dir)
	if err != nil {
		p.note("No repository was added: %v", err)
		return factory.Checkout{}
	}
	if len(checkout.MissingIgnores) > 0 {
		p.note("Add these lines to %s and commit it:\n\n  %s",
			filepath.Join(checkout.Root, ".gitignore"), strings.Join(checkout.MissingIgnores, "\n  "))
	}
	if checkout.ConfigError != nil {
		p.note("The feature skill will refuse every run until this is repaired: %v", checkout.ConfigError)
	} else if checkout.Resolver == "" {
		placeholders := "YOUR TEST COMMAND"
		if checkout.Origin.Repo == "" {
			placeholders += " and " + unknownOrigin
		}
		suggestion := factoryJSON(address(ctx, checkout.Origin), address(ctx, checkout.Upstream))
		p.note("To ask for GitHub issues by number, commit this as %s, with %s filled in:\n\n  %s",
			filepath.Join(checkout.Root, ".factory.json"), placeholders, suggestion)
	}
	return checkout
}

// tokenSettings names what the env file needs for the token of a repository at origin.
func tokenSettings(ctx context.Context, origin factory.Remote) string {
	where := origin.Where(ctx)
	if _, err := hosts.For(where, nil, ""); err == nil {
		return "GH_TOKEN"
	}
	if where.Alias {
		return "GH_HOST, that host's token (GH_ENTERPRISE_TOKEN for an Enterprise Server, else GH_TOKEN)"
	}
	return "GH_HOST=" + where.Site + ", GH_ENTERPRISE_TOKEN (or, if that host is not GitHub, GH_HOST=github.com and GH_TOKEN)"
}

const unknownOrigin = "owner/name"

// address returns a hosted repository as host/owner/name, and any other as "".
func address(ctx context.Context, r factory.Remote) string {
	if r.Repo == "" {
		return ""
	}
	return r.Site(ctx) + "/" + r.Repo
}

// resolve is the shell command by which the feature skill turns a request into an issue.
// [factoryJSON] puts the assignments of repo and upstream before it. It sees whole requests,
// which anyone on the mesh may write, so only a number reaches gh. Anything else is left
// to the feature skill as an idea. A number by itself is an issue of origin.
//
// A run's token is for origin's host, and gh would send it to others too, so an issue of an
// upstream elsewhere is read with gh's own login. The host is always named, or GH_HOST would decide.
const resolve = `host=${repo%%/*}; n=$(printf %s "$FACTORY_INPUT" | tr A-Z a-z); ` +
	`case $n in http://*|https://*) n=${n#*://}; n=${n#www.};; esac; ` +
	`for r in "$repo" "${upstream:-$repo}"; do ` +
	`case $n in "$r/issues/"*) repo=$r; n=${n#"$r/issues/"}; n=${n%%[/?#]*};; esac; done; ` +
	`n=${n#'#'}; case $n in ''|0*|*[!0-9]*) exit 0;; esac; ` +
	`[ "${repo%%/*}" = "$host" ] || unset GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN; ` +
	`NO_COLOR=1 CLICOLOR_FORCE=0 gh issue view "$n" --repo "$repo" --json number,title,body,url ` +
	`--jq '{run_id: (.number | tostring), title, body, url}'`

// publish is the shell command by which the feature skill opens a pull request: a draft, unless pr_draft is false.
// It takes the run's own value if the skill passes that on. If not, it reads the file with node, which the skill needs anyway.
const publish = `case ${PR_DRAFT:-$(node -p 'String(require("./.factory.json").pr_draft)')} in ` +
	`false) draft=;; *) draft=--draft;; esac; ` +
	`gh pr create $draft --base "$PR_BASE" --head "$FEATURE_BRANCH" --title "$PR_TITLE" --body-file "$PR_BODY_FILE"`

// factoryJSON returns a .factory.json for a GitHub repository and what it is a fork
// of, each given by its [address]. From version 0.8 on, the feature skill rejects a
// publishing identity here, and the earliest of those versions require publish.
func factoryJSON(origin, upstream string) string {
	origin = cmp.Or(origin, "github.com/"+unknownOrigin)
	repos := fmt.Sprintf("repo=%s; upstream=%s; ", shell.Quote(origin), shell.Quote(upstream))
	data, _ := json.MarshalIndent(map[string]string{ // A map of strings always marshals.
		"resolve": repos + resolve,
		"verify":  "YOUR TEST COMMAND",
		"publish": publish,
	}, "  ", "  ")
	return string(data)
}
