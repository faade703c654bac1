package ask

import (
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
)

func TestAPoolsCommands(t *testing.T) {
	t.Parallel()
	change := func(action machines.Action, name string) command {
		return command{Verb: desk.Machine, Action: action, Machine: name}
	}
	checkReadings(t, read, cases{
		"machines":                                    command{Verb: desk.Machines},
		"Machines? Thanks":                            command{Verb: desk.Machines},
		"/machines":                                   command{Verb: desk.Machines},
		"machine drain mac-mini":                      change(machines.Drain, "mac-mini"),
		"Please machine Resume CI-2.":                 change(machines.Resume, "CI-2"),
		"`machine forget a.example`":                  change(machines.Forget, "a.example"),
		"machine forget `attic`":                      change(machines.Forget, "attic"),
		"machine drain <http://a.example|a.example>":  change(machines.Drain, "a.example"),
		"machine drain":                               refused("needs a machine's name"),
		"machine forget attic?":                       nearly(desk.Machine, "", ""),
		"machine forget attic...":                     nearly(desk.Machine, "", ""),
		"machine forget attic 👎":                      nearly(desk.Machine, "", ""),
		"machine forget attic if it is gone":          nearly(desk.Machine, "", itself),
		"machine drain attic and cellar":              nearly(desk.Machine, "", itself),
		"Machine resume parsing for the careers page": nearly(desk.Machine, "", itself),
	})
}

func TestProseAboutMachinesIsNoCommand(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"machine learning model for search", "Machine translation", "machine", "machined", "machine-readable export",
		"machines are slow today", "Machines page with filters", "> machine forget attic", "~~machine drain attic~~",
		"don't machine forget attic", "should I machine forget attic",
	} {
		if r := read(text); r.Remark.Kind != Unsure || !r.Remark.Pending() {
			t.Errorf("%q reads as %+v", text, r)
		}
	}
	for _, text := range []string{"run: machine drain attic", "Machines: add a filter by vendor", "Add machine learning to search"} {
		if r := read(text); r.Command.Verb != desk.Start {
			t.Errorf("%q reads as %+v", text, r)
		}
	}
}
