package proxy

import (
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/util/unattended"
)

const operators = "http://ann:hunter2@proxy.test:3128"

func TestEnvPointsProgramsAtTheProxy(t *testing.T) {
	t.Parallel()
	equal(t, Env([]string{"PATH=/bin"}, "127.0.0.1:9"), []string{
		"PATH=/bin",
		"HTTP_PROXY=http://127.0.0.1:9", "http_proxy=http://127.0.0.1:9",
		"HTTPS_PROXY=http://127.0.0.1:9", "https_proxy=http://127.0.0.1:9",
		"ALL_PROXY=http://127.0.0.1:9", "all_proxy=http://127.0.0.1:9",
		"npm_config_proxy=http://127.0.0.1:9", "npm_config_https_proxy=http://127.0.0.1:9",
		"YARN_HTTP_PROXY=http://127.0.0.1:9", "YARN_HTTPS_PROXY=http://127.0.0.1:9",
		"NO_PROXY=localhost,.localhost,127.0.0.1,::1,0.0.0.0", "no_proxy=localhost,.localhost,127.0.0.1,::1,0.0.0.0",
		"NODE_USE_ENV_PROXY=1",
		"JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=9 -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=9 " +
			"-Daether.connector.http.useSystemProperties=true",
	})
}

func TestEnvDropsTheOperatorsProxyAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	kept := []string{"GOPROXY=https://go.test", "GONOPROXY=corp.test", "TRUST_PROXY=1", "EMPTY="}
	env := slices.Clone(kept)
	for _, name := range []string{
		"HTTPS_PROXY", "http_proxy", "All_Proxy", "FTP_PROXY", "NO_PROXY", "grpc_proxy", "PIP_PROXY", "CARGO_HTTP_PROXY",
		"NPM_CONFIG_HTTPS_PROXY", "npm_config_https-proxy", "npm_config_noproxy", "YARN_PROXY", "GLOBAL_AGENT_HTTP_PROXY",
	} {
		env = append(env, name+"="+operators)
	}
	before := slices.Clone(env)
	equal(t, Env(env, "127.0.0.1:9"), Env(kept, "127.0.0.1:9"))
	equal(t, Env(env, "127.0.0.1:9")[:len(kept)], kept)
	equal(t, env, before)
}

func TestEnvKeepsAJVMsOtherOptions(t *testing.T) {
	t.Parallel()
	const others = `-Xmx2g -Dname="two  words"`
	const options = `-Dhttps.proxyHost=proxy.test ` + others + ` -Dhttp.proxyPassword='a hunter2' "-Dhttp.nonProxyHosts=*.test"`
	env := Env([]string{"JAVA_TOOL_OPTIONS=" + options, "GRADLE_OPTS=" + options}, "127.0.0.1:9")
	equal(t, unattended.Getenv(env, "GRADLE_OPTS"), others)
	equal(t, unattended.Getenv(env, "JAVA_TOOL_OPTIONS"), others+" "+javaProxy("127.0.0.1:9"))
	equal(t, strings.Count(strings.Join(env, "\n"), "JAVA_TOOL_OPTIONS="), 1)
	equal(t, Env(env, "127.0.0.1:9"), env)
}
