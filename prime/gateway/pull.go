package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const toOpen = "to open a pull request"

// A newPull is the body of the REST call that opens a pull request. It has no "issue", which would turn an issue into one.
type newPull struct {
	Title               string `json:"title"`
	Body                string `json:"body"`
	Head                string `json:"head"`
	HeadRepo            string `json:"head_repo,omitempty"`
	Base                string `json:"base"`
	Draft               bool   `json:"draft"`
	MaintainerCanModify *bool  `json:"maintainer_can_modify,omitempty"`
}

// A pull is a pull request as the REST API gives it.
type pull struct {
	Number int    `json:"number"`
	NodeID string `json:"node_id"`
	Link   string `json:"html_url"`
	State  string `json:"state"`
	// MergedAt is "" unless it is merged. A list has no "merged".
	MergedAt string `json:"merged_at"`

	whole json.RawMessage
}

func (p *pull) UnmarshalJSON(data []byte) error {
	type fields pull
	p.whole = slices.Clone(data)
	return json.Unmarshal(data, (*fields)(p))
}

// An attempt is stored before a pull request is opened, so that it can be found though the answer is lost.
type attempt struct {
	Repo  string `json:"repo"`
	Head  string `json:"head"`  // It is owner:branch.
	After int    `json:"after"` // The pull requests from Head up to this number were there before.
}

func (g *Gateway) servePull(w http.ResponseWriter, r *http.Request, name string) error {
	var asked newPull
	if err := readJSON(r, &asked); err != nil {
		return err
	}
	opened, err := g.openPull(r.Context(), strings.ToLower(name), asked)
	if err == nil {
		writeJSON(w, http.StatusCreated, opened.whole)
	}
	return err
}

// openPull opens the run's pull request in the repository owner/name. If that is open already, it returns it.
func (g *Gateway) openPull(ctx context.Context, name string, asked newPull) (pull, error) {
	g.opening.Lock()
	defer g.opening.Unlock()
	permit := g.permit()
	owner, _, _ := strings.Cut(g.remotes.pushName, "/")
	if err := g.checkPull(ctx, permit, name, asked); err != nil {
		return pull{}, err
	}
	next := attempt{Repo: name, Head: owner + ":" + permit.Branch}
	if last := g.state.get().Attempt; last.Repo != "" {
		newest, err := g.newestPull(ctx, last)
		switch {
		case err != nil:
			return pull{}, err
		case newest.Number <= last.After: // That attempt opened nothing.
		case newest.State == "open" && last.Repo == next.Repo && last.Head == next.Head:
			return newest, nil
		default:
			return pull{}, &denial{what: "to open a second pull request", why: "It has opened " + newest.Link + "."}
		}
	}
	earlier, err := g.newestPull(ctx, next)
	if err != nil {
		return pull{}, err
	}
	next.After = earlier.Number
	if err := g.state.update(func(r *record) { r.Attempt = next }); err != nil {
		return pull{}, err
	}

	checked := newPull{Title: asked.Title, Body: asked.Body, Head: permit.Branch, Draft: asked.Draft}
	if name != g.remotes.pushName {
		checked.Head = next.Head
		checked.HeadRepo = g.remotes.pushName // GitHub needs this where one organisation owns both.
		checked.MaintainerCanModify = asked.MaintainerCanModify
	}
	return g.createPull(ctx, name, permit.Below, checked)
}

// createPull opens a pull request into the base that is right just now.
func (g *Gateway) createPull(ctx context.Context, name, below string, checked newPull) (opened pull, err error) {
	if checked.Base, err = g.baseFor(ctx, name, below); err != nil {
		return pull{}, err
	}
	err = g.github.call(ctx, "/repos/"+name+"/pulls", checked, &opened)
	refused, _ := errors.AsType[*rejection](err)
	if refused == nil || refused.status != http.StatusUnprocessableEntity || checked.Base == g.Grant.Base {
		return opened, err
	}
	// The branch below may have been merged and deleted since it was looked at.
	if base, _ := g.baseFor(ctx, name, below); base == g.Grant.Base {
		return g.createPull(ctx, name, "", checked)
	}
	return pull{}, err
}

// baseFor returns the branch below if origin has it and its pull request is unmerged, and otherwise the run's base.
func (g *Gateway) baseFor(ctx context.Context, name, below string) (string, error) {
	isFork := name != g.remotes.pushName || name != g.remotes.nameOf(g.remotes.fetch.address)
	if below == "" || isFork {
		return g.Grant.Base, nil
	}
	if tip, err := g.tipOf(ctx, below); err != nil || tip == "" {
		return g.Grant.Base, err
	}
	owner, _, _ := strings.Cut(name, "/")
	lower, err := g.newestPull(ctx, attempt{Repo: name, Head: owner + ":" + below})
	if err != nil || lower.Number == 0 || lower.MergedAt != "" {
		return g.Grant.Base, err
	}
	return below, nil
}

// checkPull returns a denial unless a pull request is from the run's branch, as it was approved, into its base.
func (g *Gateway) checkPull(ctx context.Context, p Permit, name string, asked newPull) error {
	owner, branch, qualified := strings.Cut(asked.Head, ":")
	if !qualified {
		branch = asked.Head
	}
	elsewhere := qualified && !strings.HasPrefix(g.remotes.pushName, strings.ToLower(owner)+"/")
	switch {
	case g.Grant.ReadOnly:
		return &denial{what: toOpen, why: onlyFetches}
	case !slices.Contains(g.remotes.checkoutNames, name) || !repoName.Matches(name):
		return &denial{what: toOpen + " in " + cmp.Or(name, "another repository"), why: "Use " + g.remotes.defaultName + "."}
	case p.Branch == "":
		return &denial{what: toOpen + " from " + asked.Head, why: "Its own branch is not known yet."}
	case branch != p.Branch || elsewhere:
		return &denial{what: toOpen + " from " + asked.Head, why: "The head must be its own branch, " + p.Branch + "."}
	case asked.Base != g.Grant.Base:
		return &denial{what: toOpen + " into " + asked.Base, why: "The base must be " + g.Grant.Base + "."}
	case p.Gated && p.Commit == "":
		return p.checkGate(toOpen, "")
	case g.state.get().Branch != p.Branch: // The run names its branch, so only a push shows that it is its own.
		return &denial{what: toOpen + " before its branch was pushed", why: "Push " + p.Branch + " first."}
	case !p.Gated:
		return nil
	}
	tip, err := g.tipOf(ctx, p.Branch)
	if err != nil {
		return err
	}
	return p.checkGate(toOpen, tip)
}

// newestPull returns the last pull request from an attempt's head, open or not. It is zero if there is none.
func (g *Gateway) newestPull(ctx context.Context, a attempt) (pull, error) {
	query := url.Values{"head": {a.Head}, "state": {"all"}, "sort": {"created"}, "direction": {"desc"}, "per_page": {"1"}}
	var pulls []pull
	if err := g.github.call(ctx, "/repos/"+a.Repo+"/pulls?"+query.Encode(), nil, &pulls); err != nil || len(pulls) == 0 {
		return pull{}, err
	}
	return pulls[0], nil
}
