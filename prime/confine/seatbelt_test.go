package confine

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata/seatbelt.txt")

func TestTheSeatbeltProfile(t *testing.T) {
	t.Parallel()
	const home = `/Users/Zoë O'Neil`
	routes := func(paths ...string) []route {
		var all []route
		for _, path := range paths {
			all = append(all, route{given: path, real: path})
		}
		return all
	}
	linked := route{given: home + "/.npmrc", real: home + "/dotfiles/npmrc", links: []string{home + "/.npmrc"}}
	options := newProfile(places{
		realHome: route{given: home, real: home},
		home:     home + "/state/1/home",
		caches:   home + "/state/caches",
		read:     append(routes(`/Volumes/a") (allow default) ;\`, home+"/state/1/work/fixed"), linked),
		write:    routes(home+"/state/1/work", "/Volumes/100%s=[a-z]*\nline"),
		hide:     routes(home+"/state", home+"/state/1/work/a/.env", "/private/tmp/service.sock"),
	}, []int{8377}).options()

	got := strings.Join(options, "\n") + "\n"
	got = strings.ReplaceAll(got, "-D\n", "-D ")
	const golden = "testdata/seatbelt.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("run with -update if this is meant (-want +got):\n%s", diff)
	}
	if strings.Contains(options[1], "/") {
		t.Errorf("a path is part of the program:\n%s", options[1])
	}
}

func TestSeatbeltGivesAHomeOfLinks(t *testing.T) {
	t.Parallel()
	top := trace(t.TempDir()).real
	in := func(name string) string { return filepath.Join(top, name) }
	for _, dir := range []string{"real/.cargo/bin", "real/.nvm/versions", "own/.nvm"} {
		if err := os.MkdirAll(in(dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	policy := Policy{
		RealHome: in("real"), Home: in("own"), Caches: in("caches"), Temp: in("tmp"),
		Read: []string{in("real/.cargo/bin"), in("real/.nvm"), in("real/.nvm/versions")},
	}
	located, err := policy.locate()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("/bin/sh", "-c", ":")
	cmd.Env = []string{"HOME=" + in("real"), "TMPDIR=/elsewhere"}
	if err := policy.wrapInSeatbelt(cmd, located); err != nil {
		t.Fatal(err)
	}

	if cmd.Path != sandboxExec || !strings.HasSuffix(strings.Join(cmd.Args, " "), " -- /bin/sh -c :") {
		t.Errorf("the command is %s %q", cmd.Path, cmd.Args)
	}
	if want := []string{"HOME=" + in("own"), "TMPDIR=" + in("tmp")}; !slices.Equal(cmd.Env, want) {
		t.Errorf("the environment is %q, want %q", cmd.Env, want)
	}
	for name, want := range map[string]string{
		"own/.cargo": "caches/.cargo", "own/.cargo/bin": "real/.cargo/bin", "own/.nvm/versions": "real/.nvm/versions",
	} {
		if got := trace(in(name)).real; got != in(want) {
			t.Errorf("%s leads to %s, want %s", name, got, want)
		}
	}
}
