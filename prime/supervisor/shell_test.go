package supervisor

import (
	"testing"

	"feature-factory/prime/factory"
)

func TestTheOperatorsShellLiesBetweenTheServiceAndTheEnvFile(t *testing.T) {
	t.Parallel()
	cfg := Config{
		Environ:  []string{"PATH=/bin", "HTTPS_PROXY=service", "NO_PROXY=service"},
		Settings: Settings{Shell: []string{"PATH=/nvm:/bin", "HTTPS_PROXY=shell", "NO_PROXY=shell"}},
		ReadEnv:  func(string) ([]string, error) { return []string{"NO_PROXY=file"}, nil },
	}
	for lent, path := range map[string]string{"A=1": "/nvm:/bin", "PATH=/hook:/bin": "/hook:/bin:/nvm"} {
		env, err := cfg.Environment(Repo{}, []string{lent})
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"PATH": path, "HTTPS_PROXY": "shell", "NO_PROXY": "file"} {
			if got := factory.Getenv(env, name); got != want {
				t.Errorf("lent %s: %s is %q, want %q", lent, name, got, want)
			}
		}
	}
}
