package confine

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/unattended"
)

// Probe really starts a sandbox. If that fails, it returns a [refusal.Error] with the remedy.
func Probe(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	cmd.Env = []string{}
	cmd.Dir = "/"
	if err := (Policy{RealHome: "/var/empty"}).Wrap(cmd); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	output, err := unattended.CombinedOutput(cmd)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	complaint := cmp.Or(strings.Join(strings.Fields(output), " "), err.Error())
	return refusal.New("The sandbox cannot start: %s", strings.TrimSuffix(complaint, ".")).
		Then("%s", remedy(complaint, kernelSetting))
}

// remedy says what to do about a sandbox that would not start. The kernel's settings say more than bubblewrap's words,
// which are much the same for each cause.
func remedy(complaint string, setting func(name string) string) string {
	switch {
	case runtime.GOOS == "darwin":
		return "Run this program outside any other sandbox, since Seatbelt's do not nest"
	case strings.Contains(complaint, "Unknown option"):
		return "This bubblewrap is too old. Install a newer version of the package bubblewrap"
	case setting("user/max_user_namespaces") == "0":
		return "User namespaces are turned off. Turn them on with `sudo sysctl user.max_user_namespaces=15000`, " +
			"and keep that setting in /etc/sysctl.d"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are turned off. Turn them on with `sudo sysctl kernel.unprivileged_userns_clone=1`, " +
			"and keep that setting in /etc/sysctl.d"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor keeps bubblewrap from making a user namespace. Install its profile with " +
			"`sudo apt install apparmor-profiles && " +
			"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
			"sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
	}
	return "Let this account make user namespaces and mount /proc in them. " +
		"A container's security options, or RestrictNamespaces in a systemd unit, may forbid that"
}

// kernelSetting returns "" for a setting that this kernel lacks.
func kernelSetting(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

// StartFailure begins what a program in front of a confined command prints if it cannot start that command.
const StartFailure = "cannot start the command: "

// FailedToStart reports whether the output of a command that has failed is its sandbox's complaint, and not its own.
func FailedToStart(output string) bool {
	return strings.HasPrefix(output, "bwrap: ") || strings.HasPrefix(output, StartFailure)
}
