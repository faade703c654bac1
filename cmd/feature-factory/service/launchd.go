package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const label = "feature-factory"

const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by feature-factory service install, which overwrites it. -->
<plist version="1.0">
<dict>
	<key>Label</key><string>` + label + `</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key><true/>
	<!-- A stray signal ends the service cleanly too, and must not leave it down. -->
	<key>KeepAlive</key><true/>
	<!-- Runs outlive the service, and its next start reattaches to them. -->
	<key>AbandonProcessGroup</key><true/>
	<!-- With any other type, launchd throttles the CPU and I/O of the service and of its runs. -->
	<key>ProcessType</key><string>Interactive</string>
	<key>StandardOutPath</key><string>%[3]s</string>
	<key>StandardErrorPath</key><string>%[3]s</string>
</dict>
</plist>
`

// unloadTimeout is longer than the 20 s after which launchd kills a job that will not stop.
const unloadTimeout = 30 * time.Second

type launchd struct{ log string }

func (l launchd) render(command []string, env []variable) []byte {
	var arguments, variables strings.Builder
	for _, word := range command {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	for _, v := range env {
		fmt.Fprintf(&variables, "\t\t<key>%s</key><string>%s</string>\n", v.name, html.EscapeString(v.value))
	}
	return fmt.Appendf(nil, plistText, &arguments, &variables, html.EscapeString(l.log))
}

// start unloads the job first, because launchd reads its file only when loading it.
func (l launchd) start(ctx context.Context, file string) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	if err := run(ctx, "launchctl", "enable", job()); err != nil {
		return err
	}
	return run(ctx, "launchctl", "bootstrap", domain(), file)
}

// stop repeats its request until the job is gone, since bootout may return, or fail, while it is still ending.
func (launchd) stop(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := run(ctx, "launchctl", "print", job())
		if _, unloaded := errors.AsType[*exec.ExitError](err); unloaded && ctx.Err() == nil {
			return struct{}{}, nil
		}
		if err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, errors.Join(errors.New("the service is still loaded"), run(ctx, "launchctl", "bootout", job()))
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(unloadTimeout))
	return err
}

// failed looks for launchctl's account of a job that has ended since it was loaded.
func (launchd) failed(ctx context.Context) bool {
	endedBadly := regexp.MustCompile(`last exit code = [1-9]|last terminating signal = `)
	return endedBadly.MatchString(query(ctx, "launchctl", "print", job()))
}

func (l launchd) tail() func(context.Context) string {
	written := tail(l.log)
	return func(context.Context) string { return written() }
}

func (launchd) remove(_ context.Context, file string) error { return os.Remove(file) }

func (launchd) advice() string {
	return "launchd runs the service while you are logged in, and runs make no progress while the Mac sleeps."
}

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

// job returns the service's name as launchctl takes it. "Job" is launchd's word.
func job() string { return domain() + "/" + label }
