package profiles

// Mode says who decides at a run's gates.
type Mode string

// These are the modes, from least to most supervised.
const (
	Autonomous Mode = "autonomous" // the driver approves its own gates
	Headless   Mode = "headless"   // the run parks at its first gate
	Gated      Mode = "gated"      // a person answers each gate; the feature skill calls this interactive
)

// Modes lists the modes.
var Modes = []Mode{Autonomous, Gated, Headless}
