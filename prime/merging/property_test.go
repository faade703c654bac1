package merging_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
)

var seeds = flag.Int("seeds", 4, "how many random mornings to merge")

// randomChange returns a script that changes a few things, which others are likely to change too.
func randomChange(random *rand.Rand, name string) string {
	script := "echo " + name + " > own-" + name
	for range 1 + random.IntN(2) {
		file := []string{"a", "b", "c", "lib/x", "lib/y"}[random.IntN(5)]
		change := fmt.Sprintf("edit %s %d %s", file, 1+random.IntN(6), name)
		switch random.IntN(16) {
		case 0:
			change = "rm " + file
		case 1:
			change = fmt.Sprintf("mv %s %[1]s-%s", file, name)
		case 2:
			change = "mv lib pkg"
		case 3:
			change = "echo " + name + " > " + file + "-new"
		}
		script += fmt.Sprintf("; if [ -f %s ]; then %s; fi", file, change)
	}
	return script
}

// conflictsOf lays a run's own work over a commit, in a work tree, and returns the files that conflict.
// For a stacked run it picks the one commit, which is what being brought up to date comes to.
func (r *rig) conflictsOf(made *run.Run, onto string) []string {
	r.Helper()
	merge := "merge --no-commit --no-ff"
	if made.Stack.On != "" {
		merge = "cherry-pick --no-commit"
	}
	r.sh("git reset -q --hard; git checkout -q --detach " + onto)
	_, failed := r.try(fmt.Sprintf("git %s %s", merge, made.PullRef().Branch))
	files := strings.Fields(r.sh("git diff --name-only --diff-filter=U"))
	if failed != nil && len(files) == 0 {
		return []string{"."}
	}
	return files
}

func (r *rig) runOf(name desk.PullName) (made *run.Run, number int) {
	number, _ = strconv.Atoi(short(name.Run))
	return r.runs[number-1], number
}

func TestMergingInTheOrderMeetsNoConflictThatWasNotNamed(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 27))
			r := newRig(t)
			for i := range 8 {
				change := randomChange(random, fmt.Sprint("p", i))
				if i > 0 && random.IntN(3) == 0 {
					r.stack(r.runs[random.IntN(i)], change)
				} else {
					r.open(change)
				}
				if random.IntN(6) == 0 {
					r.push("main", "main", randomChange(random, fmt.Sprint("t", i)))
				}
			}
			r.serve()
			plan := r.digest(operator).Merges[0]
			if plan.Unknown != "" || len(plan.Order)+len(plan.LeftOut) != len(r.runs) {
				t.Fatalf("got %+v", plan)
			}
			t.Log(outline([]desk.MergePlan{plan}, nil))
			r.mergeInOrder(plan, []hubsim.Method{hubsim.Squash, hubsim.MergeCommit}[seed%2])
			r.checkTheRest(plan)
		})
	}
}

// mergeInOrder has GitHub merge each pull request that goes into the trunk, and lays the stacked ones over it with git.
func (r *rig) mergeInOrder(plan desk.MergePlan, method hubsim.Method) {
	r.Helper()
	for _, step := range plan.Order {
		made, number := r.runOf(step.PullName)
		if made.Stack.On == "" {
			_, err := r.site.Pull(number).Merge(method)
			must(r, err)
			r.sh("git fetch -q origin")
			continue
		}
		if files := r.conflictsOf(made, "origin/main"); len(files) > 0 {
			r.Fatalf("%s conflicts in %q", made.ID, files)
		}
		r.sh("git commit -qm Stacked; git push -q origin HEAD:main")
	}
}

// checkTheRest checks that each pull request which could be merged next conflicts in just the files that were named.
func (r *rig) checkTheRest(plan desk.MergePlan) {
	r.Helper()
	for _, out := range plan.LeftOut {
		made, _ := r.runOf(out.PullName)
		isBelow := func(step desk.MergeStep) bool { return step.Run == made.Stack.On }
		if made.Stack.On != "" && !slices.ContainsFunc(plan.Order, isBelow) {
			continue
		}
		if files := r.conflictsOf(made, "origin/main"); !slices.Equal(files, out.Files) {
			r.Errorf("%s conflicts in %q, and the digest had %q", made.ID, files, out.Files)
		}
	}
}
