package pull

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxComments is how many comments one revision takes on. The rest make the next.
const maxComments = 20

// Feedback accounts for the comments and reviews on a pull request. They are known by
// their ids, since an inline comment appears with the time at which it was drafted.
type Feedback struct {
	Settled []string  `json:"settled,omitempty"` // those that have been dealt with, or ask nothing of us
	Open    []string  `json:"open,omitempty"`    // those that are yet to be heeded
	Since   time.Time `json:"since,omitzero"`    // when the last of the open ones was first seen
	// Versions holds, by id, the version of each that was read last. One that is edited is new again.
	Versions map[string]string `json:"versions,omitempty"`
	// Reviews holds, by login, what each person who counts has last decided: APPROVED or CHANGES_REQUESTED.
	Reviews map[string]string `json:"reviews,omitempty"`
}

// isEdited leaves out a bot's finding on a line, which it edits only to tick it off.
func (f Feedback) isEdited(c Comment) bool {
	version, known := f.Versions[c.ID]
	return known && version != c.Version && (!c.Bot || c.Kind != Inline)
}

// Unsettled returns the comments that are new, edited or yet to be heeded.
func (f Feedback) Unsettled(all Conversation) []Comment {
	return slices.DeleteFunc(slices.Clone(all), func(c Comment) bool {
		return c.Ours || c.Author == "" || slices.Contains(f.Settled, c.ID) && !f.isEdited(c)
	})
}

// Unjudged returns a comment of each author whose trust the next decision needs, and that trust lacks.
// Those who have written near a trusted comment are needed too, so it is called until it returns none.
func (f Feedback) Unjudged(all Conversation, trust map[string]Trust) (comments []Comment) {
	add := func(c Comment) {
		listed := slices.ContainsFunc(comments, func(other Comment) bool { return other.Author == c.Author })
		if trust[c.Author] == 0 && c.Author != "" && !c.Ours && !listed {
			comments = append(comments, c)
		}
	}
	for _, c := range f.Unsettled(all) {
		add(c)
		if trust[c.Author] == Trusted {
			for _, near := range all.around(c) {
				add(near)
			}
		}
	}
	return comments
}

// A dismissal is why a comment starts no revision.
type dismissal int

const (
	toBeHeeded dismissal = iota
	notForUs             // and nobody need be told: it is a stranger's, an approval, or mere thanks
	forOthers
	inResolvedThread
	byUnverifiable
)

// dismiss says why a comment starts no revision. verdict is that of its review.
func dismiss(c Comment, verdict string, o Look) dismissal {
	switch trust := o.Trust[c.Author]; {
	case trust != Trusted && trust != Unverifiable, verdict == "APPROVED", verdict == "DISMISSED":
		return notForUs
	case isCourtesy(ownWords(c.Body)) && !foldedFindings.Matches(c.Body), c.Bot && asksNothing(c):
		return notForUs
	case trust == Unverifiable:
		return byUnverifiable
	case c.Thread != 0 && slices.Contains(o.Details.Resolved, c.Thread):
		return inResolvedThread
	case verdict != "CHANGES_REQUESTED" && isForOthers(c.Body, o.Pull.Author): // whom such a review names, it is for the author
		return forOthers
	}
	return toBeHeeded
}

// tell words a dismissal for the asker.
func (d dismissal) tell(comments []Comment) string {
	cause := map[dismissal]string{
		forOthers:        "it is addressed to someone else",
		inResolvedThread: "its thread has been resolved",
		byUnverifiable:   "the token may not ask whether its author has write access",
	}[d]
	text := fmt.Sprintf("a comment by %s starts no revision, because %s: %s", comments[0].Author, cause, comments[0].URL)
	if len(comments) > 1 {
		text += fmt.Sprintf(", and so for %d more", len(comments)-1)
	}
	return text
}

