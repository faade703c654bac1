package settings

import (
	"path/filepath"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// PrivatePlaces returns the files and folders of this machine that a run's text may name, and that no public page may.
// callerEnv is the environment of the shell that asked, or nil.
func (s *Snapshot) PrivatePlaces(r run.Run, callerEnv []string) []string {
	places := []string{
		"/tmp", s.Dir.Path, s.Dir.Sockets, s.EnvFile, s.Prime,
		r.Repository, r.Origin.URL, r.Upstream.URL, r.Identity.EnvFile, r.Host.Exe, r.Host.Socket, r.CLI().Path,
	}
	for _, repo := range s.Repos {
		places = append(places, repo.Path, repo.EnvFile)
	}
	env, _ := s.EnvironmentAt(r.Repo, callerEnv) // A broken env file names no folder.
	return slices.Concat(places, s.Private, s.Skills, r.Host.Skills, placesIn(s.Environ), placesIn(env))
}

// placesIn returns the user's own folders that an environment names.
func placesIn(env []string) (places []string) {
	for _, name := range []string{
		"HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR",
	} {
		if place := factory.Getenv(env, name); filepath.IsAbs(place) {
			places = append(places, place)
		}
	}
	return places
}
