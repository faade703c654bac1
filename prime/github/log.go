package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/excerpt"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

const (
	logTimeout = 2 * time.Minute
	maxLog     = 128 << 20
)

// Log returns at most limit bytes that say why a check failed. For a job, they
// name the failed step and give an [excerpt] of the log. Text is cut only
// between words, so that it can still be redacted.
func (c Client) Log(ctx context.Context, f pull.Failure, limit int) (string, error) {
	var text string
	var err error
	switch {
	case f.Job != 0:
		text, err = c.jobLog(ctx, f.Job, limit)
	case f.Run != 0:
		text = "The workflow failed before any job did, so there is no log. Its file may be invalid."
	case f.CheckRun != 0:
		text, err = c.checkRunOutput(ctx, f.CheckRun, limit)
	default:
		text = f.Note
	}
	if err != nil || limit < len("…") {
		return "", err
	}
	return clip.HeadWords(cmp.Or(text, "The check gives no details."), limit), nil
}

func (c Client) checkRunOutput(ctx context.Context, id int64, limit int) (string, error) {
	var run gh.CheckRun
	if _, err := c.fetch(ctx, request{route: fmt.Sprintf("/check-runs/%d", id), into: &run}); err != nil {
		return "", err
	}
	out := run.GetOutput()
	heading := ansi.Strip(out.GetTitle() + "\n" + out.GetSummary())
	if out.GetText() != "" { // Some apps put a whole log there.
		heading = clip.HeadWords(heading, max(limit/2, len("…")))
	}
	return strings.TrimSpace(heading + "\n" + excerpt.Of(out.GetText(), limit-len(heading)-1)), nil
}

func (c Client) jobLog(ctx context.Context, id int64, limit int) (string, error) {
	route := fmt.Sprintf("/actions/jobs/%d", id)
	var job gh.WorkflowJob
	if _, err := c.fetch(ctx, request{route: route, into: &job}); err != nil {
		return "", err
	}
	var heading string
	if i := slices.IndexFunc(job.Steps, func(step *gh.TaskStep) bool { return step.GetConclusion() == "failure" }); i >= 0 {
		heading = "Failed step: " + clip.HeadWords(job.Steps[i].GetName(), 200) + "\n"
	}
	resp, err := c.send(ctx, request{route: route + "/logs"})
	if hasStatus(err, http.StatusGone) || hasStatus(err, http.StatusNotFound) {
		return heading + "GitHub has no log of this job; it may have expired.", nil
	}
	if err != nil {
		return "", err
	}
	part, err := download(ctx, resp.Header.Get("Location"), limit-len(heading))
	if err != nil {
		// The address is signed, and so is a secret for a minute.
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return "", fmt.Errorf("fetching the log of job %d: %w", id, err)
	}
	return heading + part, nil
}

// download reads a log from GitHub's store, which must not be sent the token.
func download(ctx context.Context, address string, limit int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !hosts.IsPrivate(req.URL) {
		return "", errors.New("GitHub gave no https address for it")
	}
	resp, err := (&http.Client{Transport: transport}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the store answered %d", resp.StatusCode)
	}
	var log excerpt.Writer
	if _, err := io.Copy(&log, io.LimitReader(resp.Body, maxLog)); err != nil {
		return "", err
	}
	return log.Text(limit), nil
}
