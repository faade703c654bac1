package setup

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/shell"
)

// inspect returns the root of the working directory's repository, or "", and
// notes what that repository lacks.
func (p *plan) inspect(ctx context.Context) string {
	if _, err := factory.Root(p.Dir); err != nil {
		p.note("No repository was added, as %s is not in one. Run setup in each that the factory should serve.", p.Dir)
		return ""
	}
	checkout, err := factory.Inspect(ctx, p.Dir)
	if err != nil {
		p.note("No repository was added: %v", err)
		return ""
	}
	if len(checkout.MissingIgnores) > 0 {
		p.note("Add these lines to %s and commit it:\n\n  %s",
			filepath.Join(checkout.Root, ".gitignore"), strings.Join(checkout.MissingIgnores, "\n  "))
	}
	if checkout.ConfigError != nil {
		p.note("The factory will refuse every run until this is repaired: %v", checkout.ConfigError)
	} else if !checkout.Resolver {
		placeholders := "YOUR TEST COMMAND"
		if checkout.Origin == "" {
			placeholders += " and " + unknownOrigin
		}
		p.note("To ask for GitHub issues by number, commit this as %s, with %s filled in:\n\n  %s",
			filepath.Join(checkout.Root, ".factory.json"), placeholders, factoryJSON(checkout.Origin))
	}
	return checkout.Root
}

const unknownOrigin = "owner/name"

// factoryJSON returns a .factory.json for a GitHub repository, given as owner/name.
//
// The resolver sees whole requests, which anyone on the mesh may write. Only a
// number reaches gh, and anything else is left to the factory as an idea.
// Versions from 0.8 on reject a publishing identity here, and the earliest of
// them require publish.
func factoryJSON(origin string) string {
	if origin == "" {
		origin = unknownOrigin
	}
	resolve := fmt.Sprintf(`repo=%s; n=$(printf %%s "$FACTORY_INPUT" | tr A-Z a-z); `+
		`case $n in "https://github.com/$repo/issues/"*) n=${n#*"$repo/issues/"}; n=${n%%%%[/?#]*};; *) n=${n#'#'};; esac; `+
		`case $n in ''|0*|*[!0-9]*) exit 0;; esac; `+
		`NO_COLOR=1 CLICOLOR_FORCE=0 gh issue view "$n" --repo "$repo" --json number,title,body,url `+
		`--jq '{run_id: (.number | tostring), title, body, url}'`, shell.Quote(strings.ToLower(origin)))
	data, _ := json.MarshalIndent(map[string]string{ // strings always marshal
		"resolve": resolve,
		"verify":  "YOUR TEST COMMAND",
		"publish": `gh pr create --draft --base "$PR_BASE" --head "$FEATURE_BRANCH" --title "$PR_TITLE" --body-file "$PR_BODY_FILE"`,
	}, "  ", "  ")
	return string(data)
}
