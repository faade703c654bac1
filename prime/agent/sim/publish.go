package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

type pull struct {
	URL string `json:"html_url"`
}

// publish pushes the run's branch and opens its pull request. It is safe to repeat.
func (t *task) publish(run *manifest) error {
	api := strings.TrimSuffix(os.Getenv("GITHUB_API_URL"), "/")
	if api == "" {
		return errors.New("publishing needs GITHUB_API_URL")
	}
	origin, err := git(t.repo, "remote", "get-url", "--push", "origin")
	if err != nil {
		return err
	}
	m := regexp.MustCompile(`([^/:]+)/([^/]+?)(?:\.git)?/?$`).FindStringSubmatch(origin)
	if m == nil {
		return errors.New("origin's URL does not end in OWNER/NAME")
	}
	if _, err := git(t.repo, "--git-dir="+filepath.Join(t.sandbox(), ".git"), "push", origin, run.Branch); err != nil {
		return err
	}
	owner, name := m[1], m[2]
	pulls := api + "/repos/" + owner + "/" + name + "/pulls"
	var opened pull
	wanted := object{"title": t.title(), "head": run.Branch, "base": run.PRBase, "draft": run.PRDraft}
	status, err := askGitHub(http.MethodPost, pulls, jsonLine(wanted), &opened)
	if status == http.StatusUnprocessableEntity {
		var open []pull
		if _, err := askGitHub(http.MethodGet, pulls+"?head="+url.QueryEscape(owner+":"+run.Branch), nil, &open); err != nil {
			return err
		}
		if len(open) > 0 {
			opened = open[0]
			err = nil
		}
	}
	if err == nil {
		run.PRURL = &opened.URL
	}
	return err
}

func askGitHub(method, address string, body []byte, into any) (status int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("GH_TOKEN"))
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		why, _ := io.ReadAll(resp.Body) // The status alone explains the failure.
		return resp.StatusCode, fmt.Errorf("%s %s: %s: %.300s", method, req.URL.Path, resp.Status, why)
	}
	return resp.StatusCode, json.NewDecoder(resp.Body).Decode(into)
}
