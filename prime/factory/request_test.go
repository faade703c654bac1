package factory

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"feature-factory/profiles"
)

func TestPredictID(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"Support UTF-8", "main", "utf-8"},
		{"Support UTF-8 and SHA-256", "main", ""},
		{"UTF-8 names, in utf-8", "main", "utf-8"},
		{"Export orders", "release-2", "release-2"},
		{"Größe: top 10 cafés!", "main", "gro-e-top-10-cafes"},
		{"export-top-10-orders", "main", "top-10"},
		{strings.Repeat("word ", 60), "main", ""},
		{"到货提醒", "main", ""},
	} {
		if got := PredictID(c[0], c[1]); got != c[2] {
			t.Errorf("PredictID(%.30q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

// Whatever the idea, the state directory and the branch, the driver can derive
// only our id, takes nothing for an option, and gets the text unchanged.
func TestAnyIdeaYieldsOneIDAndArrivesWhole(t *testing.T) {
	t.Parallel()
	pieces := []string{
		"Export", "orders", "UTF-8", "SHA-256", "a-1-b-2", "x", "-", "7", "--autonomous", "--base", "到货提醒", "الدفع", "🛒", "Größe",
		"ＡＢＣ－１", "#", "## Goal", "<task>", "ff", "`$(rm)`", " ", " ", " ", "\n", "\r\n", "\t", strings.Repeat("long", 200),
	}
	dirs := []string{"/state/requests", "/home/user-1/my state-22/requests"}
	random := rand.New(rand.NewPCG(1, 2))
	ideas := 3000
	if testing.Short() {
		ideas = 300
	}
	for range ideas {
		text := ""
		for range 1 + random.IntN(12) {
			text = strings.Join([]string{text, pieces[random.IntN(len(pieces))]}, "")
		}
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		idea := NewIdea(text, nil, dirs[random.IntN(2)], "")
		prompt := Invocation{Mode: profiles.Gated, Base: "main", Request: idea.Request}.Prompt()
		in, err := ParseInvocation(strings.TrimPrefix(prompt, "/skill:feature"))
		if err != nil || in.Mode != profiles.Gated || in.Base != "main" || in.Request != idea.Request {
			t.Fatalf("%q reads as %+v, %v", text, in, err)
		}
		if got := PredictID(in.Request, "release-2"); got != idea.ID || !validID.Matches(got) || len(got) > 40 {
			t.Fatalf("%q gives the id %q, want %q", in.Request, got, idea.ID)
		}
		if idea.File == "" && idea.Request != idea.ID+" "+text+aboutKey(idea.ID) {
			t.Fatalf("%q became %q", text, idea.Request)
		}
		_, where, _ := strings.Cut(idea.Request, "Read it first: ")
		if u, err := url.Parse(where); idea.File != "" && (err != nil || u.Path != idea.File || idea.Content != text) {
			t.Fatalf("%q became %+v", text, idea)
		}
	}
}

// The id is that of earlier releases, whose parked runs the same words must find again.
func TestAnIdeaSaysThatItsKeyIsNoTicket(t *testing.T) {
	t.Parallel()
	for _, attachments := range [][]string{nil, {"/tmp/mock.png"}} {
		idea := NewIdea("Export orders as CSV", attachments, "/state", "")
		_, last, _ := strings.Cut(idea.Request, "\n\nUse "+idea.ID+" as the run id")
		if !strings.Contains(last, "names no ticket") || strings.Contains(idea.Content, idea.ID) {
			t.Errorf("%+v", idea)
		}
	}
	if id := NewIdea("Export orders as CSV", nil, "/state", "").ID; id != "exportorders-64029" {
		t.Errorf("the id has become %s", id)
	}
}

func TestIdeaNames(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][2]string{
		"Can you add CSV export?":                    {"Can you add CSV export?", "csvexport-"},
		"## Goal\r\nFinance needs orders.\r\nMore.":  {"Finance needs orders.", "financeneeds-"},
		"<task>\nKeyboard   navigation\n</task>":     {"Keyboard navigation", "keyboardnavigation-"},
		"在商品页面添加到货提醒功能":                              {"在商品页面添加到货提醒功能", "idea-"},
		"Use ghp_" + strings.Repeat("a", 36) + " ok": {"Use [redacted] ok", "useredacted-"},
	} {
		idea := NewIdea(text, nil, "/state", "")
		if Title(text) != want[0] || !strings.HasPrefix(idea.ID, want[1]) {
			t.Errorf("%q: title %q, id %q", text, Title(text), idea.ID)
		}
		if NewIdea(text, nil, "/state", "again").ID == idea.ID {
			t.Errorf("%q: a salt does not change the id", text)
		}
	}
}

func TestParseInvocationRefusesWhatTheSkillWould(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--background 42":           "--background",
		"--autonomous --headless 1": "conflict",
		"--base a --base b 42":      "twice",
		"--base":                    "needs a value",
		"--max-retries +1 42":       "positive integer",
		"--autonomous":              "missing",
	} {
		if _, err := ParseInvocation(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", args, err, want)
		}
	}
}
