package github

import (
	"bufio"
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

	"feature-factory/prime/github/hosts"
	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

const (
	logTimeout = 2 * time.Minute
	maxLog     = 128 << 20
	maxLogLine = 2000
	errorMark  = "##[error]"
)

// Log returns at most limit bytes that say why a check failed. For a job, they
// name the failed step and give the log up to its last error. Text is cut only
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
		text, err = c.checkRunOutput(ctx, f.CheckRun)
	default:
		text = f.Note
	}
	if err != nil || limit < len("…") {
		return "", err
	}
	return clip.HeadWords(cmp.Or(text, "The check gives no details."), limit), nil
}

func (c Client) checkRunOutput(ctx context.Context, id int64) (string, error) {
	var run gh.CheckRun
	if _, err := c.fetch(ctx, request{route: fmt.Sprintf("/check-runs/%d", id), into: &run}); err != nil {
		return "", err
	}
	out := run.GetOutput()
	return strings.TrimSpace(ansi.Strip(out.GetTitle() + "\n" + out.GetSummary() + "\n" + out.GetText())), nil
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
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the store answered %d", resp.StatusCode)
	}
	return excerpt(io.LimitReader(resp.Body, maxLog), limit)
}

// excerpt returns the lines that end with a log's last error, or with the log
// if it has none. What follows that error is the runner clearing up.
func excerpt(log io.Reader, limit int) (string, error) {
	var window, atError []string
	size := 0
	lines := bufio.NewReaderSize(log, 2*maxLogLine)
	for {
		start, more, err := lines.ReadLine()
		line := plain(string(start))
		for more && err == nil {
			_, more, err = lines.ReadLine()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if line != "" {
			line = clip.HeadWords(line, max(min(maxLogLine, limit-1), len("…")))
			window = append(window, line)
			for size += len(line) + 1; size > limit && len(window) > 0; window = window[1:] {
				size -= len(window[0]) + 1
			}
			if strings.HasPrefix(line, errorMark) {
				atError = window
			}
		}
		if err != nil {
			break
		}
	}
	if atError != nil {
		window = atError
	}
	return strings.Join(window, "\n"), nil
}

// plain returns a line of a log without its timestamp and its colours.
func plain(line string) string {
	stamp, text, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), " ")
	if _, err := time.Parse(time.RFC3339, stamp); err == nil {
		line = text
	}
	return strings.ToValidUTF8(ansi.Strip(line), "")
}