// absorb sorts the comments of a look. It reports whether a new one asks
// for something, and says why any that a person would expect to be heeded are not.
func (f *Feedback) absorb(o Look, now time.Time) (news bool, notes []string) {
	verdicts := f.absorbReviews(o)
	var open []string
	settled, dismissed := slices.Clone(f.Settled), map[dismissal][]Comment{}
	for _, c := range f.Unsettled(o.Comments) {
		settled = slices.DeleteFunc(settled, func(id string) bool { return id == c.ID })
		why := dismiss(c, cmp.Or(c.Verdict, verdicts[c.ReviewID]), o) // an inline comment has its review's verdict
		if why != toBeHeeded {
			settled, dismissed[why] = append(settled, c.ID), append(dismissed[why], c)
			continue
		}
		open = append(open, c.ID)
		if !slices.Contains(f.Open, c.ID) || f.isEdited(c) {
			f.Since, news = now, true
		}
	}
	f.Settled, f.Open = settled, open
	f.noteVersions(o.Comments)
	for _, why := range []dismissal{forOthers, inResolvedThread, byUnverifiable} {
		if len(dismissed[why]) > 0 {
			notes = append(notes, why.tell(dismissed[why]))
		}
	}
	return news, notes
}

// absorbReviews notes what each person who counts has decided, and returns each review's verdict by its id.
func (f *Feedback) absorbReviews(o Look) (verdicts map[string]string) {
	verdicts, reviews := map[string]string{}, map[string]string{}
	maps.Copy(reviews, f.Reviews)
	for _, c := range o.Comments {
		if c.Kind != InReview {
			continue
		}
		verdicts[c.ID] = c.Verdict
		_, known := f.Reviews[c.Author]
		switch {
		case !known && o.Trust[c.Author] != Trusted, c.Verdict == "COMMENTED":
		case c.Verdict == "DISMISSED":
			delete(reviews, c.Author)
		default:
			reviews[c.Author] = c.Verdict
		}
	}
	if len(reviews)+len(f.Reviews) > 0 {
		f.Reviews = reviews
	}
	return verdicts
}

func (f *Feedback) noteVersions(all Conversation) {
	if len(all) == 0 { // they may not have been read
		return
	}
	f.Versions = map[string]string{}
	for _, c := range all {
		if !c.Ours {
			f.Versions[c.ID] = c.Version
		}
	}
}

// due returns the open comments that the next revision takes on.
func (f Feedback) due(all Conversation) []Comment {
	due := slices.DeleteFunc(slices.Clone(all), func(c Comment) bool { return !slices.Contains(f.Open, c.ID) })
	return due[:min(len(due), maxComments)]
}

func (f *Feedback) settle(ids []string) {
	unsettled := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(f.Settled, id) })
	f.Settled = slices.Concat(f.Settled, unsettled)
	f.Open = slices.DeleteFunc(slices.Clone(f.Open), func(id string) bool { return slices.Contains(ids, id) })
}

// A Remark is one comment of a thread, as a reviser is shown it.
type Remark struct {
	Comment
	Due bool // it is to be heeded; the others are what it may refer to
	// Withheld says that its author is not trusted. Only its place is known then.
	Withheld bool
}

// threadsOf returns the threads of the due comments as they stand now. The main conversation is one of them.
func threadsOf(due []Comment, o Look) (threads [][]Remark) {
	var order []int64
	shown := map[string]bool{}
	for _, c := range due {
		if !slices.Contains(order, c.Thread) {
			order = append(order, c.Thread)
		}
		for _, near := range o.Comments.around(c) {
			shown[near.ID] = true
		}
	}
	threads = make([][]Remark, len(order))
	for _, c := range o.Comments {
		if !shown[c.ID] {
			continue
		}
		remark := Remark{Comment: c, Due: slices.ContainsFunc(due, func(d Comment) bool { return d.ID == c.ID })}
		if !o.MayShow(c) {
			remark = Remark{Comment: Comment{Thread: c.Thread}, Withheld: true}
		}
		i := slices.Index(order, c.Thread)
		threads[i] = append(threads[i], remark)
	}
	return threads
}
