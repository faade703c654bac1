package supervisor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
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
	After       []string          // the ids of the runs whose pull requests must be merged first
	Free        bool              // the same work, if it is queued, is to wait for no merge any more
}

// place returns where in the queue the order wants its run.
func (o Order) place(by run.Party) run.Reorder {
	return run.Reorder{By: by, Urgent: o.Options.Urgent, After: o.After, Free: o.Free}
}

// A plan is an order made definite.
type plan struct {
	request   run.Request
	terms     run.Terms
	repo      Repo
	checkout  factory.Checkout
	env       []string // with which origin is asked
	factoryID string
	aliases   []string // other names that request.Work may be stored under
	baseErr   error    // why a launch could not start from the base, learnt before the admission's lock is taken
	steer     string
	idea      factory.Idea
	named     profiles.Profile // what the order itself sets, which alone may replace a revived run's caps
	order     run.Reorder      // where in the queue it is to stand
	afresh    bool             // do not look for the same work
	now       bool             // do not queue
}

func (s *Supervisor) planOrder(ctx context.Context, a Asker, o Order) (plan, error) {
	if len(o.Text) > run.MaxText {
		return plan{}, refusal.New("the request has %d bytes, over the limit of %d", len(o.Text), run.MaxText).
			Then("Commit the detail as a file, and name it.")
	}
	o.Text, o.Reference.Text = redact.URLs(o.Text), redact.URLs(o.Reference.Text)
	p, err := s.plan(ctx, a, o)
	if err != nil {
		return p, err
	}
	want := profiles.Profile{Mode: o.Options.Mode, MaxRetries: o.Options.MaxRetries, Budget: o.Options.Budget, Follow: o.Options.Follow}
	if p.terms.Profile, err = p.terms.Tighten(want); err != nil {
		return p, refusal.New("%s", oneLine(err)).
			Then("An ask can only tighten its profile; choose another with --profile.")
	}
	p.terms.Want, p.order = want, o.place(a.Party)
	if p.named, p.afresh = want, o.Options.Again; o.Options.Profile != "" {
		p.named = p.terms.Profile
	}

	if ref := o.Reference; ref.Text != "" {
		ticket := p.checkout.Locate(ctx, ref)
		// The reference is cut from the message, and would keep all of it in memory.
		p.request.Title, p.factoryID, p.steer = strings.Clone(ref.Text), strings.Clone(ref.ID), o.Text
		if len(o.Attachments) > 0 {
			p.steer += "\nAttached files:\n" + redact.URLs(strings.Join(o.Attachments, "\n"))
		}
		p.request.Text, p.request.Argument = strings.TrimSpace(ref.Text+" "+p.steer), ticket.Request
		if ticket.Foreign && o.Options.Repo == "" {
			return p, refusal.New("%s is an issue of %s, which is not served here", ref.Text, ticket.Source).
				Then("To build it in %s all the same, add --repo %s.", p.repo.Name, s.repoOption(p.repo))
		}
		p.identifyTicket(ref, ticket)
		return p, p.checkout.CheckReference(ref)
	}

	salt := ""
	if p.afresh {
		salt = uuid.NewString()
	}
	p.idea = s.newIdea(o, salt)
	p.request.Title, p.request.Text, p.request.Argument, p.factoryID = factory.Title(o.Text), o.Text, p.idea.Request, p.idea.ID
	p.identify("", singleSpaced(o.Text), strings.Join(o.Attachments, "\n"))
	return p, nil
}

// singleSpaced joins the words of a text without listing them, which takes three times its size.
func singleSpaced(text string) string {
	var b strings.Builder
	b.Grow(len(text) + 1)
	for word := range strings.FieldsSeq(text) {
		b.WriteString(word)
		b.WriteByte(' ')
	}
	return strings.TrimSuffix(b.String(), " ")
}

// newIdea gives an idea a key that no other has. Five digits are few enough for the
// keys of ideas that begin alike to collide within a few hundred.
func (s *Supervisor) newIdea(o Order, salt string) factory.Idea {
	for ; ; salt += "'" {
		idea := factory.NewIdea(o.Text, o.Attachments, filepath.Join(s.cfg.StateDir, "requests"), salt)
		others, _ := s.journal.ByFactoryID(idea.ID) // the admission reads it again, and reports a failure
		if !slices.ContainsFunc(others, func(other run.Run) bool {
			other, err := s.journal.WithText(other)
			return err == nil && other.Text != o.Text
		}) {
			return idea
		}
	}
}

