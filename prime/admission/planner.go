package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"feature-factory/prime/checkouts"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/work"
	"feature-factory/profiles"
)

// A Planner works out what a submission means, and whether it could be admitted. It changes no run.
type Planner struct {
	Dir          statedir.Dir
	Runs         *runs.Index
	Settings     *settings.Source
	Checkouts    *checkouts.Checkouts
	Pulls        pullrequests.Finder
	Issues       *issues.Finder
	Dependencies *dependencies.Checker
	Queue        *scheduler.Status
	Rules        run.Rules
	Clock        clock.Clock
}

func (pl *Planner) planSubmission(ctx context.Context, a runs.Asker, s Submission) (plan, error) {
	if len(s.Text) > run.MaxText {
		return plan{}, refusal.New("the request has %d bytes, over the limit of %d", len(s.Text), run.MaxText).
			Then("Commit the detail as a file, and name it.")
	}
	s.Text = redact.URLs(s.Text)
	s.Reference.Text = redact.URLs(s.Reference.Text)
	p, err := pl.planRepository(ctx, a, s)
	if err != nil {
		return p, err
	}

	o := s.Options
	want := profiles.Profile{Mode: o.Mode, MaxRetries: o.MaxRetries, Budget: o.Budget, Follow: o.Follow}
	p.profile.Profile, err = p.profile.Tighten(want)
	if err != nil {
		return p, refusal.New("%s", oneLine(err)).Then("An ask can only tighten its profile; choose another with --profile.")
	}
	p.profile.Want = want
	p.explicit = want
	if o.Profile != "" {
		p.explicit = p.profile.Profile
	}
	p.position = s.position(a.Principal)
	p.afresh = o.Again
	p.onlyNew = s.OnlyNew
	p.checkout = p.checkout.AsFetched(ctx, p.request.Base)

	if s.Reference.Text != "" {
		err = pl.planTicket(ctx, &p, s)
	} else {
		pl.planIdea(&p, s)
	}
	p.nameWork()
	return p, err
}

// planRepository decides the repository, the base and the profile.
func (pl *Planner) planRepository(ctx context.Context, a runs.Asker, s Submission) (p plan, err error) {
	if err := pl.Settings.Refresh(); err != nil {
		return p, refusal.Mendable(err)
	}
	root, err := pl.chooseCheckout(ctx, a, s)
	if err != nil {
		return p, err
	}
	current := pl.Settings.Current()
	p.repo = current.RepoAt(root)

	p.profile = run.Profile{Chosen: s.Options.Profile, Own: p.repo.Profile, Remote: !a.Local}
	if p.profile.Limit, err = current.Limit(p.profile); err != nil {
		return p, err
	}
	p.profile.Profile = p.profile.Limit

	base := cmp.Or(s.Options.Base, p.repo.Base)
	if p.checkout, err = pl.Checkouts.ForAsk(ctx, p.repo, base, a.Given); err != nil {
		return p, refusal.Mendable(err)
	}
	p.env = pl.gitEnvironment(p.repo, a)
	usesDefault := base == ""
	base, err = p.checkout.Base(ctx, p.env, base)
	switch {
	case err != nil && usesDefault: // The fault is the checkout's or origin's, and not the ask's.
		return p, refusal.Mendable(err)
	case err != nil:
		return p, err
	}
	p.work = work.Spec{Repository: work.Repository(ctx, p.checkout), Base: base}
	p.request = run.Request{
		Repo:       p.repo.Path,
		RepoName:   p.repo.Name,
		Repository: p.checkout.Repository,
		Base:       base,
		Origin:     current.OriginOf(ctx, p.checkout),
		Upstream:   p.checkout.Upstream,
		Askers:     []run.Principal{a.Principal},
		Host:       run.Host{CallerEnv: a.Env != nil},
		Identity:   p.repo.Identity(p.env, a.Env),
	}
	return p, nil
}

// gitEnvironment returns the environment in which git talks to origin. It ignores a broken env file, which a later check refuses.
func (pl *Planner) gitEnvironment(repo settings.Repo, a runs.Asker) []string {
	current := pl.Settings.Current()
	if env, err := current.Environment(repo, a.Env); err == nil {
		return env
	}
	return current.Environ
}

func (pl *Planner) planTicket(ctx context.Context, p *plan, s Submission) error {
	ref := s.Reference
	ticket := p.checkout.Locate(ctx, ref)
	if ticket.Foreign && s.Options.Repo == "" {
		return refusal.New("%s is an issue of %s, which is not served here", ref.Text, ticket.Source).
			Then("To build it in %s all the same, add --repo %s.", p.repo.Name, pl.repoOption(p.repo))
	}
	p.steer = s.Text
	if len(s.Attachments) > 0 {
		p.steer += "\nAttached files:\n" + redact.URLs(strings.Join(s.Attachments, "\n"))
	}
	// The reference is a slice of the whole message, which it would otherwise keep in memory.
	p.factoryID = strings.Clone(ref.ID)
	p.request.Title = strings.Clone(ref.Text)
	p.request.Text = strings.TrimSpace(ref.Text + " " + p.steer)
	p.request.Argument = ticket.Request
	p.work.Source = ticket.Source
	p.work.Request = ref.ID
	p.work.Extra = p.steer
	if s.Order != nil {
		pl.planOrder(p, *s.Order, s.Free)
		return nil
	}
	p.ticket = p.ticketWait(ctx, ref)
	return p.checkout.CheckReference(ref)
}

