package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

var verifyTopic = topic{"verify", "The repository's commands"}

// verifyEach verifies one repository at a time, since a build may take the whole machine.
func (c *checker) verifyEach(ctx context.Context, verify func(context.Context, target) []Finding, progress io.Writer) []Finding {
	var findings []Finding
	for _, repo := range c.targets {
		if repo.Path == "" || ctx.Err() != nil { // checkRepo reports that there is no repository.
			continue
		}
		fmt.Fprintf(progress, "Running the bootstrap and the verify of %s. That may take minutes.\n", repo.title())
		findings = append(findings, verify(ctx, repo)...)
	}
	return findings
}

func (repo target) title() string { return cmp.Or(repo.Name, repo.Path) }

// verify runs a repository's bootstrap and verify on its base, as a run would. Its findings are free of the run's secrets.
func (c *checker) verify(ctx context.Context, repo target) []Finding {
	var err error
	repo.env, err = c.Supervisor.Settings.Environment(repo.Repo, nil)
	if err != nil || confinement.Check(ctx, c.confineOf(repo)) != nil {
		return repo.label(verifyTopic.warn(refusal.New("they were not run, since no run could start").
			Then("Mend what has failed, and run `feature-factory doctor --verify` again.")))
	}
	secrets := redact.From(c.Supervisor.Settings.Environ).With(redact.From(repo.env))
	return newReport(secrets, repo.label(c.tryScripts(ctx, repo))).Findings
}

func (c *checker) tryScripts(ctx context.Context, repo target) []Finding {
	base, err := c.fetchBase(ctx, repo)
	if err != nil {
		return verifyTopic.fail(err)
	}
	where := fmt.Sprintf("on %s (%.7s) of %s", base.Name, base.Commit, repo.title())
	return c.withTrial(ctx, repo, verifyTopic, func(trial *confinement.Trial) []Finding {
		tried, err := trial.TryScripts(ctx, &base)
		if err != nil {
			return verifyTopic.fail(err)
		}
		return judgeScripts(tried, trial, where)
	})
}

// fetchBase fetches the branch that a run would build on, into the mirror that runs use.
func (c *checker) fetchBase(ctx context.Context, repo target) (clone.Base, error) {
	if repo.URL != "" {
		own := clone.Home{Dir: repo.Path, URL: repo.URL, Env: repo.env}
		if err := own.Make(ctx); err != nil {
			return clone.Base{}, err
		}
	}
	checkout, err := factory.Inspect(ctx, repo.Path)
	if err != nil {
		return clone.Base{}, err
	}
	branch, err := checkout.Base(ctx, repo.env, repo.Base)
	if err != nil {
		return clone.Base{}, err
	}
	mirror := clone.Mirror{Dir: c.Supervisor.Settings.Dir.Mirror(checkout.Root), Checkout: checkout.Root, Env: repo.env}
	return mirror.Fetch(ctx, branch)
}

// judgeScripts words how the commands have ended. where names the commit that they ran on.
func judgeScripts(tried clone.Tried, trial *confinement.Trial, where string) []Finding {
	failure := refusal.New("%s %s", tried.Failure, where)
	if tried.Output != "" {
		failure.Cause += ":\n" + tried.Output
	}
	passed := strings.Join(tried.Passed, " and ") + " passed " + where
	refused := wordRefusals(trial)
	switch {
	case tried.Unavailable:
		return verifyTopic.warn(failure.Then("That is its verify_unavailable_exit. Give it what it lacks here.%s", refused))
	case tried.Failure != "":
		return withConfinementFix(verifyTopic.fail(failure.Then("Make it pass in a fresh clone of that branch.")), trial)
	case len(tried.Passed) == 0:
		return verifyTopic.warn(refusal.New("there is no bootstrap and no verify %s", where).Then("Name them in .factory.json."))
	case refused != "":
		return verifyTopic.warn(refusal.New("%s, although something was refused", passed).
			Then("Make sure that no test was skipped for that.%s", refused))
	}
	return verifyTopic.ok("%s", passed)
}
