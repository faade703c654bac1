package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/confine"
	"feature-factory/prime/confinement"
	"feature-factory/prime/pool/address"
	"feature-factory/prime/refusal"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/files"
)

var poolConfineTopic = topic{"pool.confine", poolTitle}

// checkPoolDefaults judges the confine section at the top of the file, which holds for any repository that is not listed.
func (c *checker) checkPoolDefaults(context.Context) []Finding {
	return checkSeparation(c.Config.Pool.URL, c.Config.Confine)
}

// checkPoolRuns fails a repository whose runs could reach the pool's database or read its password.
func (c *checker) checkPoolRuns(_ context.Context, repo target) []Finding {
	url := c.Config.Pool.URL
	if url == "" {
		return nil
	}
	allowed := c.confineOf(repo)
	findings := slices.Concat(checkSeparation(url, allowed), checkPasswordInVariables(url, repo.env))
	if len(findings) > 0 {
		return findings
	}
	return checkSharedFolders(url, repo.env)
}

// checkSeparation fails the settings that would give a run the database. Where confinement overrules one, the setting
// still does not do what the operator meant, and a file in a folder that a run sees would show once it is replaced.
func checkSeparation(url string, allowed settings.Confine) []Finding {
	const danger = "could reach the pool's database, and so command every machine"
	switch {
	case url == "":
		return nil
	case allowed.Off:
		return poolConfineTopic.fail(refusal.New("with `confine: off` a run %s", danger).
			Then("Remove that setting, or take this machine out of the pool."))
	case allowed.HostNetwork:
		return poolConfineTopic.fail(refusal.New("with `network: host` a run %s", danger).
			Then("Remove that setting, and list the ports that runs need under confine.ports."))
	}
	listed := slices.Concat(allowed.Read, allowed.Write)
	var findings []Finding
	for _, file := range address.Files(url) {
		if files.Exists(file) && liesIn(file, listed) {
			findings = append(findings, poolConfineTopic.fail(
				refusal.New("confine.read or confine.write takes in %s, which lets its reader into the pool's database", file).
					Then("List less, or move that file. The parameter passfile of pool.url names another password file."))...)
		}
	}
	for _, endpoint := range address.AllEndpoints(url) {
		findings = append(findings, checkEndpoint(endpoint, listed, allowed.Ports)...)
	}
	return findings
}

func checkEndpoint(endpoint string, listed []string, ports []int) []Finding {
	const fix = "Remove it there. Runs are refused that server anyway, so give their tests another one."
	port, _ := strconv.Atoi(address.Port(endpoint)) // Pgx has checked it.
	isSocket := filepath.IsAbs(endpoint)
	switch {
	case isSocket && files.Exists(endpoint) && liesIn(endpoint, listed):
		return poolConfineTopic.fail(
			refusal.New("confine.read or confine.write takes in %s, the socket of the pool's database", endpoint).Then(fix))
	case !isSocket && slices.Contains(ports, port) && address.MayBeLocal(endpoint):
		return poolConfineTopic.fail(refusal.New("confine.ports has %d, the port of the pool's database", port).Then(fix))
	}
	return nil
}

// checkPasswordInVariables fails an environment that has the password, by itself or in a URL.
func checkPasswordInVariables(url string, env []string) []Finding {
	config, err := address.Parse(url)
	if err != nil || config.Password == "" {
		return nil // checkDatabase reports what is wrong.
	}
	var names []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if value == config.Password || strings.Contains(value, ":"+config.Password+"@") {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return topic{"pool.password", poolTitle}.fail(
		refusal.New("every run can read the password of the pool's database in %s", strings.Join(names, " and ")).
			Then("Take that out of the env files, and start the service from a shell without it. Then change the password."))
}

// checkSharedFolders warns of a password file in a folder that every run sees, such as /etc.
func checkSharedFolders(url string, env []string) []Finding {
	file := address.PasswordFile(url)
	if !files.Exists(file) || !liesIn(file, slices.Concat(confinement.SystemFolders, confine.Toolchains(env))) {
		return nil
	}
	return topic{"pool.password", poolTitle}.warn(
		refusal.New("%s lies in a folder that runs see. It is hidden, but a run at work would see a file that replaces it", file).
			Then("Move it to ~/.pgpass, or beside config.yaml."))
}

// liesIn reports whether a file is one of the paths or lies in one, once links are followed.
func liesIn(file string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(physical(file)+"/", physical(path)+"/") })
}

func physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
