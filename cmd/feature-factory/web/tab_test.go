package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A browser opens a window that lasts as long as the test.
type browser func(*testing.T) window

// A window is what the tests need of a browser's driver.
type window interface {
	navigate(address string) error
	resize(width, height int64) error
	evaluate(expression string) (string, error) // The expression must give a string.
	point(x, y float64, clicks int) error
	press(keys string, withControl bool) error
}

// findBrowser returns the program that a variable names, or else the first of those names on PATH.
func findBrowser(t *testing.T, variable string, names ...string) string {
	path := os.Getenv(variable)
	for _, name := range names {
		found, _ := exec.LookPath(name)
		path = cmp.Or(path, found)
	}
	if path == "" {
		giveUp := t.Skipf
		if os.Getenv("CI") != "" {
			giveUp = t.Fatalf
		}
		giveUp("there is no %s on PATH, and %s names none", names[0], variable)
	}
	return path
}

// A tab is a window of the browser's on a rig.
type tab struct {
	*rig
	window window
}

// open comes to a page as a user does: from a file that holds a link with the token.
func (r *rig) open(newWindow browser, path string) tab {
	b := tab{r, newWindow(r.t)}
	file := filepath.Join(r.t.TempDir(), "open.html")
	must(r.t, os.WriteFile(file, []byte(forwardTo(r.origin+path+"?token="+r.server.token)), 0o600))
	b.resize(1100, 500)
	_ = b.window.navigate("file://" + file) // This may fail, since the page is left before it has loaded.
	b.until(fmt.Sprintf(`location.href === %q && document.referrer === "" && document.readyState === "complete"`, r.origin+path))
	return b
}

func (b tab) resize(width, height int64) { must(b.t, b.window.resize(width, height)) }

func (b tab) visit(path string) { must(b.t, b.window.navigate(b.origin+path)) }

func (b tab) run(script string) {
	b.t.Helper()
	_, err := b.window.evaluate("{" + script + `}; ""`)
	must(b.t, err)
}

// update has the page update now, and not in two seconds.
func (b tab) update() { b.run(`document.dispatchEvent(new Event("visibilitychange"))`) }

// is reports whether a condition holds now.
func (b tab) is(condition string) bool {
	met, _ := b.window.evaluate("String(Boolean(" + condition + "))")
	return met == "true"
}

// until waits for a condition, across any change of page.
func (b tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(hangLimit); time.Now().Before(deadline); {
		if b.is(condition) {
			return
		}
		time.Sleep(25 * time.Millisecond)
	}
	text, err := b.window.evaluate("location.href + '\\n' + document.body.innerText")
	b.t.Fatalf("never true: %s\n%.3000s %v", condition, text, err)
}

// see waits until an element is visible and has that text, or that value if it is a field.
func (b tab) see(selector, text string) {
	b.t.Helper()
	const isSeen = `[...document.querySelectorAll(%q)].some(e => e.checkVisibility() &&
		(e.matches("textarea, input, select") ? e.value : e.innerText).includes(%q))`
	b.until(fmt.Sprintf(isSeen, selector, text))
}

// click moves the pointer to an element, and clicks in that place so many times, whatever comes to be there.
// It returns the place.
func (b tab) click(selector string, times int) (x, y float64) {
	b.t.Helper()
	b.see(selector, "")
	b.until(`document.readyState === "complete"`) // Until then, the page's script may not be listening.
	const findCentre = `{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "nearest"});
		const box = element.getClientRects()[0];
		JSON.stringify([box.x + box.width / 2, box.y + box.height / 2])
	}`
	centre, err := b.window.evaluate(fmt.Sprintf(findCentre, selector))
	must(b.t, err)
	var at [2]float64
	must(b.t, json.Unmarshal([]byte(centre), &at))
	must(b.t, b.window.point(at[0], at[1], times))
	return at[0], at[1]
}

func (b tab) press(keys string) { must(b.t, b.window.press(keys, false)) }

// write types into a field.
func (b tab) write(selector, text string) {
	b.t.Helper()
	b.click(selector, 1)
	b.press(text)
}

// tabTo presses Tab until the focus is on the element.
func (b tab) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		b.press("\t")
		if b.is(fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) {
			return
		}
	}
	b.t.Fatalf("Tab never comes to %s", selector)
}
