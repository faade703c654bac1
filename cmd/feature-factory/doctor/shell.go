package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/searchpath"
)

// checkShell compares doctor's own shell with the one that setup saved, which is
// all that a service can count on, whoever starts it next.
func (c *checker) checkShell() []Finding {
	t := topic{"shell", "Shell settings saved by setup"}
	saved, err := config.ReadShell(c.Paths.Shell)
	if err != nil {
		return t.fail(err)
	}
	const fix = "Run `feature-factory setup` in the shell whose programs, proxy and certificates runs should use."
	if saved == nil {
		return t.warn(refusal.New("there are none, so runs have only the PATH that the service was started with").Then(fix))
	}
	own, withheld := config.CaptureShell(func(name string) string { return factory.Getenv(c.Supervisor.Settings.Environ, name) })

	var differences []string
	for _, program := range []string{c.Config.Prime, "node", "gh", "git"} {
		found := searchpath.Find(own["PATH"], program)
		if found != "" && !filepath.IsAbs(program) && !sameFile(found, searchpath.Find(saved["PATH"], program)) {
			differences = append(differences, fmt.Sprintf("this shell's %s, %s", program, found))
		}
	}
	for _, name := range c.Paths.MissingFromEnv(own.Names()) { // checkEnv reports an env file that is broken.
		if name != "PATH" && own[name] != saved[name] {
			differences = append(differences, "this shell's "+name)
		}
	}
	if len(differences) > 0 {
		return t.warn(refusal.New("they do not give runs %s", strings.Join(differences, "; ")).Then(fix))
	}
	if missing := strings.Join(c.Paths.MissingFromEnv(withheld), " and "); missing != "" {
		return t.warn(refusal.New("they lack %s, since a proxy that may hold a password is not saved", missing).
			Then("Put %s in %s.", missing, c.Paths.Env))
	}
	return t.ok("runs get that shell's %s", strings.Join(saved.Names(), ", "))
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // It is nil if the file is missing, and then equals no other.
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
