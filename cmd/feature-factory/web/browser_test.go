package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestBrowser(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it needs a browser")
	}
	tests := map[string]func(browser, *testing.T){
		"hostile text": hostileText, "stale tab": staleTab, "double click": doubleClick,
		"updates": updates, "service away": serviceAway,
		"draft of a request": draftOfARequest, "draft of a reply": draftOfAReply, "lost command": lostCommand,
		"resting pointer": restingPointer, "old refusal": oldRefusal, "phone in an outage": phoneInAnOutage,
	}
	for name, start := range map[string]func(*testing.T) browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			browser := start(t)
			// These run alone, because Firefox lets Enter press a button only in the window that has the focus.
			t.Run("keyboard", func(t *testing.T) { keyboard(browser, t) })
			t.Run("selection and focus", func(t *testing.T) { selectionAndFocus(browser, t) })
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(browser, t)
				})
			}
		})
	}
}

func hostileText(browser browser, t *testing.T) {
	const hostile = `</textarea></pre><img src=x onerror=window.hit=1><script>window.hit=1</script>`
	_, secret, _ := strings.Cut(primesim.Env()[0], "=")
	const links = "[link](javascript:window.hit=1) ![image](/assets/icon.svg)"
	words := hostile + " " + secret + "\n\n" + links + " " + strings.Repeat("wide", 200)
	r := newRig(t, primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "validate", Kind: primesim.EndTurn, Text: words}}})
	v := r.atLastGate(hostile)
	must(t, os.WriteFile(filepath.Join(v.Wait.Dir, "gates/pre_pr.md"), []byte(words), 0o600))
	must(t, os.WriteFile(filepath.Join(v.Sandbox, `"><img src=x>.html`), []byte(words), 0o600))

	b := r.open(browser, "/")
	b.resize(360, 640)
	for path, places := range map[string][]string{
		"/":                         {".name"},
		"/runs/" + v.ID:             {"h1", ".request", ".evidence .prose", ".code", ".transcript"},
		"/runs/" + v.ID + "/diff":   {".code", ".file > summary"},
		"/runs/" + v.ID + "/report": {"article"},
	} {
		b.visit(path)
		b.run(`document.querySelector("#transcript")?.setAttribute("open", "")`)
		for _, place := range places {
			b.see(place, "<img src=x")
		}
		b.until(`!window.hit && !document.querySelector("main :is(img, script, [onerror], [style], [href^=javascript])")`)
		b.until(fmt.Sprintf(`!document.documentElement.outerHTML.includes(%q)`, secret))
		b.until(`document.documentElement.scrollWidth <= innerWidth`)
	}
}

func staleTab(browser browser, t *testing.T) {
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	reader, clicker := r.open(browser, "/runs/"+id), r.open(browser, "/runs/"+id)
	reader.click("[id^=open-changes] summary", 1)
	reader.click("#text-changes", 1)
	reader.press("Half a tho")

	r.do(desk.Command{Verb: desk.Changes, Run: id, Text: "Shorter"})
	r.await(id, showing(2))
	clicker.update()
	clicker.see("#moved", "has moved on")
	clicker.click("[id^=approve] button", 1)
	clicker.see("#stray", "was not for what")
	clicker.see(".evidence", "Revised for")
	r.wantEvents(id, run.EventAnswered, 1)

	reader.until(`document.querySelector("#gate-1")`)
	reader.click("#moved button", 1)
	reader.see("#gate-2", "Revised for")
	reader.until(`document.querySelector("#text-changes").checkVisibility()`)
	reader.until(`document.querySelector("#text-changes").value === "Half a tho"`)
}

func doubleClick(browser browser, t *testing.T) {
	r := newRig(t, primesim.Play{Git: true})
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	for i, next := range []string{"Approve the brief?", "Open the pull request?"} {
		b.click("[id^=approve] button", 2)
		b.see(".gate", next)
		r.wantEvents(id, run.EventAnswered, i+1)
	}
	b.see(".code .add", "Simulated work")
	b.click("[id^=open-approve] summary", 2)
	b.see("#answers", "This pushes feature/42")
	r.wantEvents(id, run.EventAnswered, 2)
	b.click("[id^=approve] button", 2)
	b.see("#standing", "Completed")
	b.see("#controls", "Revise")
	r.wantEvents(id, run.EventAnswered, 3)
}

func updates(browser browser, t *testing.T) {
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	b.click("#transcript summary", 1)
	b.click(".file summary", 1)
	b.click("[id^=open-changes] summary", 1)
	b.click("#text-changes", 1)
	b.press("Leave out" + kb.ArrowLeft)
	b.run(`scrollTo(0, 120)`)

	r.do(desk.Command{Verb: desk.Steer, Run: id, Text: "Mind the tests"})
	b.update()
	b.see("#timeline", "steered by")
	b.until(`scrollY === 120 && document.querySelector("#transcript").open && !document.querySelector(".file").open`)
	b.until(`document.activeElement.value === "Leave out" && document.activeElement.selectionStart === 8`)

	// A refusal stays beside its form, with the text, through later updates.
	b.click("[id^=open-steer] summary", 1)
	b.click("#text-steer", 1)
	b.press("--max-cost 5")
	b.click("form[id^=steer] button", 1)
	b.see("form[id^=steer] .problem", "steer takes no options")
	r.do(desk.Command{Verb: desk.Steer, Run: id, Text: "And the docs"})
	b.update()
	b.until(`document.querySelector("#timeline").innerText.split("steered by").length === 3`)
	b.see("form[id^=steer] .problem", "steer takes no options")
	b.until(`document.querySelector("#text-steer").value === "--max-cost 5"`)
	b.until(`document.querySelector("#text-changes").value === "Leave out"`)
}

func serviceAway(browser browser, t *testing.T) {
	r := newRig(t, holding)
	r.await(r.start("41"), held)
	b := r.open(browser, "/")
	b.click("#text-start", 1)
	b.press("An idea")
	r.leave()
	b.update()
	b.see("#away", "The service is not running")
	b.see("#working", "41")

	r.comeBack()
	r.start("42")
	b.update()
	b.see("#working", "42")
	b.until(`!document.querySelector("#away") && document.activeElement.value === "An idea"`)

	// The page's own server can go too, as it does when ssh is cut off.
	b.run(`window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError())`)
	b.update()
	b.see("#trouble", "does not answer")
	b.run(`window.fetch = realFetch`)
	b.update()
	b.until(`document.querySelector("#trouble").hidden && document.activeElement.value === "An idea"`)
}

func keyboard(browser browser, t *testing.T) {
	r := newRig(t, holding)
	b := r.open(browser, "/")
	b.tabTo("#text-start")
	b.press("--gated Add gift cards")
	must(t, b.window.press(kb.Enter, true))
	b.see(".question", "Start a new run for")
	b.press("\t" + kb.Enter)
	b.see(".gate", "Approve the story?")
	id := r.supervisor.View.Runs.Live()[0].ID
	b.until(fmt.Sprintf(`location.href === %q`, r.origin+"/runs/"+id))

	b.tabTo("[id^=open-cancel] summary")
	b.press(kb.Enter + "\t" + kb.Escape)
	b.until(`!document.querySelector(".action[open]") && document.activeElement.matches("[id^=open-cancel] summary")`)
	b.tabTo("[id^=open-stop] summary")
	b.press(kb.Enter + "\tNot needed\t" + kb.Enter)
	if v := r.await(id, ended); !strings.Contains(v.Reason, "Not needed") {
		t.Errorf("it ended %s: %s", v.Outcome, v.Reason)
	}
}
