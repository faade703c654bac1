package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadEnv(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	const content = `# it's a comment, with a $ in it
A=overridden
A=plain

  export	B = spaced out   # one # two
C="double # quoted\nline"  # comment
D='pa$WORD ${X} \n "kept"'
E=
F= # nothing
G=a#b==
H="first
# second"
I=~/bin
J='~/bin'
K=back\slash
`
	want := []string{
		"A=plain", "B=spaced out", "C=double # quoted\nline", `D=pa$WORD ${X} \n "kept"`, "E=", "F=", "G=a#b==",
		"H=first\n# second", "I=/home/user/bin", "J=~/bin", `K=back\slash`,
	}
	for form, content := range savedForms(t, content) {
		got, err := ReadEnv(write(t, "env", content))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", form, err, diff)
		}
	}
}

func TestReadEnvNamesTheLineAndHidesItsText(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"s3cret":             "expected KEY=value",
		"TOKEN: s3cret":      "expected KEY=value",
		"MY TOKEN=s3cret":    "expected KEY=value",
		"TOKEN=s3cret\x00":   "expected KEY=value",
		`TOKEN="s3cret`:      "closing quote",
		`TOKEN='s3cret'more`: "closing quote",
		"TOKEN=“s3cret”":     "curly quotes",
		"TOKEN=s3cret$ABC":   "single quotes",
		`TOKEN="s3cret$ABC"`: "single quotes",
		"TOKEN=$(s3cret)":    "not expanded",
		`TOKEN="s3cret\d"`:   "only escape",
		`TOKEN='s3cret\'`:    "cannot be read",
	} {
		path := write(t, "env", "A='two\nlines'\n"+line+"\nB=s3cret\n")
		_, err := ReadEnv(path)
		if err == nil || !strings.HasPrefix(err.Error(), path+":3: ") || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want line 3 and %q", line, err, want)
		}
	}
}

func TestReadEnvMissing(t *testing.T) {
	t.Parallel()
	if _, err := ReadEnv(filepath.Join(t.TempDir(), "env")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}
