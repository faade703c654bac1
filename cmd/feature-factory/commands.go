package main

import "feature-factory/mesh/ask"

// commands lists the subcommands in the order that help shows them.
func commands() []command {
	return []command{
		serveCommand(),

		// Asking and following.
		runCommand(),
		listCommand(),
		statusCommand(),
		resultCommand(),
		watchCommand(),
		logsCommand(),
		verbCommand(ask.Cancel),
		verbCommand(ask.Steer),
		verbCommand(ask.Resume),
		verbCommand(ask.Approve),
		verbCommand(ask.Changes),
		verbCommand(ask.Stop),
		launchCommand(),
		profilesCommand(),

		// Other ways in.
		mcpCommand(),

		// Setting up.
		setupCommand(),
		doctorCommand(),
		serviceCommand(),
		dispatchCommand(),

		demoCommand(),
		versionCommand(),
	}
}
