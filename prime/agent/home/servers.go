package home

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/util/lazy"
)

// hostName leaves out a name with a placeholder in it, which no list of hosts could hold.
const hostName lazy.Regexp = `^(\*\.)?([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`

// servers are where a run's models are served.
type servers struct {
	ports []int
	hosts []string
}

func (h Home) servers(c config, own string) servers {
	var s servers
	eachString(c.providers(), func(_ object, name, value string) {
		if name == "baseUrl" {
			s.addURL(value, true)
		}
	})
	for _, variable := range h.Env {
		name, value, _ := strings.Cut(variable, "=")
		if owner, found := strings.CutSuffix(name, "_BASE_URL"); found {
			s.addURL(value, h.getenv(owner+"_API_KEY") != "" || owner == "AZURE_OPENAI")
		}
	}
	for name, p := range providers {
		if name != own && !h.hasCredential(c, name, own) {
			continue
		}
		s.addHosts(p.hosts...)
		s.addHosts(h.configuredHosts(c, name)...)
		if _, found := loginOf(c.auth(), name); found {
			s.addHosts(p.login...)
		}
	}
	return s
}

func (h Home) hasCredential(c config, name, own string) bool {
	switch {
	case name == copilot && !c.needsCopilot(own):
		return false
	case c.auth()[name] != nil || text(child(c.providers(), name), "apiKey") != "":
		return true
	case name == primeInference && text(c[accountFile], "api_key") != "":
		return true
	}
	return slices.ContainsFunc(providers[name].variables, func(variable string) bool { return h.getenv(variable) != "" })
}

// configuredHosts returns those of a provider's hosts whose names depend on the operator's settings.
func (h Home) configuredHosts(c config, name string) []string {
	switch name {
	case bedrock:
		region := cmp.Or(h.getenv("AWS_REGION"), h.getenv("AWS_DEFAULT_REGION"), "us-east-1")
		return []string{"bedrock-runtime." + region + ".amazonaws.com", "sts." + region + ".amazonaws.com"}
	case vertex:
		return []string{cmp.Or(h.getenv("GOOGLE_CLOUD_LOCATION"), "us-central1") + "-aiplatform.googleapis.com"}
	case azure:
		if resource := h.getenv("AZURE_OPENAI_RESOURCE_NAME"); resource != "" {
			return []string{resource + ".openai.azure.com"}
		}
	case copilot:
		if domain := text(child(c.auth(), copilot), "enterpriseUrl"); domain != "" {
			return []string{"api." + domain, "copilot-api." + domain}
		}
	}
	return nil
}

func (s *servers) addHosts(hosts ...string) {
	for _, host := range hosts {
		host = strings.ToLower(strings.TrimSuffix(host, "."))
		if _, err := netip.ParseAddr(host); err == nil || hostName.Matches(host) {
			s.hosts = append(s.hosts, host)
		}
	}
}

// addURL collects the port of a URL on loopback. It collects any other URL's host only if that is known to serve models.
func (s *servers) addURL(address string, servesModels bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return
	}
	if !isLoopback(u.Hostname()) {
		if servesModels {
			s.addHosts(u.Hostname())
		}
		return
	}
	defaults := map[string]string{"http": "80", "https": "443"}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), defaults[u.Scheme]), 10, 16); err == nil && port != 0 {
		s.ports = append(s.ports, int(port))
	}
}

func isLoopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback() || addr.IsUnspecified()
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
