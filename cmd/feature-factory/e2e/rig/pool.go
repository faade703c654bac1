package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pool/pgtest"
)

// A Pool is several machines that work as one factory, on a real PostgreSQL and one simulated GitHub.
type Pool struct {
	TB    testing.TB
	URL   string // of the database
	Front *Machine
	Hosting

	script primesim.Script
}

// A Machine is one machine of a pool. Its repository is a clone of the front's origin.
type Machine struct {
	*Rig
	Name string
	Link *pgtest.Link // its way to the database

	isFront bool
}

// NewPool makes a pool on that server, with a front that Alice can ask. It starts no service.
func NewPool(tb testing.TB, server *pgtest.Server, script primesim.Script, hub githubsim.Options) *Pool {
	tb.Helper()
	front := OnSimulatedMesh(tb, script)
	return front.BecomeFront(server, script, front.Host(hub))
}

// BecomeFront is [NewPool] for a machine whose mesh and GitHub the test has provided. The script is for the members.
func (r *Rig) BecomeFront(server *pgtest.Server, script primesim.Script, hosting Hosting) *Pool {
	r.TB.Helper()
	p := &Pool{TB: r.TB, URL: server.NewDatabase(r.TB), Hosting: hosting, script: script}
	p.Front = &Machine{Rig: r, Name: "front", Link: pgtest.NewLink(r.TB, p.URL), isFront: true}
	p.Front.Configure("")
	return p
}

// Add makes a member, which has a home, a Prime and a checkout of its own. It starts no service.
func (p *Pool) Add(name string) *Machine {
	p.TB.Helper()
	m := &Machine{Rig: New(p.TB, p.script), Name: name, Link: pgtest.NewLink(p.TB, p.URL)}
	Must(p.TB, os.RemoveAll(m.Repo))
	m.Origin = p.Front.Origin
	Tool(p.TB, m.Home, "git", "clone", "--quiet", "--template=", string(m.Origin), m.Repo)
	m.Env = append(m.Env, "GITHUB_API_URL="+p.Hub.URL)
	m.WriteEnvFile(primesim.Env()...)
	m.Configure("")
	return m
}

// Configure replaces config.yaml with those settings and the machine's place in the pool.
func (m *Machine) Configure(yaml string, tags ...string) {
	m.TB.Helper()
	const section = "\npool: {url: %q, machine: %s, front: %t, tags: [%s]}"
	m.Rig.Configure(yaml + fmt.Sprintf(section, m.Link.URL, m.Name, m.isFront, strings.Join(tags, ", ")))
}

// Start starts the machine's service, and returns once that is in the pool.
func (m *Machine) Start() {
	m.TB.Helper()
	if m.isFront {
		m.Rig.Start()
	} else {
		m.Service = m.Serve()
	}
	Eventually(m.TB, m.Name+" to be in the pool", func() bool {
		state := m.Sees(m.Name).State
		return state != "" && state != "silent"
	})
}

// A Listed is a machine as `machines --json` gives it.
type Listed struct {
	Name   string   `json:"name"`
	Front  bool     `json:"front"`
	State  string   `json:"state"`
	Tags   []string `json:"tags"`
	Busy   int      `json:"busy"`
	Faults []string `json:"faults"`
	Share  struct {
		Cost float64 `json:"cost"`
	} `json:"share"`
}

// Sees returns a machine as this one's shell lists it. It is zero if that is not listed, or the command fails.
func (m *Machine) Sees(name string) Listed {
	out, _ := m.Command("machines", "--json").Output() // The machine may be cut off just now.
	var all []Listed
	if json.Unmarshal(out, &all) != nil {
		return Listed{}
	}
	if i := slices.IndexFunc(all, func(l Listed) bool { return l.Name == name }); i >= 0 {
		return all[i]
	}
	return Listed{}
}
