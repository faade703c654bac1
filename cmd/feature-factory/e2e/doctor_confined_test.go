package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/doctor"
	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/util/files"
)

// A doctorRig is a machine that is set up, and whose runs are confined.
type doctorRig struct {
	*rig.Rig
	temp string // its TMPDIR
}

func newDoctorRig(t *testing.T, keys ...string) doctorRig {
	t.Helper()
	r := rig.New(t, primesim.Script{})
	r.TurnConfinementOn(keys...)
	setUp(r)
	temp, err := os.MkdirTemp("/tmp", "d") //nolint:usetesting // t.TempDir is too long for a socket
	rig.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(temp) })
	r.Env = append(r.Env, "TMPDIR="+temp)
	return doctorRig{r, temp}
}

// A diagnosis is what doctor has printed.
type diagnosis struct {
	doctor.Report
	tb   testing.TB
	text string
}

// examine runs doctor, which must show no token, prompt no model and leave nothing behind.
func (r doctorRig) examine(args ...string) diagnosis {
	r.TB.Helper()
	out, _ := r.Command(append([]string{"doctor", "--json"}, args...)...).Output() // A failure shows in the findings.
	d := diagnosis{tb: r.TB, text: string(out)}
	rig.Must(r.TB, json.Unmarshal(out, &d.Report))
	if strings.Contains(d.text, "simulated-token") || strings.Contains(d.text, "hunter2") {
		r.TB.Errorf("a secret shows: %s", out)
	}
	if left := r.leftovers(); len(left) > 0 {
		r.TB.Errorf("doctor has left %q", left)
	}
	r.WantNoProcesses()
	r.WantPrompts(0)
	return d
}

func (r doctorRig) leftovers() (left []string) {
	state := r.Paths.State
	for _, pattern := range []string{state + "/doctor-*", state + "/runs/*", r.Paths.Sockets + "/doctor-*", r.temp + "/*"} {
		found, _ := filepath.Glob(pattern) // The patterns are valid.
		left = append(left, found...)
	}
	return left
}

// setScripts pushes a .factory.json to origin, and leaves the checkout without it.
func (r doctorRig) setScripts(config map[string]any) {
	r.TB.Helper()
	data, err := json.Marshal(config)
	rig.Must(r.TB, err)
	_, err = r.Origin.Add("main", map[string]string{".factory.json": string(data)})
	rig.Must(r.TB, err)
}

func (d diagnosis) withCode(code string) []doctor.Finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f doctor.Finding) bool { return f.Code != code })
}

// want checks that there is one finding with that code, and that it has the status and says each text.
func (d diagnosis) want(code string, status doctor.Status, texts ...string) {
	d.tb.Helper()
	found := d.withCode(code)
	isMissing := func(text string) bool { return !strings.Contains(found[0].Detail+"\n"+found[0].Fix, text) }
	if len(found) != 1 || found[0].Status != status || slices.ContainsFunc(texts, isMissing) {
		d.tb.Fatalf("want one %s finding that is %s and says %q:\n%s", code, status, texts, d.text)
	}
}

func (d diagnosis) wantNone(codes ...string) {
	d.tb.Helper()
	for _, code := range codes {
		if found := d.withCode(code); len(found) > 0 {
			d.tb.Errorf("doctor has found %+v", found)
		}
	}
}

// withAndWithoutService runs a test twice. Its machine calls start once it is ready for the service.
func withAndWithoutService(t *testing.T, test func(t *testing.T, start func(doctorRig))) {
	t.Helper()
	for name, start := range map[string]func(doctorRig){
		"alone":          func(doctorRig) {},
		"in the service": func(r doctorRig) { r.Serve() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

// listTree returns the name and the time of every file under a folder.
func listTree(t *testing.T, root string) (list []string) {
	t.Helper()
	rig.Must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			list = append(list, fmt.Sprint(path, info.ModTime()))
		}
		return err
	}))
	return list
}

func TestDoctorStartsPrimeConfined(t *testing.T) {
	t.Parallel()
	withAndWithoutService(t, func(t *testing.T, start func(doctorRig)) {
		t.Helper()
		r := newDoctorRig(t)
		rig.Must(t, os.RemoveAll(string(r.Origin))) // It needs no remote.
		start(r)
		before := listTree(t, r.Repo)
		d := r.examine()
		d.want("confine", doctor.OK, "the sandbox starts", "processes", "memory")
		d.want("prime.daemon", doctor.OK, "starts confined")
		d.want("skill", doctor.OK)
		d.want("models", doctor.OK)
		d.wantNone("confine.off", "confine.network", "confine.paths", "confine.credentials", "verify")
		if !slices.Equal(before, listTree(t, r.Repo)) {
			t.Error("the checkout was written")
		}
	})
}

func TestDoctorStartsPrimeConfinedWithoutARepository(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	r.Configure("") // This drops any repository that setup has added.
	r.Repo = r.Programs()
	d := r.examine("--verify")
	d.want("prime.daemon", doctor.OK, "starts confined")
	d.want("repo", doctor.Warn)
	d.wantNone("verify")
}

