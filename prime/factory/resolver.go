package factory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/excerpt"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/shell"
	"feature-factory/prime/util/unattended"
)

const (
	callsGitHub   lazy.Regexp = `\bgh (issue view|api)\b`
	namesRepo     lazy.Regexp = `--repo\b|\s-R\b|repos/|GH_REPO`
	namesComments lazy.Regexp = `\b(comments|timeline)|\bissue view\b[^|;&]*\s-c\b`

	// missingIssue is what gh prints when GitHub says that there is no issue with a number.
	missingIssue = "Could not resolve to an issue"

	// resolveLimit is how long a resolver may take.
	resolveLimit = 30 * time.Second

	// maxResolved is how many bytes it may print.
	maxResolved = 4 << 20
)

// ResolvesIssuesOf reports whether the checkout's resolver is known to take a number for an issue of a repository on GitHub,
// which must be its origin. Nothing is known of a resolver that calls a script.
func (c Checkout) ResolvesIssuesOf(repo string) bool {
	if repo == "" || !callsGitHub.Matches(c.Resolver) {
		return false
	}
	endsWord := func(r rune) bool { return !isAlnum(r) && !strings.ContainsRune("/._-", r) }
	words := strings.FieldsFunc(strings.ToLower(c.Resolver), endsWord)
	namesIt := slices.ContainsFunc(words, func(word string) bool { return strings.Contains("/"+word+"/", "/"+repo+"/") })
	// Left to itself, gh prefers a fork's upstream.
	return namesIt || !namesRepo.Matches(c.Resolver) && c.Upstream.Repo == ""
}

// ResolverReadsComments reports whether the checkout's resolver may give a driver an issue's comments, which anyone can write.
func (c Checkout) ResolverReadsComments() bool { return namesComments.Matches(c.Resolver) }

// A Resolved ticket is what a resolver has printed. It is zero if the resolver leaves the reference to the driver.
type Resolved struct {
	ID    string  `json:"run_id"`
	Title string  `json:"title"`
	Body  *string `json:"body"`
	URL   any     `json:"url"` // The feature skill does not check its type.
}

// ErrNoIssue is returned by [Resolve] if GitHub has told the resolver that there is no such issue.
var ErrNoIssue = errors.New("GitHub has no such issue")

var (
	errTooSlow = fmt.Errorf("the resolver in %s gave no answer within %.0f s", configFile, resolveLimit.Seconds())
	errTooLong = fmt.Errorf("the resolver in %s printed more than %d MiB", configFile, maxResolved>>20)
)

// A resolverOutput collects what a resolver prints. It fails once that is too long, which closes the resolver's pipe.
type resolverOutput []byte

func (o *resolverOutput) Write(p []byte) (int, error) {
	*o = append(*o, p...)
	if len(*o) > maxResolved {
		return len(p), errTooLong
	}
	return len(p), nil
}

// Resolve runs the resolver of the checkout at root on a request, as a driver would.
// wrap confines the command, and gives it its environment. The error may hold secrets.
func Resolve(ctx context.Context, root, request string, wrap func(*exec.Cmd) error) (Resolved, error) {
	resolver, err := readConfig(root)
	if resolver == "" {
		return Resolved{}, err
	}
	limited, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	cmd := exec.CommandContext(limited, "/bin/sh", "-c", "export FACTORY_INPUT="+shell.Quote(request)+"\n"+resolver)
	cmd.Dir = root
	var stdout resolverOutput
	var stderr excerpt.Writer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := wrap(cmd); err != nil {
		return Resolved{}, err
	}

	err = unattended.Run(cmd)
	said := strings.Join(strings.Fields(stderr.Text(maxReason)), " ")
	switch {
	case len(stdout) > maxResolved:
		return Resolved{}, errTooLong
	case err == nil:
		return parseResolved(stdout)
	case limited.Err() != nil:
		return Resolved{}, cmp.Or(ctx.Err(), errTooSlow)
	case strings.Contains(said, missingIssue):
		return Resolved{}, ErrNoIssue
	default:
		return Resolved{}, fmt.Errorf("the resolver in %s failed with %w: %s", configFile, err, cmp.Or(said, "it printed no reason"))
	}
}

// parseResolved refuses what the feature skill would.
func parseResolved(output []byte) (Resolved, error) {
	var ticket Resolved
	if len(output) == 0 {
		return ticket, nil
	}
	err := json.Unmarshal(output, &ticket)
	if err != nil || !validID.Matches(ticket.ID) || ticket.Title == "" || ticket.Body == nil {
		return Resolved{}, fmt.Errorf(`the resolver in %s must print nothing, or one JSON object with the strings `+
			`"run_id" (in lower case), "title" and "body"`, configFile)
	}
	return ticket, nil
}
