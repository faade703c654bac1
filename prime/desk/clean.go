package desk

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/storage"
	"feature-factory/prime/util/files"
)

// Disk is what ended runs hold on disk, or held until the command.
type Disk struct {
	// Deleted says that the items with no reason to stay are gone. Otherwise `clean all` would delete them.
	Deleted bool           `json:"deleted"`
	Free    uint64         `json:"free_bytes"`    // the size of the items with no reason to stay
	Staying uint64         `json:"staying_bytes"` // the size of the others
	Items   []storage.Item `json:"holdings"`      // the largest first
}

func (d Desk) clean(ctx context.Context, c call) (reply Reply, err error) {
	disk := Disk{Deleted: c.All || c.run.ID != ""}
	switch {
	case c.All:
		disk.Items, err = d.service.Cleaner.CleanAll(ctx, c.caller.Principal, d.visibility(c.caller))
	case c.run.ID != "":
		if err := d.checkUnambiguous(c); err != nil {
			return Reply{}, err
		}
		disk.Items, err = d.service.Cleaner.Clean(ctx, c.caller.Principal, c.run.ID)
		if err == nil {
			c.run, err = d.Get(c.run.ID)
		}
		reply = d.replyAbout(c.run)
	default:
		disk.Items, err = d.read.Storage.Items(ctx, d.visibility(c.caller))
	}
	if err != nil {
		return Reply{}, err
	}
	if d.Pool != nil {
		d.addOthersDisks(ctx, c, &disk)
	}
	for _, item := range disk.Items {
		if item.Stays == "" {
			disk.Free += item.Bytes
		} else {
			disk.Staying += item.Bytes
		}
	}
	disk.Items = largestFirst(disk.Items)
	reply.Disk = &disk
	return reply, nil
}

// addOthersDisks says whose disk each item is on, and has a clean that names no run done on every other machine too.
func (d Desk) addOthersDisks(ctx context.Context, c call, disk *Disk) {
	for i := range disk.Items {
		disk.Items[i].Machine = d.Pool.Name()
	}
	if c.run.ID != "" {
		return
	}
	sees := d.visibility(c.caller)
	isHidden := func(item storage.Item) bool {
		r, err := d.Get(item.Run)
		return err == nil && !sees(r)
	}
	for _, other := range d.askOthers(ctx, c) {
		if other.err != nil {
			unknown := storage.Item{Kind: storage.Leftover, Machine: other.machine, Stays: storage.StaysFailed, Problem: other.err.Error()}
			disk.Items = append(disk.Items, unknown)
			continue
		}
		disk.Items = append(disk.Items, slices.DeleteFunc(other.reply.Disk.Items, isHidden)...)
	}
}

// SandboxesOf returns the sandboxes that the caller may see, those of live runs too. With
// measure they have their sizes, and the largest comes first.
func (d Desk) SandboxesOf(ctx context.Context, c Caller, measure bool) ([]storage.Item, error) {
	all, err := d.read.Storage.Sandboxes(d.visibility(c))
	if err != nil || !measure {
		return all, err
	}
	for i := range all {
		all[i].Bytes = files.Size(ctx, all[i].Path)
	}
	return largestFirst(all), ctx.Err()
}

// largestFirst sorts items by size. It never returns nil, so that no items are [] in JSON and not null.
func largestFirst(all []storage.Item) []storage.Item {
	slices.SortStableFunc(all, func(a, b storage.Item) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return append([]storage.Item{}, all...)
}
