package wording

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/merging"
)

// maxFiles is how many files of one conflict a line names.
const maxFiles = 10

// A MergePlan is a plan whose text is safe to show.
type MergePlan struct {
	desk.MergePlan
	door Door
}

// MergePlan makes a plan safe to show.
func (d Door) MergePlan(p desk.MergePlan) MergePlan {
	p.Repo = inline(p.Repo, 150)
	p.Base = inline(p.Base, 200)
	p.Unknown = inline(p.Unknown, 400)
	p.Order = slices.Clone(p.Order)
	for i, step := range p.Order {
		p.Order[i].PlannedPull = safePlanned(step.PlannedPull)
	}
	p.LeftOut = slices.Clone(p.LeftOut)
	for i, out := range p.LeftOut {
		p.LeftOut[i].PlannedPull = safePlanned(out.PlannedPull)
		p.LeftOut[i].Files = inlineAll(out.Files, 200)
	}
	p.Conflicts = slices.Clone(p.Conflicts)
	for i, c := range p.Conflicts {
		p.Conflicts[i].Between = [2]desk.PullName{safeName(c.Between[0]), safeName(c.Between[1])}
		p.Conflicts[i].Files = inlineAll(c.Files, 200)
	}
	return MergePlan{p, d}
}

func safeName(name desk.PullName) desk.PullName {
	name.URL = inline(name.URL, 300)
	return name
}

func safePlanned(p desk.PlannedPull) desk.PlannedPull {
	p.PullName = safeName(p.PullName)
	p.Title = inline(p.Title, 200)
	if p.On != nil {
		p.On = new(safeName(*p.On))
	}
	return p
}

// mergeSections words the orders, and then the conflicts.
func (d Door) mergeSections(plans []desk.MergePlan) page {
	if len(plans) == 0 {
		return nil
	}
	var order, conflicts section
	var merges, open, pairs int
	known := true
	for _, unsafe := range plans {
		p := d.MergePlan(unsafe)
		merges += len(p.Order)
		open += len(p.Order) + len(p.LeftOut)
		pairs += len(p.Conflicts)
		known = known && p.KnowsAll()
		order.items = append(order.items, p.orderLines()...)
		for _, line := range p.ConflictLines() {
			conflicts.items = append(conflicts.items, fmt.Sprintf("- %s: %s", p.Repo, line))
		}
	}
	order.title = fmt.Sprintf("Order in which to merge: %d of %s", merges, plural(open, "open pull request"))
	switch {
	case pairs > 0 && known:
		conflicts.title = "Conflicts with each other: " + plural(pairs, "pair")
	case pairs > 0:
		conflicts.title = "Conflicts with each other: " + plural(pairs, "pair") + ", and others are not known"
	case !known:
		conflicts.title = "Conflicts with each other: not known"
	case open > 1:
		conflicts.title = "Conflicts with each other: none"
	default:
		return page{order}
	}
	return page{order, conflicts}
}

func (p MergePlan) orderLines() []string {
	subject := func(pull desk.PlannedPull) string {
		return fmt.Sprintf(`%s "%s" (%s)`, pull.URL, inline(pull.Title, 50), pull.Run)
	}
	all := []string{fmt.Sprintf("Into %s of %s, %s:", p.Base, p.Repo, p.Basis())}
	for i, step := range p.Order {
		all = append(all, fmt.Sprintf("%d. %s %s", i+1, subject(step.PlannedPull), p.Step(step)))
	}
	for _, out := range p.LeftOut {
		all = append(all, fmt.Sprintf("- Not yet: %s %s", subject(out.PlannedPull), p.WhyLeftOut(out)))
	}
	return all
}

// Basis words what the plan rests on.
func (p MergePlan) Basis() string {
	if p.Unknown != "" {
		return fmt.Sprintf("not tried, so conflicts are not known (%s)", strings.TrimSuffix(p.Unknown, "."))
	}
	basis := fmt.Sprintf("as git tried it on %.7s", p.Tip)
	if p.Hidden > 0 {
		basis += fmt.Sprintf(" with %d more that you may not see", p.Hidden)
	}
	return basis
}

// KnowsAll reports whether the plan has every conflict.
func (p MergePlan) KnowsAll() bool {
	return p.Unknown == "" && !slices.ContainsFunc(p.LeftOut, func(out desk.LeftOut) bool { return out.Why == merging.Unread })
}

// Step words whether a pull request in the order is ready, and what waits for it.
func (p MergePlan) Step(step desk.MergeStep) string {
	words := "is ready"
	switch {
	case len(step.Lacks) > 0:
		words = lacking(step.Lacks, step.On, p.Base)
	case !step.Ready:
		words = "is green"
	}
	return words + unlessEmpty("; it holds up %s", few(step.AwaitedBy))
}