// A Launch is the reference launcher's kind of order: the skill's own
// arguments, any budget, and no queue.
type Launch struct {
	Arguments string          `json:"arguments"`
	Budget    profiles.Budget `json:"budget"`
	Host      run.Host        `json:"host"`
}

func (s *Supervisor) planLaunch(ctx context.Context, a Asker, l Launch) (plan, error) {
	in, err := factory.ParseInvocation(redact.URLs(l.Arguments))
	if err != nil {
		return plan{}, refusal.New("%v", err).Then("The arguments are: [--autonomous | --headless] [--base BRANCH] [--max-retries N] <request>")
	}
	p, err := s.plan(ctx, a, Order{Options: run.Options{Repo: a.Dir, Base: in.Base}})
	if err != nil {
		return p, err
	}
	p.named = profiles.Profile{Mode: in.Mode, MaxRetries: in.MaxRetries, Budget: l.Budget}
	p.terms.Profile, p.terms.Want = p.named.Or(p.terms.Profile), p.named
	p.request.Title, p.request.Text, p.request.Argument = factory.Title(in.Request), in.Request, in.Request
	p.request.Host = l.Host
	p.request.Host.Dir, p.request.Host.Lent = a.Dir, a.Env != nil
	p.factoryID, p.now = factory.PredictID(in.Request, p.checkout.Current), true
	if ref, ok := factory.ParseReference(in.Request); ok {
		ticket := p.checkout.Locate(ctx, ref)
		p.request.Argument = ticket.Request
		p.identifyTicket(ref, ticket)
	} else {
		p.identify("verbatim", in.Request, "")
	}
	return p, nil
}

// plan settles the repository, the base and the profile.
func (s *Supervisor) plan(ctx context.Context, a Asker, o Order) (p plan, err error) {
	if err := s.Refresh(); err != nil {
		return p, err
	}
	if p.repo, err = s.chooseRepo(ctx, a, o); err != nil {
		return p, err
	}
	terms := run.Terms{Chosen: o.Options.Profile, Own: p.repo.Profile, Remote: !a.Local}
	if terms.Limit, err = s.config().limit(terms); err != nil {
		return p, err
	}
	if p.checkout, err = s.inspect(ctx, p.repo, cmp.Or(o.Options.Base, p.repo.Base), a.Given); err != nil {
		return p, err
	}
	p.env = s.gitEnvironment(p.repo, a)
	base, err := p.checkout.Base(ctx, p.env, cmp.Or(o.Options.Base, p.repo.Base))
	terms.Profile = terms.Limit
	p.terms, p.request = terms, run.Request{
		Repo: p.repo.Path, RepoName: p.repo.Name, Base: base, Askers: []run.Party{a.Party}, Host: run.Host{Lent: a.Env != nil},
	}
	p.request.Origin, p.request.Upstream = s.originOf(ctx, p.checkout), p.checkout.Upstream
	p.request.Identity = identityIn(p.repo, p.env)
	p.request.Identity.Lender = lenderOf(a.Env)
	return p, err
}

// identify names the work: its repository, base, mode and whole request.
func (p *plan) identify(source, request, rest string) {
	// The digests are stored, so the form of what is hashed never changes.
	quoted := fmt.Appendf(nil, "%q %q %q]", source, request, rest)
	digest := func(repo string, mode profiles.Mode) string {
		sum := sha256.New()
		fmt.Fprintf(sum, "[%q %q %q ", repo, p.request.Base, mode)
		sum.Write(quoted)
		return hex.EncodeToString(sum.Sum(nil)[:16])
	}
	repo, works := p.checkout.Repository, map[profiles.Mode]string{}
	for _, mode := range profiles.Modes {
		works[mode] = digest(repo, mode)
	}
	p.request.Repository, p.request.Work, p.terms.Works = repo, works[p.terms.Mode], works
	// A version 1 journal names work after the checkout in which it was asked for.
	for _, root := range p.checkout.Worktrees {
		p.aliases = append(p.aliases, digest(root, p.terms.Mode))
	}
}

func (p *plan) identifyTicket(ref factory.Reference, t factory.Ticket) {
	if key := strings.ToLower(ref.Text); key == "gh-"+ref.ID { // a version 1 journal has it as a key
		p.identify("", key, p.steer)
	}
	p.identify(t.Source, ref.ID, p.steer)
}

// names returns every name of the plan's work.
func (p *plan) names() []string { return append([]string{p.request.Work}, p.aliases...) }