func TestDoctorFindsAPathThatConfinedPrimeLacks(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	needed := filepath.Join(r.Home, "documents", "licence")
	r.WriteFile(needed, "")
	wrapper := r.Program("wrapped-prime", fmt.Sprintf(`cat %q && exec %q "$@"`, needed, r.Prime.Exe))
	r.Configure("prime: " + wrapper)
	r.examine().want("prime.daemon", doctor.Fail, needed, "confine.read")

	r.TurnConfinementOn("read: [~/documents]")
	r.Configure("prime: " + wrapper)
	r.examine().want("prime.daemon", doctor.OK)
}

func TestDoctorSeesTheSpecialistsOfTheCheckout(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	r.WriteFile(r.Repo+"/.prime/agent/feature-factory.json", `{"profiles": {"builder": {"model": "sim/typo"}}}`)
	r.examine().want("models", doctor.Fail, "sim/typo")
}

func TestDoctorWarnsOfWeakConfinement(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t, "network: host", "read: [~/absent, ~/programs]")
	d := r.examine()
	d.want("confine.network", doctor.Warn, "the mesh")
	d.want("confine.paths", doctor.Warn, "exist: "+r.Home+"/absent\n")

	r.Configure(fmt.Sprintf("repos: [{name: shop, path: %q, confine: off}]", r.Repo))
	r.WriteFile(r.Home+"/.netrc", "password hunter2")
	d = r.examine()
	d.want("confine.off", doctor.Warn, "your GitHub token")
	d.want("prime.daemon", doctor.OK, "it starts, and")
	d.wantNone("confine", "confine.network", "confine.paths", "confine.credentials")
}

func TestDoctorNamesLostCredentials(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	r.WriteFile(r.Home+"/.npmrc", "//registry.example/:_authToken=hunter2")
	r.WriteFile(r.Home+"/.aws/credentials", "aws_secret_access_key=hunter2")
	r.WriteFile(r.Home+"/.prime/agent/auth.json", `{"locked": {"type": "api_key", "key": "!exit 1"}}`)
	r.WriteEnvFile(append(primesim.Env(), "NODE_AUTH_TOKEN=simulated-token-0123456789", "NPM_TOKEN=hunter2-hunter2")...)
	rig.Tool(t, r.Repo, "git", "config", "commit.gpgsign", "true")
	d := r.examine()
	d.want("confine.credentials", doctor.Warn,
		"confine.read: ["+r.Home+"/.npmrc]",
		"confine.read: ["+r.Home+"/.aws/credentials]",
		"confine.write: ["+r.Home+"/.gnupg]",
		"NODE_AUTH_TOKEN, which holds a GitHub token, without `confine: off`",
		`"locked"`)
	lost := d.withCode("confine.credentials")[0].Detail
	if strings.Contains(lost, "NPM_TOKEN") || strings.Contains(lost, "GH_TOKEN") {
		t.Errorf("a run does not miss those variables: %s", lost)
	}

	r.WriteEnvFile(primesim.Env()...)
	r.WriteFile(r.Home+"/.prime/agent/auth.json", "{}")
	rig.Tool(t, r.Repo, "git", "config", "gpg.format", "ssh")
	rig.Tool(t, r.Repo, "git", "config", "user.signingkey", r.Home+"/keys/signing")
	r.TurnConfinementOn("read: [~/.npmrc, ~/.aws, ~/keys]")
	r.examine().wantNone("confine.credentials")
}

func TestDoctorTakesOneTurnWithAnExpiredLogin(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	r.WriteFile(r.Home+"/.prime/agent/auth.json", `{"sim": {"type": "oauth", "access": "a", "refresh": "r", "expires": 1}}`)
	r.Configure("profiles: {default: {model: sim/driver}, quick: {model: sim/specialist}}")
	const untilNextTurn = 29 * time.Second
	began := time.Now()
	r.examine().want("prime.daemon", doctor.OK)
	if !files.Exists(r.Home + "/.prime/agent/feature-factory-turns.json") {
		t.Error("doctor has taken no turn")
	}
	if took := time.Since(began); took >= untilNextTurn {
		t.Errorf("doctor took %v, so its launches have waited for each other's turns", took)
	}
}

func TestDoctorGivesTheRemedyIfTheSandboxCannotStart(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has bubblewrap")
	}
	r := newDoctorRig(t)
	r.Program("bwrap", "echo 'bwrap: Unknown option --clearenv' >&2; exit 1")
	d := r.examine("--verify")
	d.want("confine", doctor.Fail, "Install a newer version", "confine: off")
	d.want("verify", doctor.Warn, "not run")
	d.wantNone("prime.daemon")
}

