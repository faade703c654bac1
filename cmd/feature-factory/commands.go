package main

import "feature-factory/prime/desk"

// commands lists the subcommands in the order that help shows them.
func commands() []command {
	all := []command{serveCommand()}

	// Most verbs get the plain command that their row describes. These have options or output that only a shell needs.
	custom := map[desk.Verb]func(desk.Row) command{
		desk.Start:  runCommand,
		desk.List:   listCommand,
		desk.Result: resultCommand,
		desk.Diff:   diffCommand,
		desk.Stats:  statsCommand,
	}
	for _, row := range desk.Verbs {
		if build, ok := custom[row.Verb]; ok {
			all = append(all, build(row))
		} else if row.Pooled {
			all = append(all, poolCommand(row))
		} else if row.Name != "" && row.Verb != desk.Help {
			all = append(all, verbCommand(row))
		}
	}

	return append(all,
		watchCommand(), logsCommand(), execCommand(), launchCommand(), profilesCommand(),
		webCommand(), mcpCommand(),
		setupCommand(), doctorCommand(), serviceCommand(), dispatchCommand(),
		demoCommand(), versionCommand(),
	)
}
