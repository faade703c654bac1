package sim

import "strings"

// ShowEnvironment is a mishap at that step which records the driver's environment. [Environment] reads its [Ran] entry.
func ShowEnvironment(step string) Mishap { return Mishap{At: step, Kind: Shell, Text: "env"} }

// Environment returns the variables that a [ShowEnvironment] has recorded.
func Environment(ran Entry) []string { return strings.Split(strings.TrimSpace(ran.Text), "\n") }
