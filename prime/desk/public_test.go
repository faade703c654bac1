package desk

import (
	"strings"
	"testing"

	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/settings"
)

func TestPublicKnowsTheServicesPlacesAndSecrets(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	machine := &d.read.Settings.Current().Machine
	machine.Environ = []string{"HOME=/home/ann", "TMPDIR=/var/scratch", "NPM_TOKEN=own-0123456789abcdef"}
	machine.ReadEnv = func(path string) ([]string, error) {
		return map[string][]string{"/etc/bank.env": {"BANK_API_KEY=other-0123456789abcdef"}}[path], nil
	}
	must(t, d.read.Settings.Serve(settings.Repo{Path: "/srv/bank", EnvFile: "/etc/bank.env"}))
	r := stored("ff-00000001", "/shop", asker)
	r.Host.Skills = []string{"/opt/skills/feature"}
	checkout := d.read.Dir.OwnCheckout(r.ID)
	runtest.EditBuild(&r, func(b *run.Build) {
		b.Checkout = checkout
		b.FactoryID = "42"
	})

	private := []string{
		d.read.Dir.Transcript(r.ID), "/home/ann/.netrc", "/var/scratch/a", "/srv/bank/main.go", "/etc/bank.env",
		"own-0123456789abcdef", "other-0123456789abcdef",
	}
	want := strings.Repeat("[local path] ", 5) + "[redacted] [redacted]"
	for _, about := range []run.Run{r, {}} {
		if got := d.Public("/shop", about)(strings.Join(private, " ")); got != want {
			t.Errorf("about %q: got %q, want %q", about.ID, got, want)
		}
	}
	text := checkout + "/.factory-sandboxes/42/a.go " + checkout + "/b.go /shop/c.go /opt/skills/feature/SKILL.md /api/orders"
	if got, want := d.Public("/shop", r)(text), "a.go b.go c.go [local path] /api/orders"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
