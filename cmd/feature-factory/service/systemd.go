package service

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

const unit = "feature-factory.service"

const unitText = `# Written by feature-factory service install, which overwrites it.
# Make changes with: systemctl --user edit feature-factory

[Unit]
Description=feature-factory: unattended feature runs for the repowire mesh
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%s# A stray signal ends the service cleanly too, and must not leave it down.
Restart=always
RestartSec=5
# Runs outlive the service, and its next start reattaches to them.
KillMode=process
# A run that exhausts memory must not stop the service that watches it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

type systemd struct{}

func (systemd) render(command []string, env []variable) []byte {
	if strings.ContainsAny(command[0], `"'\$`) {
		// systemd allows these in an argument, and not in the executable's path.
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	var words []string
	for _, word := range command {
		words = append(words, unitWord(strings.ReplaceAll(word, "$", "$$")))
	}
	var assignments strings.Builder
	for _, v := range env {
		fmt.Fprintf(&assignments, "Environment=%s\n", unitWord(v.name+"="+v.value))
	}
	return fmt.Appendf(nil, unitText, strings.Join(words, " "), &assignments)
}

// unitWord quotes s as systemd.syntax(7) says, and keeps % from starting a specifier.
func unitWord(s string) string {
	s = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s)
	if strings.ContainsAny(s, ` '\;`) {
		return `"` + s + `"`
	}
	return s
}

// start enables the unit by path, since the manager may not share this shell's XDG_CONFIG_HOME.
func (systemd) start(ctx context.Context, file string) error {
	for _, args := range [][]string{{"enable", file}, {"daemon-reload"}, {"restart", unit}} {
		if err := systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (systemd) stop(ctx context.Context) error { return systemctl(ctx, "stop", unit) }

// failed also counts the wait before a restart, since a unit that always restarts never stays in the state "failed".
func (systemd) failed(ctx context.Context) bool {
	state := query(ctx, "systemctl", "--user", "show", "--property=SubState", "--value", unit)
	return state == "failed" || strings.HasPrefix(state, "auto-restart")
}

func (systemd) tail() func(context.Context) string {
	since := fmt.Sprint("--since=@", time.Now().Unix())
	return func(ctx context.Context) string {
		return query(ctx, "journalctl", "--user", "--unit", unit, since, "--output=cat", "--quiet", "--no-pager")
	}
}

func (systemd) remove(ctx context.Context, file string) error {
	if err := systemctl(ctx, "disable", unit); err != nil {
		return err
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

func (systemd) advice() string {
	return "systemd ends the service and its runs when you log out, unless you run: loginctl enable-linger"
}

func systemctl(ctx context.Context, args ...string) error {
	return run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}
