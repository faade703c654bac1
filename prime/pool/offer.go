package pool

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// offer offers each run that waits only to be claimed, and returns the offers by the runs' ids.
func (s *syncer) offer(ctx context.Context) (offers map[string]store.Offer, failure error) {
	limits, live := s.Queue.Limits(), s.Runs.Live()
	if limits.Frozen || !slices.ContainsFunc(live, isReady) { // A journal that is behind may have runs that were cancelled since.
		return nil, nil
	}
	o := offerer{syncer: s, settings: s.Settings.Current(), repos: map[string]servedRepo{}, lacks: map[string]string{}}
	o.peers = s.takers(ctx)

	// The queue's order only trades the places of one asker's runs, so each run is offered in the place that it takes.
	ordered := queue.Order(live)
	places := slices.SortedFunc(slices.Values(ordered), queue.Compare)
	offers = map[string]store.Offer{}
	for i, r := range ordered {
		if !isReady(r) || limits.Paused != "" && !r.Site.Offered {
			continue
		}
		offer, err := o.offer(ctx, r)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		offer.Rank = queue.Rank(places[i])
		offer.Since = places[i].Queueing.Since.UnixNano()
		offers[r.ID] = offer
	}
	return offers, failure
}

// isReady reports whether one of this machine's runs waits for nothing but a claim.
func isReady(r *run.Run) bool {
	p := r.Prerequisites
	return !r.Site.Away && r.NeedsClaim() && !p.AwaitsOthers() && !p.Ticket.Pending() && p.Ticket.Failure == ""
}

// An offerer makes the offers of one pass, and works out only once what they have in common.
type offerer struct {
	*syncer
	settings *settings.Snapshot
	peers    []peer
	repos    map[string]servedRepo // by path
	lacks    map[string]string     // by an offer's needs and risks
}

type servedRepo struct {
	settings.Repo
	key string // "" if other machines are to know nothing of it, since it is not served
}

func (o offerer) offer(ctx context.Context, r *run.Run) (store.Offer, error) {
	if !r.Site.Offered && o.hasFilesHere(r) {
		return store.Offer{Pinned: true}, nil
	}
	offer, err := o.describe(ctx, r)
	if err != nil {
		return offer, err
	}
	lack := o.lack(offer)
	if r.Site.Offered && r.Prerequisites.PreflightFailure == lack {
		return offer, nil
	}

	e := o.Runs.Entry(r.ID)
	if e == nil {
		return offer, nil
	}
	var in run.Input = run.PreflightChecked{PreflightFailure: run.PreflightFailure{Reason: lack, Setup: lack != ""}}
	if !r.Site.Offered {
		in = run.Inputs{run.Offer{}, in}
	}
	_, err = o.Table.Apply(e, in)
	return offer, err
}

// hasFilesHere reports whether a run can work only on this machine: it has begun here, or is to read the sandbox of one that has.
func (o offerer) hasFilesHere(r *run.Run) bool {
	if r.HasBegun() || r.FactoryRoot() != "" {
		return true
	}
	earlier, err := o.Runs.Get(r.Build().RetryOf)
	return err == nil && !earlier.Site.Away && earlier.Sandbox() != ""
}

// describe returns what a machine must have, and must not have found at fault, to take a run.
func (o offerer) describe(ctx context.Context, r *run.Run) (offer store.Offer, err error) {
	repo, known := o.repos[r.Repo]
	if !known {
		repo.Repo = o.settings.RepoAt(r.Repo)
		if o.settings.Serves(r.Repo) {
			repo.key = keyOf(ctx, r.Origin)
		}
		o.repos[r.Repo] = repo
	}
	for tag := range strings.FieldsFuncSeq(repo.Needs+","+r.Profile.Needs, func(c rune) bool { return c == ',' }) {
		offer.Needs = append(offer.Needs, needsTag+tag)
	}
	travels, err := o.publisher.canTravel(r)
	if repo.key == "" || !travels {
		offer.Needs = append(offer.Needs, needsMachine+o.seat.ID)
		return offer, err
	}
	offer.Needs = append(offer.Needs, needsRepo+repo.key)
	if !o.settings.ConfineOf(repo.Repo).Off {
		offer.Needs = append(offer.Needs, needsConfined+repo.key)
	}
	whole, model, base := risksOf(repo.key, r)
	offer.Risks = []string{anyRun, whole, model, base}
	return offer, nil
}

// takers returns the machines that may claim, with this one's report as it is now.
func (s *syncer) takers(ctx context.Context) []peer {
	peers := slices.DeleteFunc(slices.Clone(s.roster.all()), func(p peer) bool { return p.Forgotten })
	if i := slices.IndexFunc(peers, withID(s.seat.ID)); i >= 0 {
		peers[i].report = s.survey.report(ctx)
	}
	return peers
}

func (o offerer) lack(offer store.Offer) string {
	kind := strings.Join(slices.Concat(offer.Needs, offer.Risks), "\n")
	lack, known := o.lacks[kind]
	if !known {
		lack = whyNobodyTakes(offer, o.peers, o.cfg, time.Since(o.db.opened))
		o.lacks[kind] = lack
	}
	return lack
}
