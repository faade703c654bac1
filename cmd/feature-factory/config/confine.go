package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"feature-factory/prime/proxy"
	"feature-factory/prime/settings"
)

// readConfine reads a confine section. Its lists add to those that it inherits, and its other values replace theirs.
func (r *reader) readConfine(n *yaml.Node, inherited settings.Confine) settings.Confine {
	c := inherited
	if unset(n) {
		return c
	}
	r.key = "confine"
	if n.Kind != yaml.MappingNode {
		value(r, &c.Off, isOff)(n)
		return c
	}
	var own settings.Confine
	var ports []string
	r.fields(n, fields{
		"read":    list(r, &own.Read, r.sharedPath),
		"write":   list(r, &own.Write, r.sharedPath),
		"repos":   list(r, &own.Repos, repository),
		"ports":   list(r, &ports, port),
		"hosts":   list(r, &own.Hosts, host),
		"network": value(r, &c.HostNetwork, isHostNetwork),
	})
	for _, text := range ports {
		number, _ := strconv.Atoi(text) // A bad one has been reported.
		own.Ports = append(own.Ports, number)
	}
	c.Off = false
	c.Read = slices.Concat(c.Read, own.Read)
	c.Write = slices.Concat(c.Write, own.Write)
	c.Repos = slices.Concat(c.Repos, own.Repos)
	c.Ports = slices.Concat(c.Ports, own.Ports)
	c.Hosts = slices.Concat(c.Hosts, own.Hosts)
	if c.HostNetwork && len(c.Hosts) > 0 {
		r.fail(n, "confine: hosts cannot hold on the machine's own network: remove either hosts or network")
	}
	return c
}

func isOff(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "off", "false", "no":
		return true, nil
	case "on", "true", "yes":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off: to allow more, write keys such as read: [~/.npmrc] under it", s)
}

func isHostNetwork(s string) (bool, error) {
	network, err := oneOf(s, "network", []string{"own", "host"})
	return network == "host", err
}

// sharedPath reads a path that a confined run may use.
func (r *reader) sharedPath(s string) (string, error) {
	path, err := r.path(s)
	home := filepath.Clean(os.Getenv("HOME"))
	if err == nil && strings.HasPrefix(home+"/", strings.TrimSuffix(path, "/")+"/") {
		return "", fmt.Errorf("%s holds all of your home: list what is needed of it, or write confine: off", path)
	}
	return path, err
}

func repository(s string) (string, error) {
	s, err := word(s)
	if err == nil && !regexp.MustCompile(`^[\w.-]+/[\w.-]+$`).MatchString(s) {
		return "", errors.New("expected a repository's name, such as example/lib") // An address may hold a password.
	}
	return strings.TrimSuffix(s, ".git"), err
}

// firstOpenPort is the lowest on which a process without privileges may listen.
const firstOpenPort = 1024

func port(s string) (string, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 1 || n > 65535 {
		return "", fmt.Errorf("%q is not a port such as 5432", s)
	}
	if n < firstOpenPort {
		return "", fmt.Errorf("a confined run cannot listen for port %d: serve on one above 1023, or set network: host", n)
	}
	return strconv.Itoa(n), nil
}

func host(s string) (string, error) {
	s, err := word(s)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(s, "/@") { // It is not quoted, since it may hold a password.
		return "", errors.New("expected a host, such as pkg.example, and not an address")
	}
	return s, proxy.CheckHost(s)
}
