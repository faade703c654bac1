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
func (e *exam) checkShell() []Finding {
	t := topic{"shell", "Saved shell"}
	saved, err := config.ReadShell(e.Paths.Shell)
	if err != nil {
		return t.fail(err)
	}
	const fix = "Run `feature-factory setup` in the shell whose programs, proxy and certificates runs should use."
	if saved == nil {
		return t.warn(refusal.New("there is none, so runs find only what the service was started with").Then(fix))
	}
	own, withheld := config.CaptureShell(func(name string) string { return factory.Getenv(e.Launch.Environ, name) })

	var differences []string
	for _, program := range []string{e.Config.Prime, "node", "gh", "git"} {
		found := searchpath.Find(own["PATH"], program)
		if found != "" && !filepath.IsAbs(program) && !sameFile(found, searchpath.Find(saved["PATH"], program)) {
			differences = append(differences, fmt.Sprintf("this shell's %s, %s", program, found))
		}
	}
	for _, name := range e.Paths.MissingFromEnv(own.Names()) { // checkEnv reports a broken file
		if name != "PATH" && own[name] != saved[name] {
			differences = append(differences, "this shell's "+name)
		}
	}
	if len(differences) > 0 {
		return t.warn(refusal.New("it does not give runs %s", strings.Join(differences, "; ")).Then(fix))
	}
	if missing := strings.Join(e.Paths.MissingFromEnv(withheld), " and "); missing != "" {
		return t.warn(refusal.New("it lacks %s, since a proxy that may hold a password is not saved", missing).Then("Put %s in %s.", missing, e.Paths.Env))
	}
	return t.ok("runs get its %s", strings.Join(saved.Names(), ", "))
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // nil if it is missing, which is the same as no file
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
