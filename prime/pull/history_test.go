package pull

import (
	"strings"
	"testing"
	"time"
)

func TestHistory(t *testing.T) {
	t.Parallel()
	type reading struct {
		minute int
		head   string
		color  Color
	}
	opened := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		readings []reading
		atFirst  Answer
		green    int // the minute, or 0 for never
	}{
		"green":                {[]reading{{0, "a", Pending}, {3, "a", Green}, {4, "a", Green}}, Yes, 3},
		"repaired":             {[]reading{{0, "a", Red}, {1, "b", Pending}, {5, "b", Green}}, No, 5},
		"green after a rerun":  {[]reading{{0, "a", Red}, {1, "a", Pending}, {5, "a", Green}}, Yes, 5},
		"replaced in a rerun":  {[]reading{{0, "a", Red}, {1, "a", Pending}, {5, "b", Green}}, No, 5},
		"replaced unfinished":  {[]reading{{0, "a", Pending}, {5, "b", Green}}, NotKnown, 5},
		"green before a test":  {[]reading{{1, "a", Green}, {2, "a", Pending}, {30, "a", Red}}, No, 0},
		"red long after green": {[]reading{{1, "a", Green}, {60, "a", Red}}, Yes, 1},
		"broken by a commit":   {[]reading{{1, "a", Green}, {2, "b", Red}, {3, "c", Green}}, Yes, 1},
		"without checks":       {[]reading{{1, "a", NoChecks}}, NotKnown, 0},
		"first read too late":  {[]reading{{60, "a", Green}}, NotKnown, 0},
	} {
		var h History
		for _, r := range c.readings {
			state := State{Status: Open, Head: r.head, Checks: Checks{Color: r.color}}
			if r.color == Red {
				state.Checks.Failed = []Failure{{Name: "test"}}
			}
			h = DefaultPace().Record(h, state, opened, opened.Add(time.Duration(r.minute)*time.Minute))
		}
		h = DefaultPace().Record(h, State{Status: Merged, Head: "z"}, opened, opened.Add(2*time.Hour))
		green := int(max(h.Green.Sub(opened), 0).Minutes())
		if h.Status != Merged || h.GreenAtFirst != c.atFirst || green != c.green {
			t.Errorf("%s: %+v", name, h)
		}
	}
}

func TestUnaided(t *testing.T) {
	t.Parallel()
	built := time.Unix(1e9, 0)
	later := func(id, parents, subject string) Commit {
		return Commit{ID: id, Parents: strings.Fields(parents), Subject: subject, Committed: built.Add(time.Hour)}
	}
	bot := later("bot", "ours", "Format")
	bot.ByBot = true
	commits := []Commit{
		{ID: "ours", Parents: []string{"base"}, Committed: built},
		later("revising", "ours", "Fix"), later("revised", "revising", "Fix more"),
		later("theirs", "ours", "Take in feedback"), later("over-theirs", "theirs", "Fix"),
		later("below", "base", "Edit the branch below"), later("upkeep", "revised below", UpkeepSubject+"main"),
		later("updated", "ours base", "Merge branch main"), bot,
	}
	work := Work{Built: built, Pushes: map[string]string{"revised": "ours", "over-theirs": "theirs"}}
	for head, want := range map[string]Answer{
		"ours": Yes, "revised": Yes, "upkeep": Yes, "bot": Yes,
		"theirs": No, "over-theirs": No, "updated": No,
		"beyond the listed ones": NotKnown,
	} {
		if got := work.Unaided(head, commits); got != want {
			t.Errorf("%s: %q, want %q", head, got, want)
		}
	}
	if got := (Work{}).Unaided("ours", commits); got != NotKnown {
		t.Errorf("with no time of the driver's: %q", got)
	}
}
