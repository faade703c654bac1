package proxy

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/unattended"
)

// Upstream has the values of the operator's proxy variables. The zero value means that hosts are dialled directly.
type Upstream struct {
	HTTPS string `json:"https,omitempty"`
	HTTP  string `json:"http,omitempty"`
	All   string `json:"all,omitempty"`
	No    string `json:"no,omitempty"`
}

// defaultPorts has each kind of proxy that can be used.
var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// UpstreamFrom reads the proxy variables in env. The lower-case name wins, as it does for curl and Prime.
func UpstreamFrom(env []string) Upstream {
	get := func(name string) string {
		return strings.TrimSpace(cmp.Or(unattended.Getenv(env, name), unattended.Getenv(env, strings.ToUpper(name))))
	}
	return Upstream{HTTPS: get("https_proxy"), HTTP: get("http_proxy"), All: get("all_proxy"), No: get("no_proxy")}
}

// chooser returns a function that gives the proxy for a target, or nil if there is none.
func (u Upstream) chooser() (func(scheme string, t target) *url.URL, error) {
	// Prime takes HTTP_PROXY for every request if it is the only one, so its calls must still go that way.
	secure, err := proxyURL(cmp.Or(u.HTTPS, u.All, u.HTTP))
	if err != nil {
		return nil, err
	}
	plain, err := proxyURL(cmp.Or(u.HTTP, u.All))
	if err != nil {
		return nil, err
	}
	choose := (&httpproxy.Config{HTTPSProxy: secure, HTTPProxy: plain, NoProxy: u.No}).ProxyFunc()
	return func(scheme string, t target) *url.URL {
		chosen, _ := choose(&url.URL{Scheme: scheme, Host: t.String()}) // It fails only in a CGI program.
		return chosen
	}, nil
}

// proxyURL checks a variable's value, because httpproxy would pass over a bad one and let requests go directly.
func proxyURL(value string) (string, error) {
	if value == "" {
		return "", nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	parsed, err := url.Parse(value)
	if err != nil || parsed.Hostname() == "" || defaultPorts[parsed.Scheme] == "" {
		// The value is left out, since it may hold a password.
		return "", refusal.New("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the address of an http, https or socks5 proxy").
			Then("Write it like http://user:password@proxy.example:3128, and percent-encode any signs in the password.")
	}
	return value, nil
}
