package main

// commands lists the subcommands in the order that help shows them.
func commands() []command {
	return []command{
		serveCommand(),

		// Asking and following.

		// Other ways in.
		mcpCommand(),

		// Setting up.

		demoCommand(),
		versionCommand(),
	}
}
