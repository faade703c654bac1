package sim

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Prime wraps a skill's body in these.
const skillOpen, skillClose = `<skill name="feature"`, "\n</skill>"

// A task is one invocation of the feature skill, or a revision, whose id is its branch.
type task struct {
	repo, id            string
	mode, base, request string
	retries             int
	refusal             error  // It says why no run can come of the task.
	root                string // It is the root commit, by which the repository is known in any of its clones.
	revising            bool
}

// parseTask returns nil unless said invokes the skill or opens a revision.
func parseTask(said, cwd string) *task {
	if strings.HasPrefix(said, revisionOpen) {
		return revisionIn(cwd)
	}
	_, args, ok := strings.Cut(said, skillClose)
	if !ok || !strings.HasPrefix(said, skillOpen) {
		return nil
	}
	t := &task{repo: topLevel(cwd)}
	t.root, _ = rootCommit(cwd) // Without one, the repository is known by its path.
	if t.refusal = t.readOptions(args); t.refusal == nil {
		t.id, t.refusal = t.deriveID()
	}
	return t
}

func topLevel(cwd string) string {
	cwd, _ = filepath.EvalSymlinks(cwd)
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func (t *task) readOptions(args string) error {
	values := map[string]string{}
	for {
		switch word, rest := cutWord(args); word {
		case "--autonomous", "--headless":
			if t.mode != "" && t.mode != word[2:] {
				return errors.New("conflicting mode flags: --autonomous and --headless; choose one")
			}
			t.mode = word[2:]
			args = rest
		case "--base", "--max-retries":
			if values[word] != "" {
				return fmt.Errorf("repeated %s; no run created", word)
			}
			values[word], args = cutWord(rest)
			if values[word] == "" {
				return fmt.Errorf("missing value for %s; no run created", word)
			}
		case "--background":
			return errors.New("--background is not supported here; no run created")
		case "":
			return errors.New("missing /feature request; no run created")
		default:
			retries, err := strconv.ParseUint(cmp.Or(values["--max-retries"], "3"), 10, 53)
			if err != nil || retries == 0 {
				return errors.New("--max-retries must be a positive integer; no run created")
			}
			t.mode = cmp.Or(t.mode, "interactive")
			t.base = values["--base"]
			t.retries = int(retries)
			t.request = strings.TrimSpace(args)
			return nil
		}
	}
}

func (t *task) deriveID() (string, error) {
	if t.repo == "" {
		return "", errors.New("not a git repository; no session or run created")
	}
	if path := filepath.Join(t.repo, ".factory.json"); exists(path) {
		if readJSON(path, new(object)) != nil {
			return "", errors.New("invalid factory config: .factory.json; no session or run created")
		}
		issue := regexp.MustCompile(`^(?:#|https?://\S+/issues/)?([0-9]+)(?:[/?#]\S*)?$`)
		if m := issue.FindStringSubmatch(t.request); m != nil {
			return m[1], nil
		}
	}
	keys, where := ticketKeys(t.request), ""
	if len(keys) == 0 {
		branch, _ := git(t.repo, "branch", "--show-current")
		keys = ticketKeys(branch)
		where = "branch "
	}
	if len(keys) > 1 {
		return "", fmt.Errorf("ambiguous %sticket keys: %s; no session or run created", where, strings.Join(keys, ", "))
	}
	if len(keys) == 1 {
		return keys[0], nil
	}
	plain := regexp.MustCompile(`\pM`).ReplaceAllString(norm.NFKD.String(t.request), "")
	if slug := strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(plain), "-"), "-"); slug != "" {
		return slug, nil
	}
	return "", errors.New("cannot derive a canonical run id; no session or run created")
}

// ticketKeys returns the distinct words of s that are shaped like abc-123.
func ticketKeys(s string) []string {
	var keys []string
	key := regexp.MustCompile(`^[a-z][a-z0-9]*-[1-9][0-9]*$`)
	for _, word := range regexp.MustCompile(`[A-Za-z0-9-]+`).FindAllString(s, -1) {
		parts := strings.Split(strings.ToLower(word), "-")
		for i := 1; i < len(parts); i++ {
			if pair := parts[i-1] + "-" + parts[i]; key.MatchString(pair) && !slices.Contains(keys, pair) {
				keys = append(keys, pair)
			}
		}
	}
	return keys
}

// pullLink returns the address of a pull request that is only pretended.
func (t *task) pullLink() string {
	origin, _ := git(t.repo, "remote", "get-url", "origin") // Without one, the checkout gives the name.
	name := strings.TrimSuffix(filepath.Base(cmp.Or(origin, t.repo)), ".git")
	return "https://github.com/example/" + name + "/pull/7"
}

func (t *task) title() string {
	line, _, _ := strings.Cut(t.request, "\n")
	return line
}

func (t *task) branch() string  { return "feature/" + t.id }
func (t *task) sandbox() string { return filepath.Join(t.repo, ".factory-sandboxes", t.id) }
func (t *task) archive() string { return filepath.Join(t.repo, ".factory", t.id) }

// path names a file in the live run's directory.
func (t *task) path(name string) string { return filepath.Join(t.sandbox(), ".factory", t.id, name) }

// decision returns the gate status that said asks for, or "" if it is no answer.
func decision(said string) string {
	line, _, _ := strings.Cut(said, "\n")
	switch line = strings.TrimSpace(line); {
	case line == "approve":
		return "approved"
	case line == "stop":
		return "stop"
	case strings.HasPrefix(line, "changes: "):
		return "changes"
	}
	return ""
}

// waste says what is wrong with saying something to this task's driver now; see Entry.Waste.
func (t *task) waste(said string, firstMessage bool) string {
	run, err := t.load()
	if err != nil {
		return ""
	}
	relaunch := strings.HasPrefix(said, skillOpen)
	gate := run.gateAt("pending")
	answer := gate != "" && decision(said) != ""
	switch {
	case run.final():
		return "ended"
	case run.Status == "needs-human" || t.abandoned(run):
		if !relaunch {
			return "ended"
		}
	case gate != "" && run.Mode == "interactive":
		if !answer && (!relaunch || !firstMessage) {
			return "waiting"
		}
	}
	return ""
}
