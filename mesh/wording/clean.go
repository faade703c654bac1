package wording

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"feature-factory/prime/desk"
	"feature-factory/prime/storage"
)

// DiskItem makes an item on disk safe to show.
func DiskItem(h storage.Item) storage.Item {
	h.Path = verbatim(h.Path)
	h.Machine = inline(h.Machine, maxName)
	h.Unsaved = inline(h.Unsaved, 400)
	h.Problem = inline(h.Problem, 400)
	return h
}

// cleaned words what is on disk, or what a clean has done. views has the run that was named, if one was.
func (d Door) cleaned(disk desk.Disk, views []View) string {
	if len(views) == 0 && len(disk.Items) == 0 {
		return heading("ended runs hold nothing on disk")
	}
	var going, staying []storage.Item
	for _, h := range disk.Items {
		if h.Stays == "" {
			going = append(going, h)
		} else {
			staying = append(staying, h)
		}
	}

	free := humanize.Bytes(disk.Free)
	title := heading(fmt.Sprintf("%s freed, and %s stays", free, humanize.Bytes(disk.Staying)))
	goingTitle := "Deleted:"
	switch {
	case len(views) > 0:
		title = fmt.Sprintf("%s cleaned: %s freed", views[0].ID, free)
		if !views[0].Resumable {
			title += "; it cannot be resumed, and its result stays"
		}
	case !disk.Deleted:
		title = heading(fmt.Sprintf("ended runs hold %s, of which `%s` would free %s. Nothing was deleted.",
			humanize.Bytes(disk.Free+disk.Staying), d.command("clean all"), free))
		goingTitle = "Would go:"
	}

	p := page{{title: title}}
	if len(going) > 0 {
		p = append(p, section{title: goingTitle, items: diskLines(going)})
	}
	if len(staying) > 0 {
		p = append(p, section{title: "Stays:", items: diskLines(staying)})
	}
	isOurs := func(h storage.Item) bool { return h.Stays != storage.StaysForeign }
	if len(views) == 0 && slices.ContainsFunc(staying, isOurs) {
		p = append(p, section{title: "To delete what one run holds, whatever would be lost: " + d.command("clean RUN")})
	}
	return p.within(d.room(), func() string { return "All that is left, in a shell: " + Shell.command("clean") })
}

var workNouns = map[storage.Kind]string{
	storage.Sandbox:  "sandbox",
	storage.SetAside: "set-aside sandbox",
	storage.Clone:    "clone",
}

// diskLines words a line for each sandbox and clone, and then one for each group of other items that are alike.
func diskLines(all []storage.Item) (items []string) {
	type group struct {
		kind storage.Kind
		rest string // its machine, and why it stays
	}
	var groups []group
	count := map[group]int{}
	bytes := map[group]uint64{}
	for _, h := range all {
		h = DiskItem(h)
		size := humanize.Bytes(h.Bytes)
		rest := unlessEmpty(" on %s", h.Machine) + whyItStays(h)
		switch {
		case h.Stays == storage.StaysFailed && h.Machine != "" && h.Path == "":
			items = append(items, fmt.Sprintf("- whatever is on %s: %s", h.Machine, h.Problem))
		case h.Kind.IsWork() && h.Run == "":
			items = append(items, fmt.Sprintf("- %s, %s%s", size, h.Path, rest))
		case h.Kind.IsWork():
			noun := workNouns[h.Kind]
			items = append(items, fmt.Sprintf("- %s, the %s of %s (%s)%s", size, noun, h.Run, h.State, rest))
		default:
			g := group{h.Kind, rest}
			if count[g] == 0 {
				groups = append(groups, g)
			}
			count[g]++
			bytes[g] += h.Bytes
		}
	}
	for _, g := range groups {
		items = append(items, fmt.Sprintf("- %s, %s%s", humanize.Bytes(bytes[g]), plural(count[g], string(g.kind)), g.rest))
	}
	return items
}

// whyItStays words why an item stays on disk, or what was lost with it. The words follow the item's name.
func whyItStays(h storage.Item) string {
	switch h.Stays {
	case storage.StaysLive:
		return ": its run is under way again"
	case storage.StaysForeign:
		return ": it is not known to be ours, or another session holds it"
	case storage.StaysResumable:
		return ": the run can be resumed"
	case storage.StaysRetried:
		return ": its retry may still read it"
	case storage.StaysUnsaved:
		return ": " + h.Unsaved
	case storage.StaysRecent:
		return fmt.Sprintf(": under %.0f days old", storage.Retention.Hours()/24)
	case storage.StaysFailed:
		return ": it could not be deleted: " + h.Problem
	}
	return unlessEmpty(". Work is lost, since %s", h.Unsaved)
}
