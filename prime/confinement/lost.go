package confinement

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/agent/home"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// SystemFolders are those of the system's in which a credential may lie. Every run sees them.
var SystemFolders = []string{"/etc", "/opt", "/usr"}

// Lost returns a sentence for each credential that the operator has and a run would not, with the setting that would
// allow it. None holds a secret. Call it after [Trial.Daemon], which finds some of them.
func (t *Trial) Lost() []string {
	if !t.IsConfined() {
		return nil
	}
	return slices.Concat(t.lostFiles(), t.lostVariables(), t.lostSigningKey(), t.notes)
}

func lostWithout(what, setting string) string {
	return fmt.Sprintf("A run cannot use %s without `%s`.", what, setting)
}

func (t *Trial) lostFiles() (lost []string) {
	l := t.launch
	policy := l.sandbox(nil).Policy
	shown := slices.Concat(SystemFolders, policy.Read, policy.Write)
	for _, loss := range (home.Home{Real: l.realHome(), Env: l.Env}).Lost() {
		if !slices.ContainsFunc(shown, func(path string) bool { return strings.HasPrefix(loss.Path+"/", path+"/") }) {
			lost = append(lost, lostWithout(loss.What, "confine.read: ["+loss.Path+"]"))
		}
	}
	return lost
}

// lostVariables looks only at the env files, since a shell has many variables that were never meant for a run.
func (t *Trial) lostVariables() (lost []string) {
	l := t.launch
	filesOnly := *l.Settings
	filesOnly.Environ = nil
	fromFiles, _ := filesOnly.EnvironmentAt(l.Run.Repo, nil) // The trial's environment was read from them.
	for _, name := range clone.TokenAliases(l.Env) {
		if factory.Getenv(fromFiles, name) != "" {
			lost = append(lost, lostWithout(name+", which holds a GitHub token,", "confine: off"))
		}
	}
	return lost
}

func (t *Trial) lostSigningKey() (lost []string) {
	for _, refused := range t.launch.folder().Refusals() {
		if isSigning(refused) {
			lost = append(lost, lostWithout("your key to sign its commits", refused.Setting))
		}
	}
	return lost
}

// isSigning tells the refusal that a launch notes beforehand, whether or not the run comes to make a commit.
func isSigning(refused run.Refusal) bool {
	return strings.HasPrefix(refused.What, "to sign its commits")
}
