package clone

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"feature-factory/prime/refusal"
)

// An Update moves one ref of a remote. Old is "" for a ref that is created, and New is "" for one that is deleted.
type Update struct{ Ref, Old, New string }

// Receive stores the pack of a push, which must not be thin. Nothing refers to its objects until they are pushed.
func (r *Relay) Receive(ctx context.Context, pack io.Reader) error {
	return r.writing(ctx, func() error {
		// Git ignores a pack until it has an index.
		file, err := os.CreateTemp(filepath.Join(r.Dir, "objects", "pack"), "pack-*.pack")
		if err != nil {
			return diskFailure(err)
		}
		_, err = io.Copy(file, pack)
		err = errors.Join(err, file.Close())
		if err == nil {
			err = r.stored().do(ctx, "index-pack", file.Name())
		}
		if err != nil {
			_ = os.Remove(file.Name()) // One that stays is in nobody's way.
		}
		return err
	})
}

// ErrRewrite is returned for an update that is not a fast-forward, unless that was allowed.
var ErrRewrite = errors.New("it is not a fast-forward")

// Push makes an update whose objects have been received, if the remote's ref is still at Old. It first uploads
// the large files that the new commits point to, as far as the relay has been given their content.
func (r *Relay) Push(ctx context.Context, address string, u Update, mayRewrite bool) error {
	if u.New != "" {
		added, err := r.complete(ctx, address, u.New)
		if err != nil {
			return err
		}
		if !mayRewrite && u.Old != "" {
			if err := r.checkDescent(ctx, address, u); err != nil {
				return err
			}
		}
		if err := r.uploadAmong(ctx, address, added); err != nil {
			return err
		}
	}
	return r.writing(ctx, func() error {
		err := r.remote(address).do(ctx, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
			"--force-with-lease="+u.Ref+":"+u.Old, "--", address, u.New+":"+u.Ref)
		if err == nil && u.New != "" {
			_ = r.stored().setRef(ctx, relayedRefs+u.New, u.New) // It only saves work at the next push.
		}
		return err
	})
}

// checkDescent is needed because a lease alone would let any commit replace Old.
func (r *Relay) checkDescent(ctx context.Context, address string, u Update) error {
	if err := r.Obtain(ctx, address, u.Old); err != nil {
		return err
	}
	descends, err := r.stored().contains(ctx, u.New, u.Old)
	if err == nil && !descends {
		return ErrRewrite
	}
	return err
}

// complete makes sure that the relay has all of an object's history, and returns the ids of what is new in it, one a line.
func (r *Relay) complete(ctx context.Context, address, object string) (string, error) {
	listNew := func() (string, error) {
		return r.stored().runUnbounded(ctx, "rev-list", "--objects", "--no-object-names", object,
			"--not", "--glob="+relayedRefs+"*", "--alternate-refs", "--")
	}
	added, err := listNew()
	if !refusal.Is(err) {
		return added, err
	}
	// A pack leaves out whatever the remote's refs reach, and the relay may never have fetched that.
	refs, err := r.BranchesAndTags(ctx, address)
	if err != nil {
		return "", err
	}
	var tips []string
	for _, ref := range refs.All {
		tips = append(tips, ref.Object)
	}
	if err := r.Obtain(ctx, address, tips...); err != nil {
		return "", err
	}
	return listNew()
}

// blobsAmong returns the blobs among some ids, which are one a line.
func (r *Relay) blobsAmong(ctx context.Context, objects string) ([]entry, error) {
	stored := r.stored()
	stored.input = objects
	listed, err := stored.runUnbounded(ctx, "cat-file", "--batch-check")
	var blobs []entry
	for line := range strings.Lines(listed) {
		// A line reads "OBJECT blob SIZE".
		if fields := strings.Fields(line); len(fields) == 3 && fields[1] == "blob" {
			size, _ := strconv.Atoi(fields[2])
			blobs = append(blobs, entry{object: fields[0], size: size})
		}
	}
	return blobs, err
}
