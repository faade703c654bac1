package web

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// startChromium returns a headless browser that lasts as long as the test.
func startChromium(t *testing.T) context.Context {
	path := os.Getenv("CHROMIUM_BIN")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		found, _ := exec.LookPath(name)
		path = cmp.Or(path, found)
	}
	if path == "" {
		t.Skip("the page is not tested in a browser: there is no chromium on PATH, and CHROMIUM_BIN names none")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.StartTimeout(hangLimit), // A busy machine can exceed the default.
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	must(t, chromedp.Do(ctx))
	return ctx
}

// A tab is a window of the browser's on a rig.
type tab struct {
	*rig
	ctx context.Context
}

// open comes to a page as a user does: from the file that holds the link.
func (r *rig) open(browser context.Context, path string) tab {
	ctx, stop := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	r.t.Cleanup(stop)
	ctx, stop = context.WithTimeout(ctx, 2*hangLimit)
	r.t.Cleanup(stop)
	b := tab{r, ctx}
	file := filepath.Join(r.t.TempDir(), "open.html")
	must(r.t, os.WriteFile(file, []byte(forwardTo(r.server.Link())), 0o600))
	b.act(chromedp.EmulateViewport(1100, 500))
	_ = chromedp.Do(ctx, chromedp.Navigate("file://"+file)) // This may fail, since the page is left before it has loaded.
	b.see("#bar", "feature-factory")
	b.until(fmt.Sprintf(`location.href === %q && document.referrer === ""`, r.origin+"/"))
	b.visit(path)
	return b
}

func (b tab) act(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) visit(path string) { b.act(chromedp.Navigate(b.origin + path)) }

func (b tab) run(script string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("{"+script+"}; true"))
	must(b.t, err)
}

// until waits for a condition, across any change of page.
func (b tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(hangLimit); time.Now().Before(deadline); {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		}
		time.Sleep(25 * time.Millisecond)
	}
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
	b.t.Fatalf("never true: %s\n%.3000s %v", condition, text, err)
}

// see waits until an element is visible and has that text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	const isSeen = `[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`
	b.until(fmt.Sprintf(isSeen, selector, text))
}

// click clicks in one place so many times, whatever comes to be there.
func (b tab) click(selector string, times int) {
	b.t.Helper()
	b.see(selector, "")
	const findCentre = `{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2]
	}`
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(findCentre, selector)))
	must(b.t, err)
	for n := range times {
		b.act(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(n+1)))
	}
}

func (b tab) press(keys string) { b.act(chromedp.KeyEvent(keys)) }

// tabTo presses Tab until the focus is on the element.
func (b tab) tabTo(selector string) {
	b.t.Helper()
	hasFocus := fmt.Sprintf(`document.activeElement.matches(%q)`, selector)
	for range 60 {
		b.press("\t")
		if there, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](hasFocus)); there {
			return
		}
	}
	b.t.Fatalf("Tab never comes to %s", selector)
}
