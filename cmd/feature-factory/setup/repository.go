package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/util/shell"
	"feature-factory/profiles"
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
	p.inspectConfig(ctx, checkout)
	return checkout
}

// inspectConfig notes what is wrong with the checkout's .factory.json, or suggests one, for the installed feature skill.
func (p *plan) inspectConfig(ctx context.Context, checkout factory.Checkout) {
	settings, _ := config.Load(p.paths.Config) // [plan.configure] reports a file that is broken.
	cli := factory.FindCLI(profiles.FindSkills(checkout.Root, p.Getenv("HOME"), settings.Skills)...)
	if err := cmp.Or(checkout.ConfigError, cli.CheckConfig(checkout.Root, "")); err != nil {
		p.note("The feature skill will refuse every run until this is repaired: %v", err)
		return
	}
	if checkout.Resolver != "" {
		return
	}
	placeholders := []string{unknownVerify}
	if cli.NeedsIdentityInConfig() {
		placeholders = append(placeholders, unknownLogin)
	}
	if checkout.Origin.Repo == "" {
		placeholders = append(placeholders, unknownOrigin)
	}
	suggestion := factoryJSON(cli, address(ctx, checkout.Origin), address(ctx, checkout.Upstream))
	p.note("To ask for GitHub issues by number, commit this as %s, with %s filled in:\n\n  %s",
		filepath.Join(checkout.Root, ".factory.json"), strings.Join(placeholders, " and "), suggestion)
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

// These stand in the suggested .factory.json for what the user must fill in.
const (
	unknownOrigin = "owner/name"
	unknownVerify = "YOUR TEST COMMAND"
	unknownLogin  = "YOUR TOKEN'S LOGIN"
)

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

// factoryJSON returns a .factory.json that cli accepts, for a GitHub repository and what it is a fork
// of, each given by its [address]. It always has publish, which the earlier versions require.
func factoryJSON(cli factory.CLI, origin, upstream string) string {
	origin = cmp.Or(origin, "github.com/"+unknownOrigin)
	repos := fmt.Sprintf("repo=%s; upstream=%s; ", shell.Quote(origin), shell.Quote(upstream))
	entries := map[string]string{"resolve": repos + resolve, "verify": unknownVerify, "publish": publish}
	if cli.NeedsIdentityInConfig() {
		entries["publishing_identity"] = unknownLogin
	}
	data, _ := json.MarshalIndent(entries, "  ", "  ") // A map of strings always marshals.
	return string(data)
}