func TestDoctorVerifiesAsARunWould(t *testing.T) {
	t.Parallel()
	withAndWithoutService(t, func(t *testing.T, start func(doctorRig)) {
		t.Helper()
		r := newDoctorRig(t)
		r.WriteEnvFile(append(primesim.Env(), "FLAVOUR=plain")...)
		r.setScripts(map[string]any{
			"bootstrap": "echo once >>~/.cache/builds && touch built && git fetch -q origin",
			"verify": fmt.Sprintf(`set -ex; test -f built; test "$FLAVOUR" = plain; git log -1; test ! -e %q; test ! -e %q; `+
				`test -z "$(env | grep simulated-token)"`, r.Paths.Env, r.Paths.Shell),
		})
		start(r)
		before := listTree(t, r.Repo)
		for range 2 {
			r.examine("--verify").want("verify", doctor.OK, "bootstrap and verify passed on main")
		}
		builds, err := os.ReadFile(filepath.Join(r.Paths.StateDir().Caches(r.Repo), ".cache", "builds"))
		if string(builds) != "once\nonce\n" {
			t.Errorf("the repository's cache has %q: %v", builds, err)
		}
		if !slices.Equal(before, listTree(t, r.Repo)) {
			t.Error("the checkout was written")
		}
	})
}

func TestDoctorSaysWhyVerifyFails(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	database, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer database.Close()
	r.WriteFile(r.Home+"/fixtures/orders", "")
	r.WriteEnvFile(append(primesim.Env(), "SHOP_PASSWORD=hunter2-hunter2")...)
	connect := fmt.Sprintf("no_proxy= NO_PROXY= git ls-remote http://%s/ 2>/dev/null; ", database.Addr())
	r.setScripts(map[string]any{"verify": connect + `echo "logging in with $SHOP_PASSWORD"; cat ~/fixtures/orders`})
	port := fmt.Sprintf("confine.ports: [%d]", database.Addr().(*net.TCPAddr).Port)
	d := r.examine("--verify")
	d.want("verify", doctor.Fail, "verify exited with 1", "logging in with", "fixtures/orders", port, "confine.read")

	r.TurnConfinementOn("read: [~/fixtures]")
	r.examine("--verify").want("verify", doctor.Warn, "verify passed", port)
}

func TestDoctorJudgesEachEndOfTheCommands(t *testing.T) {
	t.Parallel()
	type config = map[string]any
	for name, c := range map[string]struct {
		config config
		off    bool
		status doctor.Status
		says   string
	}{
		"no commands": {config: config{}, status: doctor.Warn, says: "no bootstrap and no verify"},
		"bootstrap":   {config: config{"bootstrap": "exit 3", "verify": "true"}, status: doctor.Fail, says: "bootstrap exited with 3"},
		"too slow":    {config: config{"verify": "sleep 600", "verify_timeout_ms": 300}, status: doctor.Fail, says: "after 300ms"},
		"unavailable": {config: config{"verify": "exit 75", "verify_unavailable_exit": 75}, status: doctor.Warn, says: "with 75"},
		"invalid":     {config: config{"verify": 1}, status: doctor.Fail, says: ".factory.json is invalid"},
		"unconfined":  {config: config{"verify": `test -d ~/programs -a -n "$GH_TOKEN"`}, off: true, status: doctor.OK, says: "passed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDoctorRig(t)
			if c.off {
				r.WriteFile(r.Paths.Config, "confine: off")
			}
			r.setScripts(c.config)
			r.examine("--verify").want("verify", c.status, c.says)
		})
	}
}

func TestDoctorVerifiesARepositoryByURL(t *testing.T) {
	t.Parallel()
	r := newDoctorRig(t)
	r.Configure(fmt.Sprintf("repos: [{name: shop, url: %q}]", "file://"+r.Origin))
	d := r.examine("--verify")
	d.want("prime.daemon", doctor.OK)
	d.want("verify", doctor.OK, "of shop")
}

func TestAnInterruptedVerifyLeavesNothing(t *testing.T) {
	t.Parallel()
	withAndWithoutService(t, func(t *testing.T, start func(doctorRig)) {
		t.Helper()
		r := newDoctorRig(t)
		r.setScripts(map[string]any{"verify": "touch ~/.cache/begun; sleep 600"})
		start(r)
		cmd := r.Command("doctor", "--verify")
		rig.Must(t, cmd.Start())
		begun := filepath.Join(r.Paths.StateDir().Caches(r.Repo), ".cache", "begun")
		rig.Eventually(t, "verify to begin", func() bool { return files.Exists(begun) })
		mark := filepath.Base(r.leftovers()[0])
		if !agent.Working(mark) {
			t.Errorf("no process has the mark %s", mark)
		}

		rig.Must(t, cmd.Process.Signal(syscall.SIGINT))
		if cmd.Wait() == nil {
			t.Error("doctor has succeeded")
		}
		rig.Eventually(t, "nothing to be left", func() bool {
			_, found := agent.Marked(mark)
			return !found && len(r.leftovers()) == 0
		})
	})
}
