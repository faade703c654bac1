package pull

import "strings"

// leftRed ends the notice about failed checks that no revision will be made for.
const leftRed = "; it needs a person, and is still followed"

// LeavesRed reports whether following has done all that it will about the checks that have failed.
func (s State) LeavesRed() bool {
	if s.Checks.Color != Red || s.Round.Open {
		return false
	}
	return strings.HasSuffix(s.Told, leftRed) || s.Review.State == Asked
}
