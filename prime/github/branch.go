package github

import (
	"context"
	"errors"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v93/github"
)

type branch struct {
	Tip      string
	Required []string // Classic protection requires these checks.
}

func (c Client) branch(ctx context.Context, name string) (branch, error) {
	return get(ctx, c, "/branches/"+url.PathEscape(name), func(w *gh.Branch) branch {
		b := branch{Tip: w.GetCommit().GetSHA()}
		if required := w.GetProtection().GetRequiredStatusChecks(); required != nil {
			b.Required = append(required.GetContexts(), each(required.GetChecks(), (*gh.RequiredStatusCheck).GetContext)...)
		}
		return b
	})
}

// Tip returns the commit at which a branch stands.
func (c Client) Tip(ctx context.Context, branch string) (commit string, err error) {
	b, err := c.branch(ctx, branch)
	return b.Tip, err
}

// Required returns the sorted names of the checks that a branch requires, by
// rulesets and by classic protection. A route that is denied counts as none.
func (c Client) Required(ctx context.Context, branch string) ([]string, error) {
	readRules := func() ([][]string, error) {
		route := "/rules/branches/" + url.PathEscape(branch)
		return getAll(ctx, c, route, func(w *[]rule) [][]string { return each(*w, rule.required) })
	}
	var rules [][]string
	classic, err := c.branch(ctx, branch)
	switch {
	case err == nil:
		rules, _, err = optional(c, "rules", readRules)
	case errors.Is(err, ErrDenied):
		rules, err = readRules()
	}
	if err != nil && !errors.Is(err, ErrDenied) {
		return nil, err
	}
	names := append(slices.Concat(rules...), classic.Required...)
	slices.Sort(names)
	return slices.Compact(names), nil
}

// A rule is a rule of any type. go-github's own type sorts a page's rules by type, and so loses how many the page had,
// which getAll needs.
type rule struct {
	Parameters gh.RequiredStatusChecksRuleParameters `json:"parameters"`
}

func (r rule) required() []string {
	return each(r.Parameters.RequiredStatusChecks, (*gh.RuleStatusCheck).GetContext)
}
