package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/searchpath"
)

// A Shell is the variables by which a shell finds programs and reaches the
// network. Setup saves them, because a service is seldom started from the user's
// own shell. It holds no secret, and nil means that none was saved.
type Shell map[string]string

var (
	// proxyVariables hold URLs, which can have a password in them.
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}

	shellVariables = slices.Concat(proxyVariables, []string{
		"PATH", "NO_PROXY", "no_proxy", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA",
		"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
		"PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO",
	})
)

// CaptureShell returns the shell that getenv describes, and the names of the
// variables that it leaves out because they may hold a secret.
func CaptureShell(getenv func(string) string) (s Shell, withheld []string) {
	s = Shell{}
	for _, name := range shellVariables {
		value := getenv(name)
		if name == "PATH" {
			value = lastingPath(value)
		}
		if slices.Contains(proxyVariables, name) && MayHoldSecret(value) {
			withheld = append(withheld, name)
		} else if value != "" {
			s[name] = value
		}
	}
	return s, withheld
}

// MayHoldSecret reports whether a URL, with or without its scheme, has a place for a credential.
func MayHoldSecret(url string) bool { return strings.ContainsAny(url, "@?#") }

// lastingPath returns the directories of path that mean the same to another process, later on.
func lastingPath(path string) string {
	dirs := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
	for i, dir := range dirs {
		// fnm gives each shell a link of its own, which may not outlive it. Other
		// links are kept, since an upgrade moves them to the new version.
		if target, err := filepath.EvalSymlinks(dir); err == nil && strings.Contains(dir, "/fnm_multishells/") {
			dirs[i] = target
		}
	}
	return searchpath.Join(dirs...)
}

// ReadShell returns the shell that is saved at path, or nil if there is no such file.
func ReadShell(path string) (Shell, error) {
	var s Shell
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w: run `feature-factory setup` to write it again", path, err)
	}
	return s, nil
}

// Bytes returns the file that [ReadShell] reads.
func (s Shell) Bytes() []byte {
	data, _ := json.MarshalIndent(s, "", "  ") // A map of strings always marshals.
	return append(data, '\n')
}

// Names returns the names of the variables, sorted.
func (s Shell) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Adopt sets this process's variables from s, so that it finds Prime and git where its runs do.
// own is the environment with which the process was started. A variable that s lacks goes back to its
// value there, which undoes any shell adopted before, and the directories of its PATH follow those of s.
// Adopt returns the variables that s decides, as KEY=value.
func (s Shell) Adopt(own []string) (decided []string, err error) {
	for _, name := range shellVariables {
		value := factory.Getenv(own, name)
		if saved := s[name]; saved != "" {
			if name == "PATH" {
				saved = searchpath.Join(saved, value)
			}
			value = saved
			decided = append(decided, name+"="+saved)
		}
		if value == "" {
			err = os.Unsetenv(name)
		} else {
			err = os.Setenv(name, value)
		}
		if err != nil {
			return nil, fmt.Errorf("set %s as setup saved it: %w", name, err)
		}
	}
	return decided, nil
}