// lacking words what keeps a pull request from being ready.
func lacking(lacks []merging.Lack, on *desk.PullName, base string) string {
	stacked := "was stacked"
	if on != nil {
		stacked = "stands on " + number(*on)
	}
	var parts []string
	for _, lack := range lacks {
		words := map[merging.Lack]string{
			merging.Stacked:   stacked + ": merge it only once it has been retargeted to " + base + " and is green there",
			merging.Pending:   "is not green yet: wait for its checks",
			merging.Stuck:     "has checks that need a person",
			merging.Unchecked: "has not been tested by any check",
			merging.Review:    "is not approved",
			merging.Draft:     "is a draft: mark it ready for review first",
		}[lack]
		parts = append(parts, words)
	}
	return strings.Join(parts, "; it ")
}

// WhyLeftOut words why a pull request is not in the order, and what becomes of a conflict that it will have.
func (p MergePlan) WhyLeftOut(out desk.LeftOut) string {
	var parts []string
	if why := whyBarred(out); why != "" {
		parts = append(parts, why)
	}
	if out.Draft {
		parts = append(parts, "is a draft")
	}
	if len(out.AwaitedBy) > 0 {
		parts = append(parts, "holds up "+few(out.AwaitedBy))
	}
	if len(out.Files) == 0 {
		return strings.Join(parts, "; it ")
	}
	words := strings.Join(append(parts, "will conflict after those merges, in "+files(out.Files)), "; it ")
	switch {
	case out.Followed:
		return words + ". Its run then repairs it"
	case out.Repair != "":
		return words + ". To repair it then: " + p.door.command(out.Repair)
	default:
		return words + ". See: " + p.door.command("status "+out.Run)
	}
}

func whyBarred(out desk.LeftOut) string {
	if out.Why == desk.BelowIsOut {
		return "stands on " + number(*out.On) + ", which is not in the order"
	}
	return map[merging.Bar]string{
		merging.Unread:     "could not be read",
		merging.Troubled:   "has trouble with its stack",
		merging.Conflicted: "is in conflict with its base",
		merging.Failing:    "is red",
		merging.Changing:   "is being worked on",
	}[out.Why]
}

// ConflictLines words the conflicts. Those that one pull request has in the same files share a line.
func (p MergePlan) ConflictLines() (all []string) {
	type group struct{ first, files string }
	var groups []group
	others := map[group][]string{}
	for _, c := range p.Conflicts {
		g := group{number(c.Between[0]), files(c.Files)}
		if others[g] == nil {
			groups = append(groups, g)
		}
		if other := number(c.Between[1]); !slices.Contains(others[g], other) {
			others[g] = append(others[g], other)
		}
	}
	for _, g := range groups {
		all = append(all, fmt.Sprintf("%s with %s in %s", g.first, strings.Join(others[g], ", "), g.files))
	}
	return all
}

// number names a pull request. A bare number would be taken for a ticket's, with which the titles beside it begin.
func number(name desk.PullName) string {
	if name.URL == "" {
		return "one that you may not see"
	}
	return "PR #" + path.Base(name.URL)
}

func files(names []string) string {
	if len(names) > maxFiles {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxFiles], ", "), len(names)-maxFiles)
	}
	return strings.Join(names, ", ")
}

// safeBroken is [Door.View] for what is wrong with a pull request.
func safeBroken(b desk.Broken) *desk.Broken {
	b.Failed = inlineAll(b.Failed, 100)
	b.Files = inlineAll(b.Files, 200)
	b.Trouble = inline(b.Trouble, 900)
	return &b
}

// breakage words what is wrong with a run's pull request, which it leaves to the caller to name.
func (v View) breakage() string {
	var parts []string
	b := v.Broken
	if b.Conflict {
		parts = append(parts, "is in conflict with its base"+unlessEmpty(" in %s", few(b.Files)))
	}
	if b.Red {
		parts = append(parts, "is red"+unlessEmpty(": %s", few(b.Failed)))
	}
	if b.Trouble != "" {
		parts = append(parts, "has trouble with its stack: "+strings.TrimSuffix(b.Trouble, "."))
	}
	return strings.Join(parts, ", and ")
}

// Repair words what is wrong with a run's pull request now, and how to repair it. It returns "" if nothing is.
func (v View) Repair() string {
	if v.Broken == nil {
		return ""
	}
	words := "As of now, its pull request " + v.breakage() + "."
	if v.Broken.Below != "" {
		words += " It is red as that of " + v.Broken.Below + " below it is, and takes that one's repair in by itself."
	}
	if v.Broken.Repair != "" {
		words += " To repair it: " + v.door.command(v.Broken.Repair)
	}
	return words
}
