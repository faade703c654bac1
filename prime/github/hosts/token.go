package hosts

import (
	"net/url"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// placeholder is a run's GH_TOKEN on an Enterprise Server. The feature skill parks a run whose GH_TOKEN is empty,
// although gh reads that variable only for github.com and ghe.com.
const placeholder = "unused-see-GH_ENTERPRISE_TOKEN"

// These are in gh's order of precedence.
var (
	cloudVariables  = []string{"GH_TOKEN", "GITHUB_TOKEN"}
	serverVariables = []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	tokenVariables  = slices.Concat(cloudVariables, serverVariables)
)

// A Variable is the name of an environment variable that holds a token.
type Variable string

// Value returns the token.
func (v Variable) Value(env []string) string { return getenv(env, string(v)) }

// Usual returns the variable in which an operator should put the host's token.
func (h Host) Usual() Variable { return Variable(h.variables()[0]) }

func (h Host) variables() []string {
	if h.isCloud() {
		return cloudVariables
	}
	return serverVariables
}

// Token returns the variable of env that holds the host's token, or a refusal if none does.
// file is where the refusal tells the operator to put one.
func (h Host) Token(env []string, file string) (Variable, error) {
	if h.isCloud() {
		return h.cloudToken(env, file)
	}
	if variable := firstSet(env, serverVariables); variable != "" && h.is(Named(env)) {
		return variable, nil
	}
	return "", refusal.New("there is no GH_ENTERPRISE_TOKEN for the Enterprise Server %s", h).
		Then("Put GH_HOST=%s in %s, with the Server's token in GH_ENTERPRISE_TOKEN and not in GH_TOKEN, "+
			"which gh sends to github.com.", h, file)
}

func (h Host) cloudToken(env []string, file string) (Variable, error) {
	named := Named(env)
	variable := firstSet(env, cloudVariables)
	if variable == "" {
		return "", refusal.New("there is no GH_TOKEN for %s", h).Then("Put GH_TOKEN=<a GitHub token> in %s.", file)
	}
	if named.isCloud() && named != h || mayBeServers(variable.Value(env), env) {
		return "", refusal.New("%s is not sent to %s, since it may be the token of %s, which GH_HOST names", variable, h, named).
			Then("Keep the token of %s in %s only. Give this repository an env_file with GH_HOST=%s and a GH_TOKEN of its own.",
				named, named.Usual(), h)
	}
	return variable, nil
}

// mayBeServers reports whether the value of one of cloudVariables may be the token of the Server
// that GH_HOST names. It may be if it equals that token, or if the Server has no other.
func mayBeServers(value string, env []string) bool {
	if !Named(env).isServer() {
		return false
	}
	isCopy := slices.ContainsFunc(serverVariables, func(name string) bool { return getenv(env, name) == value })
	return isCopy || firstSet(env, serverVariables) == ""
}

// TokenAt returns the variable that holds the token for a git remote's web address, or "" if that address may have none.
func TokenAt(address *url.URL, env []string) Variable {
	if !IsPrivate(address) {
		return ""
	}
	variable, _ := parse(address.Host).Token(env, "") // git may have other credentials, so the refusal is of no use.
	return variable
}

// ForGit returns env for a git command that talks to the remote at address. A credential
// helper of the user's may hand any host the token that it finds, so a web host that has
// no token of its own is left none to find. Other kinds of address use no such helper.
func ForGit(address string, env []string) []string {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	if scheme != "https" && scheme != "http" {
		return env
	}
	var kept Variable
	if u, err := url.Parse(address); err == nil { // git takes addresses that Go does not, such as one with a bare %.
		kept = TokenAt(u, env)
	}
	return without(env, func(name string) bool { return slices.Contains(tokenVariables, name) && name != string(kept) })
}

// ForRun returns env as the run of a feature gets it. There gh goes to the repository's own
// host unless it is told another, and has no other host's token. If the host has no token, env has none.
func ForRun(remote Remote, env []string) []string {
	given := without(env, func(name string) bool { return slices.Contains(tokenVariables, name) })
	host, err := For(remote, env, "")
	if err != nil {
		return given
	}
	given = without(given, func(name string) bool { return name == "GH_HOST" })
	given = append(given, "GH_HOST="+string(host))
	variable, err := host.Token(env, "")
	if err != nil {
		return given
	}
	given = append(given, string(host.Usual())+"="+variable.Value(env))
	if host.isServer() {
		given = append(given, "GH_TOKEN="+placeholder)
	}
	// Package managers read this one, and gh does not while GH_TOKEN is set.
	if value := getenv(env, "GITHUB_TOKEN"); value != "" && !mayBeServers(value, env) {
		given = append(given, "GITHUB_TOKEN="+value)
	}
	return given
}

// Beneath returns env, made safe for layer to be laid over it. If layer names another GH_HOST, the token that env has
// for its own host is removed, so that it does not pass to the new one.
func Beneath(env, layer []string) []string {
	old, next := Named(env), Named(layer)
	if old == "" || next == "" || old.is(next) || old == Public && next.isServer() {
		return env
	}
	return without(env, func(name string) bool {
		isCopy := slices.Contains(cloudVariables, name) && mayBeServers(getenv(env, name), env)
		return isCopy || slices.Contains(old.variables(), name)
	})
}

// firstSet returns the first of the variables that holds a token, or "".
func firstSet(env, names []string) Variable {
	for _, name := range names {
		if value := getenv(env, name); value != "" && value != placeholder {
			return Variable(name)
		}
	}
	return ""
}

func without(env []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return drop(name)
	})
}

// getenv returns a variable's last value in KEY=value entries.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
