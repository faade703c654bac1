//go:build realprime

package realprime

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func needFactoryCLI(t *testing.T) {
	t.Helper()
	if os.Getenv("FACTORY_CLI") == "" {
		t.Skip("FACTORY_CLI does not name the feature skill's factory.js")
	}
}

func TestRealFactoryAgreesWithThePreflight(t *testing.T) {
	needFactoryCLI(t)
	t.Parallel()
	ignoring := func(rules string) string { return "printf '" + rules + "' >.gitignore; git commit -qam Ignore" }
	const moveToPushURL = `git config remote.origin.pushurl "$(git remote get-url origin)"; git config --unset remote.origin.url`
	for name, prepare := range map[string]string{
		"ready":                 ":",
		"no slashes":            ignoring(`.factory\n.factory-sandboxes\n`),
		"anchored":              ignoring(`/.factory/\n/.factory-sandboxes/\n`),
		"one pattern":           ignoring(`.factory*/\n`),
		"contents":              ignoring(`.factory/*\n.factory-sandboxes/*\n`),
		"all contents":          ignoring(`.factory/**\n.factory-sandboxes/**\n`),
		"CRLF and BOM":          ignoring(`\357\273\277.factory/\r\n/.factory-sandboxes/\r\n`),
		"trailing spaces":       ignoring(`.factory/  \n/.factory-sandboxes/ \n`),
		"leading space":         ignoring(` .factory/\n/.factory-sandboxes/\n`),
		"no control rule":       ignoring(`/.factory-sandboxes/\n`),
		"no sandbox rule":       ignoring(`.factory/\n`),
		"uncommitted rules":     ignoring(`x\n`) + "; git show HEAD~:.gitignore >.gitignore",
		"untracked rules":       "git rm -q --cached .gitignore; git commit -qm Untrack",
		"rules in info/exclude": "mkdir -p .git/info; cp .gitignore .git/info/exclude; " + ignoring(`x\n`),
		"no origin":             "git remote remove origin",
		"only a push URL":       moveToPushURL,
		"the branch exists":     "git branch feature/shop-1",
		"a branch below it":     "git branch feature/shop-1/old",
		"a branch above it":     "git branch feature",
		"no base":               "git branch -m main trunk",
		"detached":              "git checkout -q --detach",
		"an empty sandbox":      "mkdir -p .factory-sandboxes/shop-1",
		"linked sandboxes":      "mkdir ../elsewhere; ln -s ../elsewhere .factory-sandboxes",
	} {
		t.Run(name, func(t *testing.T) {
			r := idleRealRig(t)
			r.inRepo(prepare)
			c, unreadable := factory.Inspect(t.Context(), r.Repo)
			ours := cmp.Or(unreadable, c.CheckLocalBase("main"), c.Check(), c.CheckID("shop-1", profiles.Autonomous, nil, nil))
			// These are a run's first steps, and the fetch that is its last.
			out, theirs := r.shell(`factory init shop-1 --branch feature/shop-1 --pr-base main --mode autonomous
				factory effective-push bootstrap "$PWD" "$PWD/.factory-sandboxes/shop-1"
				git fetch -q .factory-sandboxes/shop-1 refs/heads/feature/shop-1:refs/heads/feature/shop-1`)
			if (ours == nil) != (theirs == nil) {
				t.Errorf("the preflight says: %v\nthe feature skill's CLI says: %v\n%s", ours, theirs, out)
			}
		})
	}
}

func TestRealFactoryBuildsWithTheUsersLargeFilesAndSettings(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	r.inRepo(`git lfs install --local; git lfs track '*.bin'; echo large >logo.bin; git add .; git commit -qm Logo; git push -q
		git config user.name "Ann of the shop"`)
	r.serveReal()
	r.begin("")
	v := r.view()
	sandbox := factory.SandboxPath(r.Checkout(v.ID), v.FactoryID)
	r.python(fmt.Sprintf("import subprocess; print(subprocess.getoutput(%q))",
		"cd "+sandbox+`; echo "$(cat logo.bin) by $(git config user.name)"`))
	if read := fmt.Sprint(r.call.messages); !strings.Contains(read, "large by Ann of the shop") {
		t.Errorf("the model read: %s", read)
	}
}
