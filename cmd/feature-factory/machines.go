package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

// poolCommand returns the command for a verb of a pool. With --json, each prints the machines as they are afterwards.
func poolCommand(row desk.Row) command {
	return command{
		name:     row.Name,
		usage:    strings.TrimSpace("[--json] " + row.Arguments()),
		summary:  row.Summary,
		examples: []string{strings.TrimSpace(row.Name + " " + row.Example)},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				c, err := readPoolCommand(row.Verb, args)
				if err != nil {
					return err
				}
				reply, err := a.do(ctx, c)
				if err != nil {
					return err
				}
				return a.printMachines(c, reply, *asJSON)
			}
		},
	}
}

func readPoolCommand(verb desk.Verb, args []string) (desk.Command, error) {
	switch {
	case verb == desk.Machines && len(args) == 0:
		return desk.Command{Verb: verb}, nil
	case verb == desk.Machines:
		return desk.Command{}, usagef("it takes no arguments; to act on one: feature-factory machine %s", desk.MachineAction)
	case len(args) != 2 || strings.TrimSpace(args[1]) == "":
		return desk.Command{}, usagef("name an action, and then one machine; `feature-factory machines` shows them")
	}
	action, err := desk.ParseMachineAction(args[0])
	return desk.Command{Verb: verb, Action: action, Machine: args[1]}, badOption(err)
}

func (a *app) printMachines(c desk.Command, reply desk.Reply, asJSON bool) error {
	switch {
	case asJSON:
		a.warnOfOutage(reply)
		return a.printJSON(wording.Shell.Machines(*reply.Machines))
	case c.Verb == desk.Machine:
		_, err := fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
		return err
	default:
		printMachineTable(screen.New(a.stdout), reply)
		return nil
	}
}

// printMachineTable prints a row for each machine. The faults follow the table, where no column cuts them short.
func printMachineTable(s *screen.Screen, reply desk.Reply) {
	all := wording.Shell.Machines(*reply.Machines)
	switch cutOff := wording.CutOff(reply.Load); {
	case cutOff != "" && len(all) == 0:
		s.Print(cutOff)
		return
	case cutOff != "":
		s.Print(cutOff + "\n")
	}
	var rows [][]string
	for _, m := range all {
		slots := fmt.Sprintf("%d of %d", m.Busy, m.Slots)
		rows = append(rows, []string{
			m.Label(), string(m.State), strings.Join(m.Tags, ","), slots, fmt.Sprint(m.Live), m.Spend(), m.LastSeen(),
		})
	}
	s.Table([]string{"MACHINE", "STATE", "TAGS", "BUSY", "LIVE", "SPENT OF SHARE", "SEEN"}, rows)
	s.Print("\n" + wording.ReadyMachines(*reply.Machines))
	for _, m := range all {
		for _, trouble := range m.Troubles() {
			s.Print(m.Name + ": " + trouble)
		}
	}
}
