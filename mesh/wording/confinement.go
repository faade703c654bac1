package wording

import (
	"strings"

	"feature-factory/prime/run"
)

// Unconfined words why a run has the operator's own files, network and token. It is "" for any other run.
func (v View) Unconfined() string {
	switch v.Confinement {
	case run.ConfineOff:
		return "unconfined, since confine is off"
	case run.ByLaunch:
		return "unconfined, since launch works in your checkout"
	case run.EarlierRelease:
		return "unconfined, since an earlier release began it"
	default:
		return ""
	}
}

// RefusalLines words each thing that the run was refused, with the setting that would allow it.
func (v View) RefusalLines() []string {
	var all []string
	for _, r := range v.Refusals {
		all = append(all, inline("It was not allowed "+r.What+unlessEmpty("; the operator can allow that with %s", r.Setting), 240))
	}
	return all
}

// shownRefusals is how many refusals a message has room for.
const shownRefusals = 4

func (v View) refusals() string {
	all := v.RefusalLines()
	if more := len(all) - shownRefusals; more > 0 {
		all = append(all[:shownRefusals], "It had "+plural(more, "more refusal")+", which the report and --json list.")
	}
	return strings.Join(all, "\n")
}
