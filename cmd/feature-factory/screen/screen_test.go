package screen

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

func building() wording.View {
	return wording.Shell.View(desk.View{
		ID: "ff-3f9a2c1d", State: run.Working, Repo: "shop", Title: "Export orders as CSV",
		Phase: "build", Detail: "api attempt 2 of 3",
		Slices: []factory.Slice{{Status: "merged"}, {Status: "merged"}, {Status: "running"}},
		Spent:  desk.Amounts{Turns: 120, Tokens: 1_900_000, Seconds: 4320, Cost: 4.1},
		Budget: desk.Amounts{Turns: 600, Tokens: 6_000_000, Seconds: 21600, Cost: 20},
	})
}

func TestCard(t *testing.T) {
	t.Parallel()
	v := building()
	v.State = run.Waiting
	v.Wait = &desk.Wait{Gate: "brief"}
	want := []string{
		"ff-3f9a2c1d waiting in shop: Export orders as CSV",
		"  ✓ story ─ ✓ research ─ ✓ spec ─ ✓ plan ─ ● build ─ ○ validate ─ ○ pr",
		"  ████████████░░░░░░ 2/3 slices · api attempt 2 of 3",
		"  1h12m of 6h · $4.10 of $20.00 · 1.9M of 6M tokens · 120 of 600 turns",
		"  ▶ feature-factory approve ff-3f9a2c1d brief",
	}
	if diff := cmp.Diff(want, new(Screen).card(v)); diff != "" {
		t.Error(diff)
	}
}

// A frame that wrapped or scrolled could not be redrawn in place.
func TestFrameFitsAndAccountsForEveryRun(t *testing.T) {
	t.Parallel()
	v := building()
	v.Title = strings.Repeat("注文を書き出す 🎉 ", 12)
	var views []wording.View
	for n := range 30 {
		for _, size := range [][2]int{{79, 23}, {19, 5}, {199, 60}, {1, 1}} {
			var out strings.Builder
			s := &Screen{w: &out, live: true}
			width, height := size[0], size[1]
			frame := s.layout(views, "footer", width, height)
			s.draw(frame, width)
			if len(frame) > height {
				t.Fatalf("%d runs take %d of %d rows", n, len(frame), height)
			}
			for line := range strings.Lines(out.String()) {
				if ansi.StringWidth(line) > width {
					t.Fatalf("%q is wider than %d", line, width)
				}
			}
			text := strings.Join(frame, "\n")
			if left := n - strings.Count(text, v.ID); left > 0 && !strings.Contains(text, fmt.Sprintf("and %d more", left)) {
				t.Fatalf("%d of %d runs are not accounted for:\n%s", left, n, text)
			}
		}
		views = append(views, v)
	}
}

func TestAnUnchangedFrameIsNotRedrawn(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	s := &Screen{w: &out, live: true}
	s.draw([]string{"frame"}, 79)
	s.draw([]string{"frame"}, 79)
	s.Print("news")
	s.draw([]string{"frame"}, 79)
	if got := strings.Fields(ansi.Strip(out.String())); !cmp.Equal(got, []string{"frame", "news", "frame"}) {
		t.Errorf("wrote %q", got)
	}
}

func TestAPipeGetsPlainLines(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	s := New(&out)
	s.Show([]wording.View{building()}, "footer")
	s.Table([]string{"TITLE", "STATE"}, [][]string{{"注文の書き出し", "working"}, {"CSV", "queued"}})
	const want = "TITLE           STATE\n注文の書き出し  working\nCSV             queued\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestANarrowTableKeepsIDsAndTheEndOfAnAddress(t *testing.T) {
	t.Parallel()
	got := align([][]string{{"ff-3f9a2c1d", "Export the orders table as CSV", "https://github.com/example/shop/pull/7"}}, 45)
	if want := "ff-3f9a2c1d  Export the ord…  …le/shop/pull/7"; got[0] != want {
		t.Errorf("got  %q\nwant %q", got[0], want)
	}
}

func TestALogThatIsNoTerminalHasTheTimesOfSteps(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	log, flush := Logger(&out)
	log.Debug("timed", "step", "checkout")
	flush()
	if !strings.Contains(out.String(), "msg=timed step=checkout") {
		t.Errorf("the log is %q", out.String())
	}
}

func TestLogLines(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	log := slog.New(lineHandler{w: &out, screen: New(&out)})
	log.Debug("hidden")
	log.Info("Export\x1b[2J\norders", "run", "ff-3f9a2c1d", "kind", "asked", "by", "the operator")
	log.With("run", "ff-3f9a2c1d").Info("completed", "kind", run.EventEnded, "pr", "https://example.com/pull/7")
	log.Warn("rejected a message", "kind", "ask", "error", errors.New("no\rsender"))
	want := `ff-3f9a2c1d asked Export[2J orders by="the operator"
ff-3f9a2c1d ended completed: https://example.com/pull/7
warning rejected a message: nosender kind=ask
`
	if diff := cmp.Diff(want, regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `).ReplaceAllString(out.String(), "")); diff != "" {
		t.Error(diff)
	}
}
