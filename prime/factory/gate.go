package factory

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/clip"
)

const maxSummary = 1800

// StoryArtifact is the file in a run's directory that says what is to be built.
const StoryArtifact = "artifacts/story.md"

// PrePR is the last gate, whose approval lets the driver push the branch.
const PrePR = "pre_pr"

// Gates lists the feature skill's gates in the order a run meets them.
var Gates = []string{"story", "brief", PrePR}

// A Presentation is what a person is shown at a gate.
type Presentation struct {
	Gate      string   `json:"gate,omitempty"`
	Digest    string   `json:"digest,omitempty"` // a hash of the gate's name and its artifacts
	Commit    string   `json:"commit,omitempty"` // the commit that is up for approval; "" at a gate before any code
	Summary   string   `json:"summary,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"` // readable with [ReadFile] in the run's directory
}

// supporting lists what a person needs at each gate besides the artifact that run.json names.
var supporting = map[string][]string{
	"story": {StoryArtifact},
	"brief": {"artifacts/technical-brief.md", "plan/plan.md", "plan/slices.json"},
	PrePR:   {"gates/pre_pr.md", "artifacts/validation-report.md"},
}

// Present reads the artifacts of the pending gate. One that cannot be read
// safely is named in the summary and left out. The commit is that of s.Head.
func Present(s State, secrets redact.Secrets) Presentation {
	var m manifest
	if s.Pending == "" || readJSON(s.Dir, manifestFile, &m) != nil {
		return Presentation{}
	}
	names := supporting[s.Pending]
	named := m.Gates[s.Pending].Artifact
	if named != "" && !slices.Contains(names, named) {
		names = append([]string{named}, names...)
	}

	secrets = secrets.Public(supporting[s.Pending]...)
	p := Presentation{Gate: s.Pending}
	if p.Gate == PrePR {
		p.Commit = s.Head.Commit
	}
	digest := sha256.New()
	var notes, text string
	for _, name := range names {
		data, err := ReadFile(s.Dir, name)
		if err != nil {
			if name == named || !errors.Is(err, fs.ErrNotExist) {
				notes += "Not shown: " + secrets.Name(err.Error(), maxDetail) + "\n"
			}
			continue
		}
		fmt.Fprintf(digest, "%s %q %d\n%s", p.Gate, name, len(data), data)
		p.Artifacts = append(p.Artifacts, secrets.Name(name, maxDetail))
		if text == "" {
			text = string(data)
		}
	}
	p.Digest = hex.EncodeToString(digest.Sum(nil)[:8])
	p.Summary = clip.Head(strings.TrimSpace(notes+facts(s, m, secrets)+secrets.Excerpt(text, maxSummary)), maxSummary)
	return p
}

// facts states what is easy to miss in the artifacts.
func facts(s State, m manifest, secrets redact.Secrets) string {
	switch s.Pending {
	case "brief":
		var plan struct {
			Slices []struct {
				ID       string   `json:"id"`
				TestPlan []string `json:"test_plan"`
			} `json:"slices"`
		}
		if readJSON(s.Dir, "plan/slices.json", &plan) != nil {
			return ""
		}
		var names []string
		for _, slice := range plan.Slices {
			if len(slice.TestPlan) == 0 {
				slice.ID += " (no tests)"
			}
			names = append(names, slice.ID)
		}
		return "Slices: " + secrets.Name(strings.Join(names, ", "), maxSummary) + ".\n"
	case PrePR:
		pushed := s.Branch
		if s.Head.Commit != "" {
			pushed += fmt.Sprintf(" at commit %.7s", s.Head.Commit)
		}
		line := "Approving pushes " + pushed + " and opens the pull request."
		judged := m.Validator.ReviewedHead
		switch {
		case s.Verdict == "":
		case judged != "" && s.Head.Commit != "" && judged != s.Head.Commit:
			line += " The validator has not seen this commit. Its verdict on an earlier one was " + s.Verdict + "."
		default:
			line += " Validator: " + s.Verdict + "."
		}
		return line + "\n"
	}
	return ""
}
