package web

import (
	"errors"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// These tests of [TestBrowser] check that the page keeps what its reader has typed, points at, has selected or must still read.

func draftOfARequest(browser browser, t *testing.T) {
	r := newRig(t, holding)
	r.do(desk.Command{Verb: desk.Pause})
	id := r.start("41")
	b := r.open(browser, "/")
	b.write("#text-start", "Gift cards")
	b.write("#option-max-cost", "5")
	b.visit("/")
	b.click("#filter button", 1)
	b.until(`location.search.includes("outcome=")`)
	b.click("#queued .name", 1)
	b.see("#standing", "in the queue")
	b.run(`history.back()`)
	b.see("#text-start", "Gift cards")
	b.see("#option-max-cost", "5")

	// A link that fills the form sets the draft aside, and a request that has been sent is no draft.
	b.visit("/?open=start&text=--urgent+" + id)
	b.see("#drafts textarea", "Gift cards")
	b.click("#start button", 1)
	b.click("#start button[name=sure]", 1)
	b.see("#controls", "Undo urgent")
	b.visit("/")
	b.click("#drafts button", 1)
	b.until(`!document.querySelector("#drafts .card") && document.querySelector("#text-start").value === ""`)
}

func draftOfAReply(browser browser, t *testing.T) {
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	b.click("[id^=open-changes] summary", 1)
	b.write("#text-changes", "Shorter")
	b.visit("/runs/" + id)
	b.see("#text-changes", "Shorter")

	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: id}).Runs[0].ID, ended)
	b.update()
	b.click("#moved button", 1)
	b.see("#drafts", "Request changes")
	b.see("#drafts textarea", "Shorter")
}

func lostCommand(browser browser, t *testing.T) {
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	b.run(`window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError())`)
	b.click("[id^=approve] button", 1)
	b.see("#unsure", "“Approve” may not have been carried out")
	b.run(`window.fetch = realFetch`)
	r.do(desk.Command{Verb: desk.Steer, Run: id, Text: "Mind the tests"})
	b.see("#timeline", "Mind the tests")
	b.see("#unsure", "may not have been carried out")

	b.click("[id^=approve] button", 1)
	b.until(`document.querySelector("#unsure").hidden`)
	r.await(id, showing(2))
}

func restingPointer(browser browser, t *testing.T) {
	r := newRig(t, holding)
	r.do(desk.Command{Verb: desk.Pause})
	first, second, third := r.start("41"), r.start("42"), r.start("43")
	b := r.open(browser, "/")
	b.resize(1100, 900)
	x, y := b.click("#queued-"+second+" button", 0)
	isUnderPointer := fmt.Sprintf(`document.elementFromPoint(%v, %v).closest("li").id === "queued-%s"`, x, y, second)

	// Its row is pushed down, and then pulled up further than the page could scroll.
	r.do(desk.Command{Verb: desk.Urgent, Run: third})
	b.update()
	b.see("#queued-"+second+" .place", "3")
	b.until(isUnderPointer)
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: first}).Runs[0].ID, ended)
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: third}).Runs[0].ID, ended)
	b.update()
	b.see("#queued-"+second+" .place", "1")
	must(t, b.window.point(x, y, 1))
	b.click("#urgent-"+second+"-0-undo button", 0)
	r.wantEvents(second, run.EventUrged, 1)

	// A row that has left the queue stays for as long as it is pointed at.
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: second}).Runs[0].ID, ended)
	b.update()
	b.see("#queued[data-gone]", "Undo urgent")
	b.click("h1", 0)
	b.update()
	b.until(`!document.querySelector("#queued")`)
}

func oldRefusal(browser browser, t *testing.T) {
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	r.do(desk.Command{Verb: desk.Changes, Run: id, Text: "Shorter"})
	r.await(id, showing(2))
	b.click("[id^=approve] button", 1)
	b.see("#stray", "was not for what")

	r.do(desk.Command{Verb: desk.Approve, Run: id})
	r.await(id, showing(3))
	b.update()
	b.click("#moved button", 1)
	b.until(`document.querySelector("#gate-3") && !document.querySelector("#stray")`)
}

func phoneInAnOutage(browser browser, t *testing.T) {
	r := newRig(t, holding)
	r.await(r.start("41"), held)
	r.leave()
	b := r.open(browser, "/")
	b.resize(360, 480)
	b.click("#queue-actions a[href='#start']", 1)
	b.until(`location.hash === "#start" && [...document.querySelectorAll("#start h2, #text-start")].every(e => {
		const box = e.getBoundingClientRect();
		return document.elementFromPoint(box.x + 5, box.y + 5) === e;
	})`)

	// Nothing can be read or done while the settings are broken.
	r.broken.Store(new(errors.New("config.yaml:3: max_runs is not a number")))
	b.write("#text-start", "Gift cards")
	b.click("#start button", 1)
	b.see("#start .problem", "max_runs is not a number")
	b.see("#text-start", "Gift cards")
}

func selectionAndFocus(browser browser, t *testing.T) {
	r := newRig(t, primesim.Play{Git: true})
	id := r.await(r.start("--gated 42"), showing(1)).ID
	b := r.open(browser, "/runs/"+id)
	b.tabTo("[id^=approve] button")
	b.press(kb.Enter)
	b.see(".gate", "Approve the brief?")
	b.until(`document.activeElement.id === "now"`)

	// The selected entry stays although so many follow that it is no longer among the last.
	b.click("#transcript summary", 1)
	b.run(`getSelection().selectAllChildren(document.querySelector(".transcript pre")); window.text = String(getSelection())`)
	r.do(desk.Command{Verb: desk.Approve, Run: id})
	r.await(id, showing(3))
	b.run(`document.querySelector("#page").dataset.showing = "0"`) // A page that shows no gate updates unasked.
	b.update()
	b.see(".gate", "Open the pull request?")
	b.until(`text && String(getSelection()) === text && document.querySelector(".transcript [data-gone]")`)
}