func (pl *Planner) planIdea(p *plan, s Submission) {
	salt := ""
	if p.afresh {
		salt = uuid.NewString()
	}
	p.idea = pl.newIdea(s, salt)
	p.factoryID = p.idea.ID
	p.request.Title = factory.Title(s.Text)
	p.request.Text = s.Text
	p.request.Argument = p.idea.Request
	p.work.Request = singleSpaced(s.Text)
	p.work.Extra = strings.Join(s.Attachments, "\n")
}

// newIdea returns an idea whose factory id no other idea has. An id ends in only five digits,
// so those of a few hundred ideas that begin alike can collide.
func (pl *Planner) newIdea(s Submission, salt string) factory.Idea {
	isOtherIdea := func(other run.Run) bool {
		other, err := pl.Runs.WithText(other)
		return err == nil && other.Text != s.Text
	}
	for {
		idea := factory.NewIdea(s.Text, s.Attachments, pl.Dir.Requests(), salt)
		others, _ := pl.Runs.ByFactoryID(idea.ID) // A later check reads them again, and reports any failure.
		if !slices.ContainsFunc(others, isOtherIdea) {
			return idea
		}
		salt += "'"
	}
}

func (pl *Planner) planLaunch(ctx context.Context, a runs.Asker, l Launch) (plan, error) {
	in, err := factory.ParseInvocation(redact.URLs(l.Arguments))
	if err != nil {
		return plan{}, refusal.New("%v", err).
			Then("The arguments are: [--autonomous | --headless] [--base BRANCH] [--max-retries N] <request>")
	}
	p, err := pl.planRepository(ctx, a, Submission{Options: run.Options{Repo: a.Dir, Base: in.Base}})
	if err != nil {
		return p, err
	}
	p.skipQueue = true
	p.factoryID = factory.PredictID(in.Request, p.checkout.Current)
	p.explicit = profiles.Profile{Mode: in.Mode, MaxRetries: in.MaxRetries, Budget: l.Budget}
	p.profile.Profile = p.explicit.Or(p.profile.Profile)
	p.profile.Want = p.explicit

	p.request.Title = factory.Title(in.Request)
	p.request.Text = in.Request
	p.request.Host = l.Host
	p.request.Host.Dir = a.Dir
	p.request.Host.CallerEnv = a.Env != nil
	if ref, ok := factory.ParseReference(in.Request); ok {
		ticket := p.checkout.Locate(ctx, ref)
		p.request.Argument = ticket.Request
		p.work.Source = ticket.Source
		p.work.Request = ref.ID
		p.ticket = p.ticketWait(ctx, ref)
	} else {
		p.request.Argument = in.Request
		p.work.Source = "verbatim"
		p.work.Request = in.Request
	}
	p.nameWork()
	return p, nil
}

// planAmendment plans a submission that names a run in place of its work.
func (pl *Planner) planAmendment(ctx context.Context, a runs.Asker, id string, s Submission) (plan, error) {
	pl.Runs.AwaitStop(ctx, id)
	r, err := pl.Runs.Get(id)
	if err := cmp.Or(err, pl.Settings.Refresh(), pl.Dependencies.Check(ctx, s.After)); err != nil {
		return plan{}, err
	}
	p := plan{position: s.position(a.Principal), explicit: profiles.Profile{Budget: s.Options.Budget}}
	limit := r.Profile.Profile
	if r.State == run.Ended { // An ended run gets a new budget with which to follow its pull request.
		limit = pl.Settings.Current().LimitOf(r)
	}
	if _, err := limit.Tighten(p.explicit); err != nil {
		return plan{}, refusal.New("%s", oneLine(err)).Then("A run's caps can only be lowered.")
	}
	p.profile.Follow = s.Options.Follow
	if !p.profile.Follow.Wanted() {
		return p, nil
	}
	if r, err = pl.Pulls.WithRemotes(ctx, r); err != nil {
		return plan{}, err
	}
	return p, pl.Pulls.CheckFollowing(ctx, r.Repo, r.Origin)
}

// singleSpaced returns the words of a text with one space between them.
func singleSpaced(text string) string {
	var spaced strings.Builder
	spaced.Grow(len(text))
	for word := range strings.FieldsSeq(text) { // A list of the words would be three times the size of the text.
		if spaced.Len() > 0 {
			spaced.WriteByte(' ')
		}
		spaced.WriteString(word)
	}
	return spaced.String()
}

// oneLine returns the text of joined errors as the cause of a refusal.
func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
