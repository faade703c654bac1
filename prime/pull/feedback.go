package pull

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxComments is how many comments one revision takes on. The rest are left for the next.
const maxComments = 20

// Feedback records which comments and reviews on a pull request have been dealt with. It goes by their ids and not by
// time, since an inline comment appears with the time at which it was drafted.
type Feedback struct {
	Settled []string  `json:"settled,omitempty"` // These have been dealt with, or ask nothing of us.
	Open    []string  `json:"open,omitempty"`    // These have yet to be acted on.
	Since   time.Time `json:"since,omitzero"`    // The newest of the open ones was first observed then.
	// Versions holds, by id, the version of each that was read last. One that is edited is new again.
	Versions map[string]string `json:"versions,omitempty"`
	// Reviews holds, by login, what each person who counts has last decided: APPROVED or CHANGES_REQUESTED.
	Reviews map[string]string `json:"reviews,omitempty"`
}

// isEdited reports whether a comment has changed since it was last read. A bot's finding on a line never counts as
// edited, since the bot edits it only to tick it off.
func (f Feedback) isEdited(c Comment) bool {
	version, known := f.Versions[c.ID]
	return known && version != c.Version && (!c.Bot || c.Kind != Inline)
}

// Unsettled returns the comments that are new, edited or yet to be acted on.
func (f Feedback) Unsettled(all Conversation) []Comment {
	return slices.DeleteFunc(slices.Clone(all), func(c Comment) bool {
		return c.Ours || c.Author == "" || slices.Contains(f.Settled, c.ID) && !f.isEdited(c)
	})
}

// Unjudged returns one comment of each author whom the next decision must know about, and who is not yet in trust. The
// authors of comments near a trusted one are needed too, so call it again until it returns none.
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
	notDismissed dismissal = iota
	notForUs               // It is a stranger's, an approval or mere thanks, so nobody need be told.
	forOthers
	inResolvedThread
	byUnverifiable
)

// dismiss says why a comment starts no revision. reviewDecision is that of the comment's review.
func dismiss(c Comment, reviewDecision string, snapshot Snapshot) dismissal {
	trust := snapshot.Trust[c.Author]
	switch {
	case trust != Trusted && trust != Unverifiable, reviewDecision == "APPROVED", reviewDecision == "DISMISSED":
		return notForUs
	case IsCourtesy(ownWords(c.Body)) && !foldedFindings.Matches(c.Body), c.Bot && asksNothing(c):
		return notForUs
	case trust == Unverifiable:
		return byUnverifiable
	case c.Thread != 0 && slices.Contains(snapshot.Details.Resolved, c.Thread):
		return inResolvedThread
	case reviewDecision != "CHANGES_REQUESTED" && isForOthers(c.Body, snapshot.Pull.Author):
		// A request for changes is for the pull request's author, whomever it mentions.
		return forOthers
	}
	return notDismissed
}

// describe words a dismissal for the asker.
func (d dismissal) describe(comments []Comment) string {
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

// absorb sorts the comments of a snapshot into open and settled ones. It reports whether a new one asks for something,
// and returns notes on those that start no revision although a person might expect them to.
func (f *Feedback) absorb(snapshot Snapshot, now time.Time) (news bool, notes []string) {
	decisions := f.absorbReviews(snapshot)
	var open []string
	settled := slices.Clone(f.Settled)
	dismissed := map[dismissal][]Comment{}
	for _, c := range f.Unsettled(snapshot.Comments) {
		settled = slices.DeleteFunc(settled, func(id string) bool { return id == c.ID })
		// An inline comment has the decision of its review.
		why := dismiss(c, cmp.Or(c.Decision, decisions[c.ReviewID]), snapshot)
		if why != notDismissed {
			settled = append(settled, c.ID)
			dismissed[why] = append(dismissed[why], c)
			continue
		}
		open = append(open, c.ID)
		if !slices.Contains(f.Open, c.ID) || f.isEdited(c) {
			f.Since = now
			news = true
		}
	}
	f.Settled = settled
	f.Open = open
	f.noteVersions(snapshot.Comments)
	for _, why := range []dismissal{forOthers, inResolvedThread, byUnverifiable} {
		if len(dismissed[why]) > 0 {
			notes = append(notes, why.describe(dismissed[why]))
		}
	}
	return news, notes
}

// absorbReviews records what each trusted person has decided, and returns each review's decision by its id.
func (f *Feedback) absorbReviews(snapshot Snapshot) (decisions map[string]string) {
	decisions, reviews := map[string]string{}, map[string]string{}
	maps.Copy(reviews, f.Reviews)
	for _, c := range snapshot.Comments {
		if c.Kind != InReview {
			continue
		}
		decisions[c.ID] = c.Decision
		_, known := f.Reviews[c.Author]
		switch {
		case !known && snapshot.Trust[c.Author] != Trusted, c.Decision == "COMMENTED":
		case c.Decision == "DISMISSED":
			delete(reviews, c.Author)
		default:
			reviews[c.Author] = c.Decision
		}
	}
	if len(reviews)+len(f.Reviews) > 0 {
		f.Reviews = reviews
	}
	return decisions
}

func (f *Feedback) noteVersions(all Conversation) {
	if len(all) == 0 { // The comments may not have been read.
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
	Due bool // It is to be acted on. The others are only what it may refer to.
	// Withheld says that its author is not trusted. Only its place is known then.
	Withheld bool
}

// threadsOf returns the threads of the due comments as they stand now. The main conversation is one of them.
func threadsOf(due []Comment, snapshot Snapshot) (threads [][]Remark) {
	var threadIDs []int64
	shown := map[string]bool{}
	for _, c := range due {
		if !slices.Contains(threadIDs, c.Thread) {
			threadIDs = append(threadIDs, c.Thread)
		}
		for _, near := range snapshot.Comments.around(c) {
			shown[near.ID] = true
		}
	}
	threads = make([][]Remark, len(threadIDs))
	for _, c := range snapshot.Comments {
		if !shown[c.ID] {
			continue
		}
		remark := Remark{Comment: c, Due: slices.ContainsFunc(due, func(d Comment) bool { return d.ID == c.ID })}
		if !snapshot.MayShow(c) {
			remark = Remark{Comment: Comment{Thread: c.Thread}, Withheld: true}
		}
		i := slices.Index(threadIDs, c.Thread)
		threads[i] = append(threads[i], remark)
	}
	return threads
}
