package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Trigger starts a run from a broadcast that matches its pattern.
type Trigger struct {
	Pattern *regexp.Regexp
	Request string // This is a template for [regexp.Regexp.Expand], and each group that it names exists.
	Repo    string // If it is empty, the repository is chosen as for any ask.
	Profile string // Empty means the repository's profile.
}

func (c *Config) readTrigger(r *reader, n *yaml.Node) {
	var t Trigger
	requestNode := n // A mistake in the template is reported at its own line.
	readRequest := func(n *yaml.Node) {
		requestNode = n
		value(r, &t.Request, text)(n)
	}
	r.fields(n, fields{
		"pattern": value(r, &t.Pattern, pattern),
		"request": readRequest,
		"repo":    value(r, &t.Repo, c.repoName),
		"profile": value(r, &t.Profile, c.profileName),
	}, "pattern", "request")
	if t.Pattern == nil {
		return
	}
	if err := t.checkGroups(); err != nil {
		r.fail(requestNode, "request: %v", err)
	}
	for _, other := range c.Triggers {
		if other.Pattern.String() == t.Pattern.String() {
			r.fail(n, "an earlier trigger has the same pattern: remove one")
		}
	}
	c.Triggers = append(c.Triggers, t)
}

// pattern reads a regular expression that requires some text, or every broadcast would start a run.
func pattern(s string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(s)
	if err == nil && re.MatchString("") {
		return nil, fmt.Errorf("%q matches even an empty broadcast: require some text", s)
	}
	return re, err
}

// checkGroups finds the references that Expand would replace with nothing.
func (t Trigger) checkGroups() error {
	references := regexp.MustCompile(`\$(?:\$|\{([\pL\p{Nd}_]+)\}|([\pL\p{Nd}_]+))`)
	for _, m := range references.FindAllStringSubmatch(t.Request, -1) {
		name := cmp.Or(m[1], m[2])
		n, err := strconv.Atoi(name)
		numbered := err == nil && n <= t.Pattern.NumSubexp() && (name == "0" || !strings.HasPrefix(name, "0"))
		if name != "" && !numbered && t.Pattern.SubexpIndex(name) < 0 {
			return fmt.Errorf("the pattern has no group %s: write ${1} or ${name} for a group, and $$ for a dollar sign", m[0])
		}
	}
	return nil
}
