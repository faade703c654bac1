package ask

import (
	"testing"

	"feature-factory/prime/desk"
)

func TestWhatSeveralRunsCannotHeedIsRefused(t *testing.T) {
	t.Parallel()
	checkReadings(t, read, cases{
		"run: do #96, then #97 on top of it, and #98 first, it's urgent": refused(`"#98" would not be heeded`),
		"#90, then #91 on top of it":                                     refused("--after RUN or --urgent"),
		"run: 90 then 91 on top of it":                                   refused(`"on top of"`),
		"run: #90 and #91, these are urgent":                             refused(`"urgent"`),
		"run: #90 (base) and #91 (on top of it)":                         refused(`"on top of"`),
		"run: #90 and #91: use 3 columns": command{
			Verb: desk.Start, References: referencesTo("#90", "#91"), Text: "use 3 columns",
		},
		"run: #91 like #90, tests first": command{
			Verb: desk.Start, References: referencesTo("#91"), Text: "like #90, tests first",
		},
		"run: - #1 first name\n- #2 tags": command{
			Verb: desk.Start, References: referencesTo("#1", "#2"), Text: "- #1 first name\n- #2 tags",
		},

		"run: 60-63":             refused("is a range"),
		"run: issues #60 to #63": refused("is a range"),
		"#60 - #63 please":       refused("is a range"),
		"run: SHOP-1..SHOP-4":    refused("is a range"),
		"run: 2-3 day shipping":  command{Verb: desk.Start, Text: "2-3 day shipping"},
	})
}

func TestNearMissesOfTheBacklogsCommands(t *testing.T) {
	t.Parallel()
	const link = "https://github.example/example/shop/pull/1"
	checkReadings(t, read, cases{
		"revise " + link + " rename the flag": command{Verb: desk.Revise, Run: link, Text: "rename the flag"},
		"status <" + link + "/files>":         command{Verb: desk.Status, Run: link},
		"digest overnight":                    command{Verb: desk.Digest, Text: "overnight"},
		"digest last night?":                  command{Verb: desk.Digest, Text: "last night"},
		"digest for today":                    command{Verb: desk.Digest, Text: "today"},
		"stop all":                            refused("`cancel all`"),
		"list --state blocked":                refused("use --outcome"),
		"list --outcome blocked, failed":      command{Verb: desk.List, Filter: desk.Filter{Outcome: "blocked,failed"}},
	})
}
