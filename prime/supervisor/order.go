package supervisor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// An Order asks for one run.
type Order struct {
	Options     run.Options
	Reference   factory.Reference // zero for an idea
	Text        string            // the idea, or a first steer after a reference
	Attachments []string          // paths
	Batch       Batch             // nil for an order that comes alone
}

// A Batch lets orders that came together, and are met in turn, share one look at each repository.
type Batch map[string]factory.Checkout

func (b Batch) inspect(ctx context.Context, repo string) (factory.Checkout, error) {
	if checkout, ok := b[repo]; ok {
		return checkout, nil
	}
	checkout, err := factory.Inspect(ctx, repo)
	if err == nil && b != nil {
		b[repo] = checkout
	}
	return checkout, err
}

// A plan is an order made definite.
type plan struct {
	spec      run.Spec
	repo      Repo
	checkout  factory.Checkout
	factoryID string
	steer     string
	idea      factory.Idea
	want      profiles.Profile // what the order itself sets, which alone may replace a revived run's caps
	afresh    bool             // do not look for the same work
	now       bool             // do not queue
}

func (s *Supervisor) planOrder(ctx context.Context, c Caller, o Order) (plan, error) {
	if len(o.Text) > run.MaxText {
		return plan{}, refusal.New("the request has %d bytes, over the limit of %d", len(o.Text), run.MaxText).
			Then("Commit the detail as a file, and name it.")
	}
	o.Text, o.Reference.Text = redact.URLs(o.Text), redact.URLs(o.Reference.Text)
	p, err := s.plan(ctx, c, o)
	if err != nil {
		return p, err
	}
	want := profiles.Profile{Mode: o.Options.Mode, MaxRetries: o.Options.MaxRetries, Budget: o.Options.Budget}
	if p.spec.Profile, err = p.spec.Profile.Tighten(want); err != nil {
		return p, refusal.New("%s", strings.ReplaceAll(err.Error(), "\n", "; ")).
			Then("An ask can only tighten its profile; choose another with --profile.")
	}
	p.spec.Terms.Want = want
	if p.want, p.afresh = want, o.Options.Again; o.Options.Profile != "" {
		p.want = p.spec.Profile
	}

	if ref := o.Reference; ref.Text != "" {
		p.spec.Title, p.spec.Text, p.spec.Request = ref.Text, strings.TrimSpace(ref.Text+" "+o.Text), ref.Text
		p.factoryID, p.steer = ref.ID, o.Text
		if len(o.Attachments) > 0 {
			p.steer += "\nAttached files:\n" + strings.Join(o.Attachments, "\n")
		}
		elsewhere := ref.Repo
		if p.checkout.Origin == "" || p.checkout.Origin == ref.Repo {
			elsewhere = ""
		}
		if elsewhere != "" && o.Options.Repo == "" {
			return p, refusal.New("%s is an issue of %s, which is not served here", ref.Text, elsewhere).
				Then("To build it in %s all the same, add --repo %[1]s.", p.repo.Name)
		}
		p.identify(elsewhere, ref.ID, p.steer)
		return p, p.checkout.CheckReference(ref)
	}

	salt := ""
	if p.afresh {
		salt = uuid.NewString()
	}
	p.idea = factory.NewIdea(o.Text, o.Attachments, filepath.Join(s.cfg.StateDir, "requests"), salt)
	p.spec.Title, p.spec.Text, p.spec.Request, p.factoryID = factory.Title(o.Text), o.Text, p.idea.Request, p.idea.ID
	p.identify("", strings.Join(strings.Fields(o.Text), " "), strings.Join(o.Attachments, "\n"))
	return p, nil
}

// A Launch is the reference launcher's kind of order: the skill's own
// arguments, any budget, and no queue.
type Launch struct {
	Arguments string          `json:"arguments"`
	Budget    profiles.Budget `json:"budget"`
	Host      run.Host        `json:"host"`
}

func (s *Supervisor) planLaunch(ctx context.Context, c Caller, l Launch) (plan, error) {
	in, err := factory.ParseInvocation(redact.URLs(l.Arguments))
	if err != nil {
		return plan{}, refusal.New("%v", err).Then("The arguments are: [--autonomous | --headless] [--base BRANCH] [--max-retries N] <request>")
	}
	p, err := s.plan(ctx, c, Order{Options: run.Options{Repo: c.Dir, Base: in.Base}})
	if err != nil {
		return p, err
	}
	p.want = profiles.Profile{Mode: in.Mode, MaxRetries: in.MaxRetries, Budget: l.Budget}
	p.spec.Profile, p.spec.Terms.Want = p.want.Or(p.spec.Profile), p.want
	p.spec.Title, p.spec.Text, p.spec.Request = factory.Title(in.Request), in.Request, in.Request
	p.spec.Host = l.Host
	p.spec.Host.Dir, p.spec.Host.Lent = c.Dir, c.Env != nil
	p.factoryID, p.now = factory.PredictID(in.Request, p.checkout.Current), true
	if ref, ok := factory.ParseReference(in.Request); ok {
		p.identify("", ref.ID, "")
	} else {
		p.identify("verbatim", in.Request, "")
	}
	return p, nil
}

// plan settles the repository, the base and the profile.
func (s *Supervisor) plan(ctx context.Context, c Caller, o Order) (p plan, err error) {
	if err := s.Refresh(); err != nil {
		return p, err
	}
	if p.repo, err = s.chooseRepo(ctx, c, o); err != nil {
		return p, err
	}
	terms := run.Terms{Chosen: o.Options.Profile, Own: p.repo.Profile, Remote: !c.Local}
	if terms.Limit, err = s.config().limit(terms); err != nil {
		return p, err
	}
	if p.checkout, err = o.Batch.inspect(ctx, p.repo.Path); err != nil {
		return p, err
	}
	base, err := p.checkout.Base(cmp.Or(o.Options.Base, p.repo.Base))
	p.spec = run.Spec{
		Repo: p.repo.Path, RepoName: p.repo.Name, Base: base, Profile: terms.Limit, Terms: terms,
		Askers: []run.Party{c.Party}, Host: run.Host{Lent: c.Env != nil},
	}
	return p, err
}

// identify names the work: its repository, base, mode and whole request.
func (p *plan) identify(source, request, rest string) {
	digest := func(mode profiles.Mode) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{p.spec.Repo, p.spec.Base, string(mode), source, request, rest}))
		return fmt.Sprintf("%x", sum[:16])
	}
	works := map[profiles.Mode]string{}
	for _, mode := range []profiles.Mode{profiles.Autonomous, profiles.Headless, profiles.Gated} {
		works[mode] = digest(mode)
	}
	p.spec.Work, p.spec.Terms.Works = works[p.spec.Profile.Mode], works
}
