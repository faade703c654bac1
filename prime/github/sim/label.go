package sim

import "slices"

// AddLabel creates a label in the repository, unless it has it in some letter case.
func (r *Repo) AddLabel(name string) {
	defer r.lock()()
	r.addLabel(name)
}

// addLabel returns the label as the repository spells it.
func (r *Repo) addLabel(name string) string {
	if n := slices.IndexFunc(r.labels, isName(name)); n >= 0 {
		return r.labels[n]
	}
	r.labels = append(r.labels, name)
	return name
}

// Label gives the issue a label, which it creates if the repository lacks it. A label that is on already makes no event.
func (i *Issue) Label(by, name string) {
	defer i.lock()()
	name = i.repo.addLabel(name)
	if !hasName(i.labels, name) {
		i.labels = append(i.labels, name)
		i.recordLabel("labeled", by, name)
	}
}

// Unlabel takes a label off, if it is on.
func (i *Issue) Unlabel(by, name string) {
	defer i.lock()()
	if hasName(i.labels, name) {
		i.labels = slices.DeleteFunc(i.labels, isName(name))
		i.recordLabel("unlabeled", by, i.repo.addLabel(name))
	}
}

// Label gives the pull request a label, so that the list of that label's issues has it too.
func (p *Pull) Label(by, name string) { p.issue.Label(by, name) }

func wireLabel(name string) object { return object{"name": name, "color": "ededed"} }

func getLabel(c call) reply {
	n := slices.IndexFunc(c.repo.labels, isName(c.PathValue("name")))
	if n < 0 {
		return notFound()
	}
	return ok(wireLabel(c.repo.labels[n]))
}
