package factory

import (
	"bytes"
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
	callsGitHub lazy.Regexp = `\bgh (issue view|api)\b`
	namesRepo   lazy.Regexp = `--repo\b|\s-R\b|repos/|GH_REPO`

	// missingIssue is what gh prints when GitHub says that there is no issue with a number.
	missingIssue = "Could not resolve to an issue"

	// resolveLimit is how long a resolver may take.
	resolveLimit = 30 * time.Second
)

// ResolvesIssuesOf reports whether the checkout's resolver is known to take a number for an issue of a repository on GitHub,
// which must be its origin. Nothing is known of a resolver that calls a script.
func (c Checkout) ResolvesIssuesOf(repo string) bool {
	if repo == "" || !callsGitHub.Matches(c.Resolver) {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(c.Resolver), func(r rune) bool { return !isAlnum(r) && !strings.ContainsRune("/._-", r) })
	namesIt := slices.ContainsFunc(words, func(word string) bool { return strings.Contains("/"+word+"/", "/"+repo+"/") })
	// Left to itself, gh prefers a fork's upstream.
	return namesIt || !namesRepo.Matches(c.Resolver) && c.Upstream.Repo == ""
}

// A Resolved ticket is what a resolver has printed. It is zero if the resolver leaves the reference to the driver.
type Resolved struct {
	ID    string  `json:"run_id"`
	Title string  `json:"title"`
	Body  *string `json:"body"`
	URL   any     `json:"url"` // The feature skill does not check its type.
}

// These are among the errors of [Resolve].
var (
	ErrNoIssue     = errors.New("GitHub has no such issue")
	ErrSlowTracker = fmt.Errorf("the resolver in %s gave no answer within %.0f s", configFile, resolveLimit.Seconds())
)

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
	var stdout bytes.Buffer
	var stderr excerpt.Writer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := wrap(cmd); err != nil {
		return Resolved{}, err
	}

	err = unattended.Run(cmd)
	said := strings.Join(strings.Fields(stderr.Text(maxReason)), " ")
	switch {
	case err == nil:
		return parseResolved(stdout.Bytes())
	case limited.Err() != nil:
		return Resolved{}, cmp.Or(ctx.Err(), ErrSlowTracker)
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
