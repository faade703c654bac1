package repowire

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	defaultHost = "127.0.0.1"
	defaultPort = "8377"
)

// An Endpoint says where a daemon listens and which token it wants, if any.
type Endpoint struct{ URL, Token string }

// Address returns the daemon's host and port.
func (e Endpoint) Address() string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	usual := "80"
	if u.Scheme == "https" {
		usual = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual))
}

// ConfigPath returns the path of repowire's own config file, or "" if there is
// no home directory to find it in.
func ConfigPath(getenv func(string) string) string {
	if path := getenv("REPOWIRE_CONFIG"); path != "" {
		return path
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, ".repowire", "config.yaml")
	}
	return ""
}

// Discover finds the daemon: at address if that is set, else where repowire's
// variables say, else where its config file says, else at the default address.
//
// A token goes only to the host it was configured beside. REPOWIRE_AUTH_TOKEN
// with no REPOWIRE_DAEMON_URL stands beside none, and goes to the daemon found.
func Discover(address string, getenv func(string) string) (Endpoint, error) {
	env := func(names ...string) string {
		for _, name := range names {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return value
			}
		}
		return ""
	}
	local, err := readConfig(ConfigPath(getenv))
	if err != nil {
		return Endpoint{}, err
	}
	local.Host = cmp.Or(env("REPOWIRE_DAEMON__HOST", "REPOWIRE_DAEMON_HOST"), strings.TrimSpace(local.Host), defaultHost)
	local.Token = cmp.Or(env("REPOWIRE_DAEMON__AUTH_TOKEN"), strings.TrimSpace(local.Token))
	port := cmp.Or(env("REPOWIRE_DAEMON__PORT", "REPOWIRE_DAEMON_PORT"), string(local.Port), defaultPort)
	if !validPort(port) {
		return Endpoint{}, fmt.Errorf("REPOWIRE_DAEMON__PORT is %q: want a port from 1 to 65535", port)
	}
	host := strings.Trim(local.Host, "[]")
	if net.ParseIP(host).IsUnspecified() { // That is an address to bind, not one to dial.
		host = defaultHost
	}

	named := env("REPOWIRE_DAEMON_URL", "REPOWIRE_DAEMON_WS_URL")
	found, err := parseURL(cmp.Or(strings.TrimSpace(address), named, net.JoinHostPort(host, port)))
	if err != nil {
		return Endpoint{}, err
	}
	ep := Endpoint{URL: found.String()}
	namedURL, err := parseURL(named)
	isNamedHost := err == nil && sameHost(namedURL.Hostname(), found.Hostname())
	if named == "" || isNamedHost {
		ep.Token = env("REPOWIRE_AUTH_TOKEN")
	}
	if ep.Token == "" && sameHost(host, found.Hostname()) {
		ep.Token = local.Token
	}
	return ep, nil
}

// daemonConfig is the part of repowire's config that locates the daemon.
type daemonConfig struct {
	Host  string     `yaml:"host"`
	Port  configPort `yaml:"port"`
	Token string     `yaml:"auth_token"`
}

type configPort string

// UnmarshalYAML accepts a port with or without quotes, as repowire does.
func (p *configPort) UnmarshalYAML(n *yaml.Node) error {
	*p = configPort(strings.TrimSpace(n.Value))
	if !validPort(string(*p)) {
		return fmt.Errorf("line %d: daemon.port is %q: want a port from 1 to 65535", n.Line, n.Value)
	}
	return nil
}

func readConfig(path string) (daemonConfig, error) {
	var file struct {
		Daemon daemonConfig `yaml:"daemon"`
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return daemonConfig{}, nil
	}
	if err == nil {
		err = yaml.Unmarshal(data, &file)
	}
	if err != nil {
		return daemonConfig{}, fmt.Errorf("repowire's config %s: %w", path, err)
	}
	return file.Daemon, nil
}

func validPort(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return err == nil && n > 0
}

// parseURL reads a daemon's address in any form people write it, the socket's
// included, and returns the base of its HTTP routes.
func parseURL(s string) (*url.URL, error) {
	if strings.Contains(s, "@") { // The error does not quote the address, since that has a secret in it.
		return nil, errors.New("the mesh address holds credentials: put the token in REPOWIRE_AUTH_TOKEN instead")
	}
	full := s
	if !strings.Contains(s, "://") {
		full = "http://" + s
	}
	u, err := url.Parse(full)
	if err == nil && u.Hostname() != "" && validPort(cmp.Or(u.Port(), defaultPort)) {
		if scheme := strings.Replace(u.Scheme, "ws", "http", 1); scheme == "http" || scheme == "https" {
			path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/ws")
			return &url.URL{Scheme: scheme, Host: u.Host, Path: path}, nil
		}
	}
	return nil, fmt.Errorf("mesh address %q: want one like http://%s:%s", s, defaultHost, defaultPort)
}

func sameHost(a, b string) bool {
	loopback := func(host string) bool {
		return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	}
	return strings.EqualFold(a, b) || loopback(a) && loopback(b)
}
