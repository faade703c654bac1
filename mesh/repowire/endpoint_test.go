package repowire_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/mesh/repowire"
)

func TestDiscover(t *testing.T) {
	t.Parallel()
	type env = map[string]string
	const config = "daemon:\n  port: 9000\n  auth_token: s3cret\n"
	for name, tt := range map[string]struct {
		url, config string
		env         env
		want        string // It is the URL and the token, or part of the error.
	}{
		"nothing": {want: "http://127.0.0.1:8377 "},
		"config":  {config: config, want: "http://127.0.0.1:9000 s3cret"},
		"config as typed": {
			config: "\ufeff# mine\r\ndaemon:\r\n  host: 0.0.0.0 # all\r\n  port: '9000'\r\n  auth_token: 123\r\n" +
				"relay: {}\r\n",
			want: "http://127.0.0.1:9000 123",
		},
		"nulls": {config: "daemon:\n  port:\n  auth_token: null\n", want: "http://127.0.0.1:8377 "},
		"IPv6":  {config: "daemon: {host: '::1'}", want: "http://[::1]:8377 "},
		"variables over file": {
			config: config, env: env{"REPOWIRE_DAEMON__PORT": "9001", "REPOWIRE_DAEMON__AUTH_TOKEN": "t"},
			want: "http://127.0.0.1:9001 t",
		},
		"socket's URL": {
			env:  env{"REPOWIRE_DAEMON_WS_URL": "wss://mesh.example/ws", "REPOWIRE_AUTH_TOKEN": "t"},
			want: "https://mesh.example t",
		},
		"URL as typed":       {url: " LOCALHOST:1234/ ", config: config, want: "http://LOCALHOST:1234 s3cret"},
		"file's token stays": {url: "http://mesh.example", config: config, want: "http://mesh.example "},
		"also from a variable": {
			config: config, env: env{"REPOWIRE_DAEMON_URL": "http://mesh.example"}, want: "http://mesh.example ",
		},
		"paired token stays": {
			url: "http://b.example", env: env{"REPOWIRE_DAEMON_URL": "http://a.example", "REPOWIRE_AUTH_TOKEN": "t"},
			want: "http://b.example ",
		},
		"lone token follows": {url: "http://b.example", env: env{"REPOWIRE_AUTH_TOKEN": "t"}, want: "http://b.example t"},
		"bad port":           {config: "daemon:\n  port: lots\n", want: "config.yaml: line 2: daemon.port"},
		"bad YAML":           {config: config + "\toops\n", want: "config.yaml: yaml: line "},
		"bad variable":       {env: env{"REPOWIRE_DAEMON__PORT": "0"}, want: "REPOWIRE_DAEMON__PORT"},
		"bad scheme":         {url: "ftp://mesh.example", want: "want one like http://"},
		"credentials in URL": {url: "http://me:s3cret@mesh.example", want: "REPOWIRE_AUTH_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			getenv := func(name string) string {
				if name == "HOME" {
					return home
				}
				return tt.env[name]
			}
			path := repowire.ConfigPath(getenv)
			if tt.config != "" {
				check(t, os.Mkdir(filepath.Dir(path), 0o700))
				check(t, os.WriteFile(path, []byte(tt.config), 0o600))
			}
			ep, err := repowire.Discover(tt.url, getenv)
			if err == nil {
				equal(t, "endpoint", ep.URL+" "+ep.Token, tt.want)
				return
			}
			wantsSuccess := strings.HasPrefix(tt.want, "http")
			if wantsSuccess || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "s3cret") {
				t.Fatalf("error %q, want %q and no secret", err, tt.want)
			}
		})
	}
}

func TestIsHuman(t *testing.T) {
	t.Parallel()
	for p, want := range map[repowire.Peer]bool{
		{Name: "owner", Role: "human"}:      true,
		{Name: "telegram", Role: "service"}: true,
		{Name: "dashboard"}:                 true,
		{Name: "slack", Role: "agent"}:      false,
		{Name: "jobs", Role: "service"}:     false,
	} {
		equal(t, p.Name+" is human", p.IsHuman(), want)
	}
}
