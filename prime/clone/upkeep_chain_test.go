package clone

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const chainLength = 5

// A change of a chain gives each file that it touches a new text, or "" if it deletes the file.
type edits map[string]string

func (e edits) script() string {
	var script strings.Builder
	for file, text := range e {
		if text == "" {
			fmt.Fprintf(&script, "rm %s\n", file)
		} else {
			fmt.Fprintf(&script, "echo %s > %s\n", text, file)
		}
	}
	return script.String() + "git add -A; git commit -qm Edit\n"
}

// A chain is the branches link1 and up, each built on the one before, with a model of what each one's own work is.
type chain struct {
	*rig
	upkeep Upkeep
	own    [chainLength + 1]edits // The work of link 0 is the trunk's.
	taken  [chainLength + 1]string
	merged int // The links up to this one are merged.
}

func link(n int) string { return "link" + strconv.Itoa(n) }

// newChain builds a chain whose every link adds four files. It changes one of those below it, and deletes another.
func newChain(r *rig) *chain {
	c := &chain{rig: r, upkeep: Upkeep{Mirror: r.mirror(), Dir: r.root + "/upkeep.git", URL: r.URL}}
	c.own[0] = edits{}
	c.person(`git checkout -q main`)
	for n := 1; n <= chainLength; n++ {
		own := edits{}
		for _, file := range []string{"changed", "deleted", "kept", "spare"} {
			own[fmt.Sprintf("f%d-%s", n, file)] = link(n)
		}
		if n > 1 {
			own[fmt.Sprintf("f%d-changed", n-1)] = link(n)
			own[fmt.Sprintf("f%d-deleted", n-1)] = ""
		}
		c.own[n] = own
		c.taken[n] = c.person(`git rev-parse HEAD; git checkout -qb "$1"; `+own.script()+`git push -q origin "$1"`, link(n))
	}
	return c
}

func (c *chain) baseOf(n int) string {
	if n == c.merged+1 {
		return "main"
	}
	return link(n - 1)
}

func (c *chain) onBranch(branch, script string, args ...string) {
	c.Helper()
	c.person(`git fetch -q origin; git checkout -q --detach origin/`+branch+"\n"+script+
		"\ngit push -qf origin HEAD:refs/heads/"+branch, args...)
}

// revise changes a file that no other link touches, and deletes another or adds it again.
func (c *chain) revise(n int, text string) {
	c.Helper()
	spare := fmt.Sprintf("f%d-spare", n)
	change := edits{fmt.Sprintf("f%d-kept", n): text, spare: ""}
	if c.own[n][spare] == "" {
		change[spare] = text
	}
	c.onBranch(link(n), change.script())
	maps.Copy(c.own[n], change)
	if change[spare] == "" {
		delete(c.own[n], spare)
	}
}

// rewrite force-pushes a link as one commit.
func (c *chain) rewrite(n int) {
	c.Helper()
	c.keep(n)
	c.onBranch(link(n), `git reset -q --soft "$1"; git commit -qm Rewritten`, c.taken[n])
}

// keep moves a link onto its base, and checks that its pull request then shows its own work alone.
func (c *chain) keep(n int) {
	c.Helper()
	origin := c.root + "/origin.git"
	m := Move{Branch: link(n), Head: c.sh(origin, `git rev-parse "$1"`, link(n)), Base: c.baseOf(n), Taken: c.taken[n]}
	moved, err := c.upkeep.Move(c.Context(), m)
	must(c.T, err)
	equal(c.T, strings.Join(moved.Conflicts, " "), "")
	c.taken[n] = moved.Taken
	shown := c.sh(origin, `git merge-base --is-ancestor "$3" "$2"; git diff --name-only --no-renames "$1...$2"`,
		m.Base, m.Branch, m.Head)
	equal(c.T, shown, strings.Join(slices.Sorted(maps.Keys(c.own[n])), "\n"))
}

// land merges the lowest link, and deletes its branch.
func (c *chain) land(merge string) {
	c.Helper()
	n := c.merged + 1
	c.keep(n)
	c.onBranch("main", merge+`; git push -q origin ":$1"`, link(n))
	c.merged = n
}

const (
	bySquash = `git merge -q --squash "origin/$1"; git commit -qm "$1"`
	byMerge  = `git merge -q --no-ff -m "$1" "origin/$1"`
)

// checkTrunk checks that main has the work of every link, and nothing else.
func (c *chain) checkTrunk() {
	c.Helper()
	files := edits{}
	for _, own := range c.own {
		maps.Copy(files, own)
	}
	var want []string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if files[file] != "" {
			want = append(want, "main:"+file+":"+files[file])
		}
	}
	equal(c.T, c.sh(c.root+"/origin.git", `git grep . main -- ':!list.txt'`), strings.Join(want, "\n"))
}

func TestAChainSquashedFromTheBottomLeavesExactlyItsChanges(t *testing.T) {
	c := newChain(setup(t, ""))
	for c.merged < chainLength {
		if c.merged == 1 {
			c.revise(3, "revised")
		}
		for n := c.merged + 1; n <= chainLength; n++ {
			c.keep(n)
		}
		c.land(bySquash)
	}
	c.checkTrunk()
	equal(t, c.sh(c.root+"/origin.git", `git log --format=%s main | xargs`), "link5 link4 link3 link2 link1 Start")
}

func TestAChainLeavesExactlyItsChangesWhateverHappensOnTheWay(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			c := newChain(setup(t, ""))
			random := rand.New(rand.NewPCG(seed, 0))
			for step := 0; c.merged < chainLength; step++ {
				n := c.merged + 1 + random.IntN(chainLength-c.merged)
				text := "step" + strconv.Itoa(step)
				switch random.IntN(8) {
				case 0, 1:
					c.revise(n, text)
				case 2:
					c.rewrite(n)
				case 3, 4:
					c.keep(n)
				case 5:
					c.own[0][text] = text
					c.onBranch("main", edits{text: text}.script())
				default:
					c.land([]string{bySquash, bySquash, byMerge}[random.IntN(3)])
				}
			}
			c.checkTrunk()
		})
	}
}
