// Package settings holds the operator's settings as they apply to runs: which repositories
// are served, which profile limits a run, and which environment it gets.
//
// It guarantees that a [Snapshot] never changes, and that the last good one
// stays in force while the operator's file is broken.
package settings

import (
	"feature-factory/prime/statedir"
	"feature-factory/profiles"
)

// Settings are what the operator may change while the service runs.
// An edit applies to the next ask and to the runs in the queue.
type Settings struct {
	Prime          string   // the executable
	Shell          []string // variables of the operator's shell, which override the service's own
	Skills         []string
	MaxRuns        int
	MaxDailyCost   float64 // of all runs together in 24 hours; zero or less is no cap
	MaxDailyTokens int     // likewise, of the tokens that have no price
	Repos          []Repo
	Bots           []string // whose comments on a pull request are acted on
	Profiles       map[string]profiles.Profile
	Confine        Confine
	Tags           []string // what this machine offers to the runs of a pool; in lower case, and sorted
}

// A Machine holds the settings that stay the same for as long as the process runs.
type Machine struct {
	Dir     statedir.Dir
	Environ []string // the process's own environment
	EnvFile string   // laid over it at each launch; it need not exist
	ReadEnv func(path string) ([]string, error)

	// Private has the files with our settings, which a confined run must not see.
	Private []string
	// Closed returns the servers that a confined run must not reach. It may be slow, so call it only
	// to confine something. Nil means that there never are any.
	Closed func() []Server
}

// A Server is one through which a run could command the factory.
type Server struct {
	Name      string   // as a sentence has it, such as "the mesh"
	Endpoints []string // each is host:port, or the path of a Unix socket
	Keys      []string // the files with which one logs in to it
}

// A Snapshot is the settings at one moment, on this machine.
type Snapshot struct {
	Machine
	Settings
}
