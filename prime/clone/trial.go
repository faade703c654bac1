package clone

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"feature-factory/prime/refusal"
)

// CopyPart makes dir a repository without a commit, which has the files at and under some paths of the user's checkout.
// It stands in for a run's checkout where only those files matter, and needs no network.
func CopyPart(ctx context.Context, checkout, dir string, paths, env []string) error {
	if err := emptyDir(dir); err != nil {
		return err
	}
	if err := offline(dir, env, nil).withoutUserConfig().do(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	return diskFailure(copyMissing(checkout, dir, paths, nil))
}

// Tried says how a repository's bootstrap and verify have ended. It is zero if the repository has neither.
type Tried struct {
	Passed  []string // Passed has the names of those that passed.
	Failure string   // Failure is such as "verify exited with 2", or "".
	Output  string   // Output is the part of the output that shows the failure. It may hold secrets.
	// Unavailable says that verify has failed with the code by which it says that it cannot run here.
	Unavailable bool
}

// TryScripts runs the bootstrap and then the verify that a checkout's .factory.json names, each within its time limit.
// It stops at the first that fails. wrap confines each command, and gives it its environment.
func TryScripts(ctx context.Context, dir string, wrap func(*exec.Cmd) error) (Tried, error) {
	var tried Tried
	cfg, err := readConfig(dir)
	if err != nil {
		return tried, err
	}
	runner := scriptRunner{dir: dir, wrap: wrap}
	for _, script := range []struct {
		name, command string
		millis        int64
	}{
		{"bootstrap", cfg.Bootstrap, cfg.BootstrapMillis},
		{"verify", cfg.Verify, cfg.VerifyMillis},
	} {
		if script.command == "" {
			continue
		}
		ended, err := runner.run(ctx, script.command, script.millis)
		if err != nil {
			return tried, err
		}
		if ended.failure != "" {
			tried.Failure = script.name + " " + ended.failure
			tried.Output = ended.output.Text(quoteLimit)
			tried.Unavailable = script.name == "verify" && ended.code != 0 && ended.code == cfg.UnavailableExit
			break
		}
		tried.Passed = append(tried.Passed, script.name)
	}
	return tried, nil
}

// readConfig reads the file of a checkout, which need not have one.
func readConfig(dir string) (config, error) {
	var cfg config
	data, err := os.ReadFile(filepath.Join(dir, configFile))
	if errors.Is(err, fs.ErrNotExist) {
		return cfg, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &cfg)
	}
	if err != nil {
		return cfg, refusal.New("%s is invalid: %v", configFile, err).Then("Correct it.")
	}
	return cfg, nil
}
