package wording

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"feature-factory/prime/desk"
	"feature-factory/prime/supervisor"
)

// Holding makes a holding safe to show.
func Holding(h supervisor.Holding) supervisor.Holding {
	h.Path, h.Unsaved, h.Problem = verbatim(h.Path), inline(h.Unsaved, 400), inline(h.Problem, 400)
	return h
}

// cleaned words what is on disk, or what a clean has done. views has the run that was named, if one was.
func (d Door) cleaned(disk desk.Disk, views []View) string {
	free, staying := humanize.Bytes(disk.Free), humanize.Bytes(disk.Staying)
	goes, stays := section{title: "Deleted:"}, section{title: "Stays:"}
	goes.items = holdings(slices.DeleteFunc(slices.Clone(disk.Holdings), func(h supervisor.Holding) bool { return h.Stays != "" }))
	stays.items = holdings(slices.DeleteFunc(slices.Clone(disk.Holdings), func(h supervisor.Holding) bool { return h.Stays == "" }))
	title := heading(fmt.Sprintf("%s freed, and %s stays", free, staying))
	switch {
	case len(views) > 0:
		if title = fmt.Sprintf("%s cleaned: %s freed", views[0].ID, free); !views[0].Resumable {
			title += "; it cannot be resumed, and its result stays"
		}
	case len(disk.Holdings) == 0:
		return heading("ended runs hold nothing on disk")
	case !disk.Deleted:
		title = heading(fmt.Sprintf("ended runs hold %s, of which `%s` would free %s. Nothing was deleted.",
			humanize.Bytes(disk.Free+disk.Staying), d.command("clean all"), free))
		goes.title = "Would go:"
	}
	p := slices.Insert(slices.DeleteFunc(page{goes, stays}, func(s section) bool { return len(s.items) == 0 }), 0, section{title: title})
	if len(views) == 0 && slices.ContainsFunc(disk.Holdings, func(h supervisor.Holding) bool { return h.Stays != "" && h.Stays != supervisor.StaysForeign }) {
		p = append(p, section{title: "To delete what one run holds, whatever would be lost: " + d.command("clean RUN")})
	}
	return p.within(d.room(), func() string { return "All that is left, in a shell: " + Shell.command("clean") })
}

// holdings words a line for each sandbox and clone, and then one for all others that are alike.
func holdings(all []supervisor.Holding) (items []string) {
	type likeness struct {
		kind supervisor.HoldingKind
		why  string
	}
	var groups []likeness
	count, bytes := map[likeness]int{}, map[likeness]uint64{}
	for _, h := range all {
		switch h = Holding(h); {
		case h.Kind.IsWork() && h.Run == "":
			items = append(items, fmt.Sprintf("- %s, %s%s", humanize.Bytes(h.Bytes), h.Path, stay(h)))
		case h.Kind.IsWork():
			noun := map[supervisor.HoldingKind]string{supervisor.Sandbox: "sandbox", supervisor.SetAside: "set-aside sandbox", supervisor.Clone: "clone"}[h.Kind]
			items = append(items, fmt.Sprintf("- %s, the %s of %s (%s)%s", humanize.Bytes(h.Bytes), noun, h.Run, h.State, stay(h)))
		default:
			like := likeness{h.Kind, stay(h)}
			if count[like]++; count[like] == 1 {
				groups = append(groups, like)
			}
			bytes[like] += h.Bytes
		}
	}
	for _, like := range groups {
		items = append(items, fmt.Sprintf("- %s, %s%s", humanize.Bytes(bytes[like]), plural(count[like], string(like.kind)), like.why))
	}
	return items
}

// stay words why a holding stays, or what was lost with it, to follow its name.
func stay(h supervisor.Holding) string {
	switch h.Stays {
	case supervisor.StaysLive:
		return ": its run is under way again"
	case supervisor.StaysForeign:
		return ": it is not known to be ours, or another session holds it"
	case supervisor.StaysResumable:
		return ": the run can be resumed"
	case supervisor.StaysRetried:
		return ": its retry may still read it"
	case supervisor.StaysUnsaved:
		return ": " + h.Unsaved
	case supervisor.StaysRecent:
		return fmt.Sprintf(": under %.0f days old", supervisor.Retention.Hours()/24)
	case supervisor.StaysFailed:
		return ": it could not be deleted: " + h.Problem
	}
	return unlessEmpty(". Work is lost, since %s", h.Unsaved)
}
