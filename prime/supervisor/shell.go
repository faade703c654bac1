package supervisor

import (
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/searchpath"
)

// widen puts the PATH of [Settings.Shell] behind a lent one. A script or a hook
// often has a short PATH, and its run must still find the operator's programs.
func (s Settings) widen(lent []string) []string {
	own, shell := factory.Getenv(lent, "PATH"), factory.Getenv(s.Shell, "PATH")
	if own == "" || shell == "" {
		return lent
	}
	return append(slices.Clip(lent), "PATH="+searchpath.Join(own, shell))
}
