package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCaptureShell(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for _, link := range []string{dir + "/fnm_multishells/7_1", dir + "/profiles/default"} {
		if err := errors.Join(os.Mkdir(filepath.Dir(link), 0o700), os.Symlink(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{
		"PATH":        dir + "/fnm_multishells/7_1:.:/it's $here::bin:" + dir + "/profiles/default:/it's $here",
		"HTTPS_PROXY": "http://me:s3cret@proxy.invalid", "http_proxy": "me:s3cret@proxy.invalid:3128",
		"ALL_PROXY":  "http://proxy.invalid/?key=s3cret",
		"HTTP_PROXY": "http://proxy.invalid", "no_proxy": ".corp",
		"SSL_CERT_FILE": "/opt/openssl@3/cert.pem", "GH_TOKEN": "s3cret",
	}
	shell, withheld := CaptureShell(func(name string) string { return env[name] })
	got, err := ReadShell(write(t, "shell.json", string(shell.Bytes())))
	want := Shell{
		"PATH":       dir + ":/it's $here:" + dir + "/profiles/default",
		"HTTP_PROXY": "http://proxy.invalid", "no_proxy": ".corp", "SSL_CERT_FILE": "/opt/openssl@3/cert.pem",
	}
	wantWithheld := []string{"HTTPS_PROXY", "ALL_PROXY", "http_proxy"}
	if diff := cmp.Diff(want, got) + cmp.Diff(wantWithheld, withheld); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestReadShellThatIsMissingOrBroken(t *testing.T) {
	t.Parallel()
	if s, err := ReadShell(filepath.Join(t.TempDir(), "shell.json")); s != nil || err != nil {
		t.Errorf("a missing file: %v, %v", s, err)
	}
	if _, err := ReadShell(write(t, "shell.json", "{")); err == nil || !strings.Contains(err.Error(), "feature-factory setup") {
		t.Errorf("a broken file: %v", err)
	}
}

func TestAdoptingAShellReplacesTheLast(t *testing.T) {
	for _, name := range shellVariables {
		t.Setenv(name, "") // This has the variable restored when the test ends.
	}
	own := []string{"PATH=/bin:/own", "HTTPS_PROXY=own"}
	for _, step := range []struct {
		shell   Shell
		decided []string
		process string
	}{
		{
			Shell{"PATH": "/nvm:/bin", "HTTPS_PROXY": "a", "NO_PROXY": "b"},
			[]string{"HTTPS_PROXY=a", "PATH=/nvm:/bin:/own", "NO_PROXY=b"},
			"/nvm:/bin:/own a b",
		},
		{Shell{"PATH": "/volta"}, []string{"PATH=/volta:/bin:/own"}, "/volta:/bin:/own own "},
		{nil, nil, "/bin:/own own "},
	} {
		decided, err := step.shell.Adopt(own)
		process := os.ExpandEnv("$PATH $HTTPS_PROXY $NO_PROXY")
		if err != nil || process != step.process || !slices.Equal(decided, step.decided) {
			t.Errorf("%v: decided %q, and the process has %q; %v", step.shell, decided, process, err)
		}
	}
}
