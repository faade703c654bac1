package pull

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"feature-factory/prime/github"
)

// maxComments is how many comments one revision takes on. The rest make the next.
const maxComments = 20

// Feedback accounts for the comments and reviews on a pull request. They are known by
// their ids, since an inline comment appears with the time at which it was drafted.
type Feedback struct {
	Settled []string  `json:"settled,omitempty"` // those that have been dealt with, or ask nothing of us
	Open    []string  `json:"open,omitempty"`    // those that are yet to be heeded
	Since   time.Time `json:"since,omitzero"`    // when the last of the open ones was first seen
	// Reviews holds, by login, what each person who counts has last decided: APPROVED or CHANGES_REQUESTED.
	Reviews map[string]string `json:"reviews,omitempty"`
}

// Unknown returns the comments whose authors must be looked up before the next decision.
func (f Feedback) Unknown(comments []github.Comment) []github.Comment {
	return slices.DeleteFunc(slices.Clone(comments), func(c github.Comment) bool {
		return c.Ours || c.Author == "" || slices.Contains(f.Settled, c.ID)
	})
}

// absorb sorts the comments of a look, and reports whether a new one asks for something.
func (f *Feedback) absorb(o Look, now time.Time) (news bool) {
	verdicts, reviews := map[string]string{}, maps.Clone(f.Reviews)
	for _, c := range o.Comments {
		if c.Kind != github.Review {
			continue
		}
		verdicts[c.ID] = c.Verdict
		if _, known := f.Reviews[c.Author]; (known || o.Trusted[c.Author]) && c.Verdict != "COMMENTED" {
			reviews = withReview(reviews, c)
		}
	}
	var open []string
	settled := slices.Clone(f.Settled)
	for _, c := range f.Unknown(o.Comments) {
		verdict := cmp.Or(c.Verdict, verdicts[c.ReviewID]) // an inline comment has its review's
		if !o.Trusted[c.Author] || verdict == "APPROVED" || verdict == "DISMISSED" || isCourtesy(c.Body) {
			settled = append(settled, c.ID)
			continue
		}
		open = append(open, c.ID)
		if !slices.Contains(f.Open, c.ID) {
			f.Since, news = now, true
		}
	}
	f.Settled, f.Open, f.Reviews = settled, open, reviews
	return news
}

func withReview(reviews map[string]string, c github.Comment) map[string]string {
	if reviews == nil {
		reviews = map[string]string{}
	}
	if reviews[c.Author] = c.Verdict; c.Verdict == "DISMISSED" {
		delete(reviews, c.Author)
	}
	return reviews
}

// due returns the open comments that the next revision takes on.
func (f Feedback) due(comments []github.Comment) []github.Comment {
	due := slices.DeleteFunc(slices.Clone(comments), func(c github.Comment) bool { return !slices.Contains(f.Open, c.ID) })
	return due[:min(len(due), maxComments)]
}

func (f *Feedback) settle(ids []string) {
	f.Settled = slices.Concat(f.Settled, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(f.Settled, id) }))
	f.Open = slices.DeleteFunc(slices.Clone(f.Open), func(id string) bool { return slices.Contains(ids, id) })
}

// courtesies are the words of a comment that approves or thanks, and asks for nothing.
const courtesies = " 1 a all approve approved awesome cheers cool done excellent fine for good great it job lgtm look looks lot me merged merging" +
	" much nice now ok okay perfect rocket sgtm ship shipit so tada thank thanks this thumbsup thx to ty very well work you "

// isCourtesy reports whether a comment has no words but courtesies, or none at all.
func isCourtesy(body string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(body), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !strings.Contains(courtesies, " "+word+" ") {
			return false
		}
	}
	return true
}
