package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

const (
	heads = "refs/heads/"
	// repoName matches owner/name. No part is only dots, since the name becomes part of an address.
	repoName lazy.Regexp = `^[\w-][\w.-]*/\.*[\w-][\w.-]*$`
)

// A remote is a repository that the operator's git reaches for the run.
type remote struct {
	*clone.Relay
	address string // It may hold a password.
}

// An alias is an address as the run's checkout has it, and the address to which it leads outside.
type alias struct{ written, address string }

// remotes knows which repositories the run may reach.
type remotes struct {
	grant Grant
	env   []string
	sites []string // These are the names by which addresses refer to origin's host.

	fetch, push remote
	aliases     []alias
	// These are owner/name, in lower case. A pull request goes from pushName into one of checkoutNames.
	defaultName, pushName string
	checkoutNames         []string

	mu      sync.Mutex
	allowed map[string]remote // It is keyed by [remotes.key].
}

func newRemotes(ctx context.Context, grant Grant, env []string, github *upstream) (*remotes, error) {
	// The checkout's remotes have most of their history in common, so they share a relay.
	relay := &clone.Relay{Dir: filepath.Join(grant.Dir, "origin.git"), Env: env, Objects: grant.Objects, Base: grant.Base}
	origin := factory.ParseRemote("", grant.FetchURL)
	rs := &remotes{
		grant: grant, env: env, sites: []string{github.host.Name(), strings.ToLower(origin.Host)}, allowed: map[string]remote{},
		fetch: remote{relay, grant.FetchURL}, push: remote{relay, cmp.Or(grant.PushURL, grant.FetchURL)},
	}
	if err := rs.expand(ctx); err != nil {
		return nil, err
	}
	rs.defaultName = rs.nameOf(rs.fetch.address)
	rs.pushName = rs.nameOf(rs.push.address)
	rs.checkoutNames = []string{rs.defaultName, rs.pushName}
	for _, a := range rs.aliases {
		rs.allow(a.written, remote{relay, a.address})
		if site := factory.ParseRemote("", a.address).Host; slices.Contains(rs.sites, strings.ToLower(site)) {
			rs.checkoutNames = append(rs.checkoutNames, rs.nameOf(a.address))
		}
	}
	if name := strings.ToLower(grant.DefaultRepo); slices.Contains(rs.checkoutNames, name) {
		rs.defaultName = name
	}
	for _, name := range grant.Repos {
		address := clone.Sibling(grant.FetchURL, name)
		if origin.SSH && github.absent == nil { // The key may be for origin alone.
			address = github.web + "/" + name + ".git"
		}
		rs.allow("https://"+github.host.Name()+"/"+name, rs.apart(address, env))
	}
	return rs, nil
}

// expand finds out where each of the checkout's addresses leads. Origin's own come first.
func (rs *remotes) expand(ctx context.Context) error {
	for _, written := range slices.Concat([]string{rs.fetch.address, rs.push.address}, rs.grant.Remotes) {
		a := alias{written: redact.URLs(written), address: written}
		isRelative := isFolder(written) && !filepath.IsAbs(folderOf(written))
		if isRelative || slices.ContainsFunc(rs.aliases, func(other alias) bool { return other.written == a.written }) {
			continue
		}
		if written != rs.fetch.address && written != rs.push.address {
			var err error
			if a.address, err = clone.ExpandURL(ctx, written, rs.env); err != nil {
				return err
			}
		}
		rs.aliases = append(rs.aliases, a)
	}
	return nil
}

// nameOf returns the owner/name of a remote. If insteadOf leads to a folder, the address that was written has the name.
func (rs *remotes) nameOf(address string) string {
	parsed := factory.ParseRemote("", address)
	for _, a := range rs.aliases {
		if parsed.Repo == "" && a.address == address {
			parsed.Repo = factory.ParseRemote("", a.written).Repo
		}
	}
	return parsed.Named().Repo
}

func isFolder(address string) bool { return factory.ParseRemote("", address).Host == "" }

func folderOf(address string) string { return strings.TrimPrefix(address, "file://") }

// key is the same for every way of writing a repository's address. On origin's host, it is owner/name.
func (rs *remotes) key(address string) string {
	parsed := factory.ParseRemote("", address)
	switch site := strings.ToLower(parsed.Host); {
	case site == "":
		return "file://" + strings.TrimSuffix(strings.TrimSuffix(filepath.Clean(folderOf(address)), ".git"), "/")
	case slices.Contains(rs.sites, site):
		return parsed.Repo
	default:
		return site + ":" + parsed.Repo
	}
}

// apart returns a remote that has a relay to itself.
func (rs *remotes) apart(address string, env []string) remote {
	dir := filepath.Join(rs.grant.Dir, fmt.Sprintf("%.10x.git", sha256.Sum256([]byte(address))))
	return remote{&clone.Relay{Dir: dir, Env: env}, address}
}

// allow has an address lead to a remote, unless it leads to one already. It returns the one to which it leads.
func (rs *remotes) allow(written string, r remote) remote {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	key := rs.key(written)
	if _, known := rs.allowed[key]; !known {
		rs.allowed[key] = r
	}
	return rs.allowed[key]
}

// find returns the remote to which an address leads, if that is known to be allowed.
func (rs *remotes) find(written string) (remote, bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r, ok := rs.allowed[rs.key(written)]
	return r, ok
}

// isOrigin reports whether an address is one of origin's. A push to any of them goes to origin's address for pushes.
func (rs *remotes) isOrigin(written string) bool {
	r, ok := rs.find(written)
	return ok && slices.Contains([]string{rs.key(rs.fetch.address), rs.key(rs.push.address)}, rs.key(r.address))
}

// mayRead reports whether the API may be asked about the repository owner/name.
func (rs *remotes) mayRead(name string) bool {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	return repoName.Matches(name) && slices.ContainsFunc(slices.Concat(rs.checkoutNames, rs.grant.Repos), same)
}

// allowSubmodules allows the submodules of the base as origin has it now, to a depth, and returns their addresses.
// A submodule that cannot be fetched hides only those inside it.
func (rs *remotes) allowSubmodules(ctx context.Context, depth int) ([]string, error) {
	refs, err := rs.fetch.BranchesAndTags(ctx, rs.fetch.address)
	base := refs.Object(heads + rs.grant.Base)
	if err != nil || base == "" {
		return nil, err
	}
	return rs.allowInside(ctx, rs.fetch, base, depth)
}

func (rs *remotes) allowInside(ctx context.Context, parent remote, commit string, depth int) ([]string, error) {
	submodules, err := parent.Submodules(ctx, parent.address, commit)
	if err != nil {
		return nil, err
	}
	env := rs.env
	if !isFolder(parent.address) {
		// Git then allows only the transports that are safe for an address which a repository has chosen.
		env = unattended.With(env, "GIT_PROTOCOL_FROM_USER=0")
	}
	var all []string
	for _, m := range submodules {
		address, err := clone.ExpandURL(ctx, m.URL, env)
		if err != nil {
			return nil, err
		}
		child := rs.allow(m.URL, rs.apart(address, env))
		all = append(all, m.URL)
		if depth > 1 {
			nested, _ := rs.allowInside(ctx, child, m.Commit, depth-1)
			all = append(all, nested...)
		}
	}
	return all, nil
}
