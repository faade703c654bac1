package proxy

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

// direct has the hosts that are the sandbox's own, so that a run reaches its own servers.
const direct = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"

var (
	// proxyVariable matches the usual variables, and those by which single tools would overrule them. It leaves GOPROXY,
	// which names a registry, and an application's own, such as TRUST_PROXY.
	proxyVariable = lazy.Regexp(`(?i)^((npm_config|yarn|cargo|global_agent)_)?` +
		`(https?|all|ftp|wss?|socks|grpc|rsync|no)[_-]?proxy$|^(npm_config|yarn|pip)_proxy$|^node_use_env_proxy$`)

	javaVariables = []string{
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "JAVA_OPTS", "GRADLE_OPTS", "MAVEN_OPTS", "SBT_OPTS",
	}
	javaProperty = lazy.Regexp(`["']?-D((https?|ftp)\.(proxy|nonProxy)|socksProxy|java\.net\.socks\.)\w*=`)
	// javaOption matches one option, whose quoted parts may have spaces.
	javaOption = lazy.Regexp(`("[^"]*"|'[^']*'|\S)+`)
)

// Env returns the environment for a confined process, in which the proxy at address, a host and a port, replaces the
// operator's. Calling it on its own result changes nothing.
func Env(env []string, address string) []string {
	var confined []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case proxyVariable.Matches(name), name == "JAVA_TOOL_OPTIONS":
		case slices.Contains(javaVariables, name):
			confined = append(confined, name+"="+withoutJavaProxy(value))
		default:
			confined = append(confined, entry)
		}
	}
	// npm's variables overrule a proxy in an .npmrc, and newer Yarns read only their own.
	for _, name := range []string{
		"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy",
		"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
	} {
		confined = append(confined, name+"=http://"+address)
	}
	java := withoutJavaProxy(unattended.Getenv(env, "JAVA_TOOL_OPTIONS")) + " " + javaProxy(address)
	return append(confined,
		"NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1", "JAVA_TOOL_OPTIONS="+strings.TrimSpace(java))
}

// mavenProxy makes Maven obey the JVM's properties, which by default it does not.
const mavenProxy = "-Daether.connector.http.useSystemProperties=true"

// javaProxy returns the options for a JVM, which reads no proxy variable. By default it reaches loopback directly.
func javaProxy(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s %[3]s",
		host, port, mavenProxy)
}

func withoutJavaProxy(options string) string {
	kept := slices.DeleteFunc(javaOption.Compiled().FindAllString(options, -1), func(option string) bool {
		return option == mavenProxy || javaProperty.Matches(option)
	})
	return strings.Join(kept, " ")
}
