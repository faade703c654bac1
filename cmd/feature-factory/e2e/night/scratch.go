package night

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A scratch is a real repository with a morning's commits. Its merges share no code with the product's.
//
// For each pull request it also has a branch of one commit, named as its run is, with only its own work. To
// cherry-pick that is to squash it, as GitHub does once a stacked one has been retargeted and brought up to date.
type scratch struct {
	dir    string
	hashes map[int]string // It has git's name for each commit, by its number.
}

func importMorning(ctx context.Context, dir string, m Morning) (scratch, error) {
	var stream strings.Builder
	for _, c := range m.commits {
		writeCommit(&stream, "refs/night/"+c.id(), c)
		fmt.Fprintf(&stream, "get-mark :%d\n", c.number)
	}
	for i, p := range m.pulls {
		own := &commit{number: len(m.commits) + 1 + i, parents: []*commit{p.head.taken}, text: p.head.text}
		writeCommit(&stream, "refs/heads/"+p.ID, own)
	}
	fmt.Fprintf(&stream, "reset refs/heads/%s\nfrom :1\n", trunkName)

	s := scratch{dir: dir, hashes: map[int]string{}}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return s, err
	}
	if _, err := s.git(ctx, "", "init", "--quiet", "--template=", "--initial-branch="+trunkName); err != nil {
		return s, err
	}
	hashes, err := s.git(ctx, stream.String(), "fast-import", "--quiet")
	if err != nil {
		return s, err
	}
	for i, hash := range strings.Fields(hashes) {
		s.hashes[m.commits[i].number] = hash
	}
	return s, s.reset(ctx)
}

// writeCommit writes a commit as git fast-import reads it.
func writeCommit(stream *strings.Builder, ref string, c *commit) {
	fmt.Fprintf(stream, "commit %s\nmark :%d\n", ref, c.number)
	fmt.Fprintf(stream, "committer night <night@localhost> %d +0000\n", evening.Unix()+int64(c.number))
	fmt.Fprintf(stream, "data <<END\n%s\nEND\n", c.id())
	for i, parent := range c.parents {
		fmt.Fprintf(stream, "%s :%d\n", []string{"from", "merge"}[i], parent.number)
	}
	files := map[string]bool{}
	for at := range c.text {
		files[at.file] = true
	}
	const gap = "1\n2\n3\n4\n5\n" // It keeps changes to a file's two places from conflicting.
	for _, file := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(stream, "M 100644 inline %s\n", file)
		fmt.Fprintf(stream, "data <<END\n%s\n%s%s\nEND\n", c.text[place{file, 0}], gap, c.text[place{file, 1}])
	}
	stream.WriteString("\n")
}

// squash commits a pull request's own work to the trunk, or else returns the files in which it conflicts.
func (s scratch) squash(ctx context.Context, id string) (conflicts []string, err error) {
	if _, err := s.git(ctx, "", "cherry-pick", id); err != nil {
		return s.abandon(ctx, err)
	}
	return nil, nil
}

// try is [scratch.squash] that leaves the trunk as it was.
func (s scratch) try(ctx context.Context, id string) (conflicts []string, err error) {
	if _, err := s.git(ctx, "", "cherry-pick", "--no-commit", id); err != nil {
		return s.abandon(ctx, err)
	}
	return nil, s.reset(ctx)
}

// abandon undoes a merge that has failed. It returns the files that conflict, or the failure if there are none.
func (s scratch) abandon(ctx context.Context, failure error) (conflicts []string, err error) {
	unmerged, err := s.git(ctx, "", "diff", "--name-only", "--diff-filter=U")
	if err != nil || unmerged == "" {
		return nil, failure
	}
	return strings.Fields(unmerged), s.reset(ctx)
}

func (s scratch) reset(ctx context.Context) error {
	_, err := s.git(ctx, "", "reset", "--quiet", "--hard")
	return err
}

func (s scratch) env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_COMMITTER_NAME=night", "GIT_COMMITTER_EMAIL=night@localhost",
	}
}

func (s scratch) git(ctx context.Context, input string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = s.dir
	cmd.Env = s.env()
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, complaint.String())
	}
	return string(out), nil
}
