package settings

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/factory"
)

// withEnvFiles returns settings whose shared env file is the one named "shared".
func withEnvFiles(files map[string][]string) *Snapshot {
	read := func(path string) ([]string, error) {
		if env, found := files[path]; found {
			return env, nil
		}
		return nil, fs.ErrNotExist
	}
	return &Snapshot{Machine: Machine{EnvFile: "shared", ReadEnv: read}}
}

func TestEnvironmentLayers(t *testing.T) {
	s := withEnvFiles(map[string][]string{"shared": {"A=shared", "B=shared", "C="}, "own": {"B=own"}})
	s.Environ = []string{"A=service", "B=service", "C=service"}
	for want, callerEnv := range map[string][]string{
		"A=shared B=own C=service": nil,
		"A=caller B=own C=service": {"A=caller", "B=caller"},
	} {
		if env, err := s.Environment(Repo{EnvFile: "own"}, callerEnv); strings.Join(env, " ") != want {
			t.Errorf("got %q, %v; want %s", env, err, want)
		}
	}
}

func TestTheOperatorsShellLiesBetweenTheServiceAndTheEnvFile(t *testing.T) {
	s := withEnvFiles(map[string][]string{"shared": {"NO_PROXY=file"}})
	s.Environ = []string{"PATH=/bin", "HTTPS_PROXY=service", "NO_PROXY=service"}
	s.Shell = []string{"PATH=/nvm:/bin", "HTTPS_PROXY=shell", "NO_PROXY=shell"}
	for callers, path := range map[string]string{"A=1": "/nvm:/bin", "PATH=/hook:/bin": "/hook:/bin:/nvm"} {
		env, err := s.Environment(Repo{}, []string{callers})
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"PATH": path, "HTTPS_PROXY": "shell", "NO_PROXY": "file"} {
			if got := factory.Getenv(env, name); got != want {
				t.Errorf("with the caller's %s, %s is %q, want %q", callers, name, got, want)
			}
		}
	}
}

func TestARunGetsNothingOfAHook(t *testing.T) {
	s := withEnvFiles(nil)
	s.Environ = []string{"GIT_DIR=a", "GIT_ASKPASS=ask"}
	env, err := s.Environment(Repo{}, []string{"GIT_AUTHOR_DATE=@1", "GIT_AUTHOR_NAME=Ann", "GIT_INDEX_FILE=b"})
	if err != nil || !slices.Equal(env, []string{"GIT_ASKPASS=ask"}) {
		t.Errorf("got %q, %v", env, err)
	}
}

func TestARepositoryOnAnotherServerDoesNotInheritTheSharedToken(t *testing.T) {
	s := withEnvFiles(map[string][]string{
		"shared": {"GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=shared", "FACTORY_PUBLISHING_IDENTITY=bot"},
		"own":    {"GH_HOST=other.example"},
	})
	repo := Repo{EnvFile: "own"}
	env, err := s.Environment(repo, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = s.CheckCredentials(repo, factory.ParseRemote("", "https://other.example/acme/shop"), env)
	if err == nil || !strings.Contains(err.Error(), "no GH_ENTERPRISE_TOKEN for the Enterprise Server other.example") {
		t.Errorf("got %v", err)
	}
}
