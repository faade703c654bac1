package confine_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/confine"
	"feature-factory/prime/confine/confinetest"
	"feature-factory/prime/refusal"
)

func TestASocketOutsideCannotBeReached(t *testing.T) {
	onMachine(t, func(m *machine) {
		script := m.dial(m.listen("unix", m.path("tools/socket")))
		m.policy.HostNetwork = true
		m.denies(script)
		m.policy.Read = []string{m.path("tools")}
		m.allows(script)
		m.policy.Hide = append(m.policy.Hide, m.path("tools/socket"))
		m.denies(script)
	})
}

func TestAnAbstractSocketNeedsTheMachinesNetwork(t *testing.T) {
	onMachine(t, func(m *machine) {
		script := m.dial(m.listen("unix", "@"+m.home))
		m.denies(script)
		m.policy.HostNetwork = true
		m.allows(script)
	})
}

func TestALoopbackPortNeedsTheMachinesNetwork(t *testing.T) {
	onMachine(t, func(m *machine) {
		script := m.dial(m.listen("tcp", "127.0.0.1:0"))
		m.denies(script)
		m.policy.HostNetwork = true
		m.allows(script)
	})
}

func TestAProcessOutsideCannotBeSeenOrSignalled(t *testing.T) {
	onMachine(t, func(m *machine) {
		pid := m.startDecoy()
		for _, script := range []string{
			fmt.Sprintf("grep -q DECOY /proc/%d/environ", pid),
			fmt.Sprintf("grep -q cat /proc/%d/cmdline", pid),
			fmt.Sprintf("kill -CONT %d", pid),
		} {
			m.denies(script)
			succeed(m.t, m.command(script))
		}
	})
}

// startDecoy starts a process outside the sandbox, which lasts as long as the test.
func (m *machine) startDecoy() int {
	m.t.Helper()
	cmd := exec.Command("/bin/cat")
	cmd.Env = []string{"DECOY=1"}
	input, err := cmd.StdinPipe()
	must(m.t, err)
	must(m.t, cmd.Start())
	m.t.Cleanup(func() {
		input.Close()
		must(m.t, cmd.Wait())
	})
	return cmd.Process.Pid
}

func TestTheParentsEnvironmentStaysOutside(t *testing.T) {
	confinetest.Need(t)
	if confinetest.RerunAsNonRoot(t) {
		return
	}
	t.Setenv("TOKEN", "decoy-token")
	m := newMachine(t)
	const script = "grep -q 'decoy.[t]oken' /proc/1/environ"
	m.denies(script)
	m.env = append(m.env, "TOKEN=decoy-token")
	m.allows(script)
	m.denies("grep -q 'decoy.[t]oken' /proc/1/cmdline")
}

func TestLibrariesAreLoadedOnlyInside(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.env = append(m.env, "LD_LIBRARY_PATH="+m.work)
		m.allows(`test "$LD_LIBRARY_PATH" = "$PWD"`)
		m.denies("grep -q LD_LIBRARY_PATH /proc/1/environ")
	})
}

func TestVariablesThatNameUnusablePlacesAreDropped(t *testing.T) {
	onMachine(t, func(m *machine) {
		dropped := []string{
			"GOCACHE=" + m.path("cache"), "npm_config_cache=" + m.path("tools"), "TMPDIR=/scratch",
			"SSH_AUTH_SOCK=" + m.path("agent"), "XDG_CONFIG_HOME=/settings",
		}
		kept := []string{"PIP_CACHE_DIR=" + m.work + "/pip", "CARGO_TARGET_DIR=out", "XDG_DATA_HOME=" + m.path("data"), "OTHER=/x"}
		m.policy.Read = []string{m.path("tools")}
		m.env = slices.Concat(m.env, dropped, kept)
		got := strings.Split(m.allows("env"), "\n")
		for _, variable := range slices.Concat(dropped, kept) {
			if want := slices.Contains(kept, variable); slices.Contains(got, variable) != want {
				m.t.Errorf("%s should be kept: %t", variable, want)
			}
		}
	})
}

func TestTheCommandKeepsItsArgumentsFilesAndExitCode(t *testing.T) {
	onMachine(t, func(m *machine) {
		extra, err := os.Open(m.path("tools/readme"))
		must(m.t, err)
		defer extra.Close()
		m.policy.Limits = confine.DefaultLimits()
		cmd := m.command(`echo "$0|$1|$(cat)|$(cat <&3)|$PWD"; exit 7`)
		cmd.Args = append(cmd.Args, "--bind", "two $words")
		cmd.Dir = ""
		cmd.Stdin = strings.NewReader("input")
		cmd.ExtraFiles = []*os.File{extra}
		output, _ := m.wrap(cmd).CombinedOutput()
		want := "--bind|two $words|input|public|" + m.home + "\n"
		if string(output) != want || cmd.ProcessState.ExitCode() != 7 {
			m.t.Errorf("got %q and %v, want %q and exit status 7", output, cmd.ProcessState, want)
		}
	})
}

func TestABubblewrapThatTheCommandCouldReplaceIsRefused(t *testing.T) {
	confinetest.Need(t)
	m := newMachine(t)
	lay(t, m.work, "bin/bwrap*")
	t.Setenv("PATH", filepath.Join(m.work, "bin"))
	if err := m.policy.Wrap(m.command(":")); !refusal.Is(err) || !strings.Contains(err.Error(), "could replace") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestABadPolicyIsRejected(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	lay(t, m.home, "self -> .")
	for want, policies := range map[string][]confine.Policy{
		"must be absolute": {{}, {RealHome: m.home, Read: []string{"tools"}}, {RealHome: m.home, Hide: []string{""}}},
		"Set HOME":         {{RealHome: "/"}},
		"a home of its own": {
			{RealHome: m.home, Write: []string{m.home + "/"}},
			{RealHome: m.home, Read: []string{m.path("self")}},
			{RealHome: m.home, Home: m.home},
			{RealHome: m.home, Temp: filepath.Dir(m.home)},
		},
	} {
		for _, policy := range policies {
			if err := policy.Wrap(m.command(":")); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", policy, err, want)
			}
		}
	}
}

// BenchmarkStart runs a program that does nothing, with this machine's toolchains in view and then with more paths.
// What confining adds to a start is the difference from the first figure.
func BenchmarkStart(b *testing.B) {
	confinetest.Need(b)
	m := newRealMachine(b)
	b.Run("unconfined", func(b *testing.B) {
		for b.Loop() {
			must(b, m.command(":").Run())
		}
	})
	for _, more := range []int{0, 30} {
		for i := range more {
			name := fmt.Sprintf("tools/%d/", i)
			lay(b, m.home, name)
			m.policy.Read = append(m.policy.Read, m.path(name))
		}
		b.Run(fmt.Sprintf("confined with %d more paths", more), func(b *testing.B) {
			for b.Loop() {
				cmd := m.wrap(m.command(":"))
				must(b, confine.Start(cmd))
				must(b, cmd.Wait())
			}
		})
	}
}
