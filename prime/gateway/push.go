package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/redact"
	"feature-factory/prime/util/lazy"
)

const (
	// pushCapabilities has delete-refs so that a deletion gets here, and is refused with a reason.
	pushCapabilities = "report-status delete-refs ofs-delta no-thin"
	// maxUpload is GitHub's own limit on a push, and on a large file in its usual plans.
	maxUpload = 2 << 30

	// commandLine leaves out the characters that would make a ref's name into a refspec or a pattern.
	commandLine lazy.Regexp = `^([0-9a-f]{40}) ([0-9a-f]{40}) (refs/[^\x00-\x20:*^~?\[\\]{1,1000})(\x00|$)`
)

// destination returns the remote to which a push, or its large files, may go.
func (g *Gateway) destination(address string) (remote, error) {
	switch {
	case g.Grant.ReadOnly:
		return remote{}, &denial{what: "to push", why: onlyFetches}
	case g.remotes.isOrigin(address):
		return g.remotes.push, nil
	case g.trusted(): // Its address only starts as origin's does.
		return g.remotes.allow(address, g.remotes.apart(address, g.Env)), nil
	}
	return remote{}, &denial{what: "to push to " + redact.URLs(address), why: "It may push only to origin."}
}

// servePush takes a push, makes each update that is allowed on the real remote, and only then answers.
func (g *Gateway) servePush(w http.ResponseWriter, req gitRequest) error {
	to, err := g.destination(req.address)
	if err != nil {
		return err
	}
	if req.route != receivePack {
		refs, err := to.BranchesAndTags(req.Context(), to.address)
		if err == nil {
			advertise(w, receivePack, refs, pushCapabilities)
		}
		return err
	}
	body, err := bodyOf(req)
	if err != nil {
		return err
	}
	body = io.LimitReader(body, maxUpload)
	updates, err := readUpdates(body)
	if err != nil {
		return err
	}
	results := g.push(req.Context(), to, updates, body)
	_, _ = io.Copy(io.Discard, body) // Git reads no answer until it has sent its whole pack.

	w.Header().Set("Content-Type", "application/x-"+receivePack+"-result")
	if len(updates) == 0 { // Git sends an empty request ahead of a large one.
		return nil
	}
	writePacket(w, "unpack ok")
	for i, u := range updates {
		if results[i] == nil {
			writePacket(w, "ok "+u.Ref)
			continue
		}
		_, text := g.explain(results[i])
		writePacket(w, "ng "+u.Ref+" "+strings.Join(strings.Fields(text), " "))
	}
	fmt.Fprint(w, flushPacket)
	return nil
}

// readUpdates reads the commands of a push, and leaves its pack.
func readUpdates(body io.Reader) ([]clone.Update, error) {
	lines, err := readPackets(body)
	var updates []clone.Update
	for _, line := range lines {
		if strings.HasPrefix(line, "shallow ") { // The remote has the history that a shallow clone lacks.
			continue
		}
		command := commandLine.Groups(line)
		if command == nil {
			return nil, errMalformed
		}
		from, to := strings.TrimPrefix(command[1], noObject), strings.TrimPrefix(command[2], noObject)
		updates = append(updates, clone.Update{Ref: command[3], Old: from, New: to})
	}
	return updates, err
}

// push returns what became of each update. It stores the pack only if one that is allowed needs it.
func (g *Gateway) push(ctx context.Context, to remote, updates []clone.Update, pack io.Reader) []error {
	results := make([]error, len(updates))
	var allowed []clone.Update
	for i, u := range updates {
		if to == g.remotes.push {
			results[i] = g.checkPush(ctx, g.permit(), u)
		}
		if results[i] == nil {
			allowed = append(allowed, u)
		}
	}
	var unreceived error
	if slices.ContainsFunc(allowed, func(u clone.Update) bool { return u.New != "" }) {
		unreceived = to.Receive(ctx, pack)
	}
	for i, u := range updates {
		if results[i] == nil {
			results[i] = unreceived
		}
		if results[i] == nil {
			results[i] = to.Push(ctx, to.address, u, g.trusted())
		}
		if errors.Is(results[i], clone.ErrRewrite) {
			const why = "Fetch the branch, merge it, and push without force."
			results[i] = &denial{what: "to force a push to " + strings.TrimPrefix(u.Ref, heads), why: why}
		}
	}
	return results
}
