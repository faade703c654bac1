package setup

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestOwnCommand(t *testing.T) {
	t.Parallel()
	for args, want := range map[string][]string{
		"":                                 {"pi"},
		"-- pi --model a=b -- x":           {"pi", "--model", "a=b", "--", "x"},
		"-- KEY=1 pi":                      {"env", "KEY=1", "pi"},
		"-- pi --feature-factory-docs":     {"pi", "--feature-factory-docs"},
		"-- KEY=1 pi -x --feature-factory": nil,
	} {
		if diff := cmp.Diff(want, OwnCommand(strings.Fields(args))); diff != "" {
			t.Errorf("%q: %s", args, diff)
		}
	}
}

// What repowire types must reach the dispatcher whole, and then do what the user's command did alone.
func TestWrappedCommandInAShell(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.script(m.binary, `shift; printf '%s\0' "$@"`)
	m.script(m.root+"/bin/pi", `printf '[%s]' "$KEY" "$@"`)
	run := func(command ...string) string {
		cmd := exec.Command("env", command...)
		cmd.Env = []string{"PATH=" + m.root + "/bin:" + os.Getenv("PATH"), "HOME=/home/user"}
		out, err := cmd.Output()
		m.must(err)
		return string(out)
	}
	for _, own := range []string{
		"pi", `pi --prompt "it's two words" ~/x $HOME`, "KEY='a b' pi -x", "export KEY=1 && pi 'a;b'",
		"pi $(echo sub)", "pi -x # a remark", "echo a dispatch -- b\npi", `sh -c 'pi "$@"' sh`,
	} {
		wrapped := wrap(m.binary, own)
		decide := func(extra string) []string {
			return OwnCommand(strings.Split(strings.TrimSuffix(run("sh", "-c", wrapped+extra), "\x00"), "\x00"))
		}
		if got := decide(" " + profileFlag); got != nil {
			t.Errorf("%s with the profile: %v", wrapped, got)
		}
		if got, want := run(decide(" --resume 'a b'")...), run("sh", "-c", own+" --resume 'a b'"); got != want {
			t.Errorf("%s: got %s, want %s", wrapped, got, want)
		}
		if dispatcher, got := unwrap(wrapped, "/elsewhere"); dispatcher != m.binary || got != own {
			t.Errorf("unwrap(%s) = %s, %s", wrapped, dispatcher, got)
		}
	}
	if dispatcher, _ := unwrap("/bin/other dispatch -- pi", m.binary); dispatcher != "" {
		t.Errorf("took %s for this program", dispatcher)
	}
}

func TestFindSpawn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.script(m.root+"/bin/tmux", `echo "session-of-$4"`)
	m.must(os.Symlink(m.repo, m.root+"/link"))
	expect := func(want Spawn) {
		t.Helper()
		if got := FindSpawn(t.Context(), m.getenv, m.root+"/link"); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	expect(Spawn{Silent: true})
	m.env["TMUX_PANE"] = "%3"
	expect(Spawn{Circle: "session-of-%3"})

	hints := ".cache/repowire/spawn-hints/" + fmt.Sprintf("%x", sha256.Sum256([]byte(m.repo+"::pi")))[:16] + ".json"
	m.write(hints, `[{"circle": "stale", "ts": 1.5}]`)
	expect(Spawn{Circle: "session-of-%3"})
	m.write(hints, fmt.Sprintf(`[{"circle": "earlier", "ts": %d}, {"circle": "dev", "ts": %[1]d.5}]`, time.Now().Unix()))
	expect(Spawn{Circle: "dev", Silent: true})
	const withMessage = `[{"circle": "dev", "ts": %d, "pending_first_turn": true}, {"circle": "dev", "ts": %[1]d}]`
	m.write(hints, fmt.Sprintf(withMessage, time.Now().Unix()))
	expect(Spawn{Circle: "dev"})
}
