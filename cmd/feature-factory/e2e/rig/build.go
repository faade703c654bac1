package rig

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Main sets these before any test runs.
var (
	Root    string // the directory that holds go.mod
	Binary  string // the program under test
	Version string // the version that it reports
)

// buildDir holds the programs that this test process has built.
var buildDir string

// Main builds the program and runs the tests. Under -short it does neither.
func Main(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short: these tests build and run the whole program")
		return
	}
	var err error
	buildDir, err = os.MkdirTemp("", "ff-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	if err := buildPresent(); err != nil {
		panic(err)
	}
	m.Run()
}

func buildPresent() error {
	var err error
	Root, err = runTool(".", "go", "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return err
	}
	Binary = filepath.Join(buildDir, "feature-factory")
	if err := build(Root, Binary, "-s -w -X main.commit=e2e"); err != nil {
		return err
	}
	said, err := runTool(Root, Binary, "version")
	Version = strings.TrimPrefix(said, "feature-factory ")
	return err
}

func build(source, program, ldflags string) error {
	_, err := runTool(source,
		"env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags="+ldflags, "-o", program, "./cmd/feature-factory")
	return err
}

// A Release is a version of the program that users have run, and whose state the present one must open.
type Release struct {
	Journal int // the version of the journal that it writes

	commit  string
	program func() (string, error) // builds it on the first call
}

// The releases, named for their journals' versions.
var (
	Release1 = newRelease(1, "9eb594a")
	Release3 = newRelease(3, "1f6c83d")
)

func newRelease(journal int, commit string) Release {
	return Release{Journal: journal, commit: commit, program: sync.OnceValues(func() (string, error) {
		source := filepath.Join(buildDir, commit)
		if err := os.Mkdir(source, 0o700); err != nil {
			return "", err
		}
		if _, err := runTool(Root, "git", "archive", "--output", filepath.Join(source, "source.tar"), commit); err != nil {
			return "", err
		}
		if _, err := runTool(source, "tar", "-xf", "source.tar"); err != nil {
			return "", err
		}
		program := filepath.Join(source, "feature-factory")
		return program, build(source, program, "-s -w")
	})}
}

// Program returns the release's executable, built from the repository's history. If the history
// lacks the release, it skips the test, or fails it if CI is set.
func (r Release) Program(tb testing.TB) string {
	tb.Helper()
	if _, err := runTool(Root, "git", "cat-file", "-e", r.commit+"^{commit}"); err != nil && os.Getenv("CI") == "" {
		tb.Skipf("the repository's history lacks the released commit %s; run: git fetch --unshallow", r.commit)
	}
	program, err := r.program()
	Must(tb, err)
	return program
}

// Tool runs some other program in dir, and returns what it prints. The program must succeed.
func Tool(tb testing.TB, dir string, command ...string) string {
	tb.Helper()
	out, err := runTool(dir, command...)
	Must(tb, err)
	return out
}

func runTool(dir string, command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "MAKEFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%q: %w\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
