package pool

import (
	"slices"
	"strings"
	"time"

	"feature-factory/prime/pool/store"
	"feature-factory/prime/util/clip"
)

// whyNobodyTakes says why no machine can take an offer until a person does something, or returns "".
// A machine counts as silent only for as long as this one has been connected, and so could have heard it.
func whyNobodyTakes(offer store.Offer, peers []peer, cfg Config, connected time.Duration) string {
	var reasons []string
	for _, p := range peers {
		lacksSome := slices.ContainsFunc(offer.Needs, func(need string) bool { return !slices.Contains(p.report.Has, need) })
		if lacksSome {
			continue
		}
		why := whyNotNow(offer, p, cfg, connected)
		if why == "" {
			return ""
		}
		reasons = append(reasons, p.Name+" "+why)
	}
	if len(reasons) > 0 {
		return "no machine takes it, because " + clip.HeadWords(strings.Join(reasons, "; "), 1000) + ". See: machines"
	}
	unmet := slices.DeleteFunc(slices.Clone(offer.Needs), func(need string) bool {
		return slices.ContainsFunc(peers, func(p peer) bool { return slices.Contains(p.report.Has, need) })
	})
	if len(unmet) == 0 {
		return "no single machine " + describeNeeds(offer.Needs) + ". See: machines"
	}
	return "no machine " + describeNeeds(unmet) + ". See: machines"
}

func whyNotNow(offer store.Offer, p peer, cfg Config, connected time.Duration) string {
	switch {
	case p.Version != cfg.Version:
		return "has another version"
	case p.Silence > cfg.Pace.Unreachable && connected > 2*cfg.Pace.Silent:
		return "is silent"
	case p.Draining:
		return "is draining"
	}
	for _, risk := range offer.Risks {
		if fault := p.report.Faults[risk]; fault != "" {
			return "has a fault, " + strings.TrimSuffix(fault, ".")
		}
	}
	return ""
}

// describeNeeds words what one machine would have to do, as in "has the tag macos and serves its repository".
func describeNeeds(needs []string) string {
	var parts []string
	for _, need := range needs {
		switch tag, isTag := strings.CutPrefix(need, needsTag); {
		case isTag:
			parts = append(parts, "has the tag "+tag)
		case strings.HasPrefix(need, needsRepo):
			parts = append(parts, "serves its repository")
		case strings.HasPrefix(need, needsConfined):
			parts = append(parts, "confines its runs")
		default:
			parts = append(parts, "has its checkout and its attachments")
		}
	}
	parts = slices.Compact(parts)
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}
