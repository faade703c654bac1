package web

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// startChromium returns a headless browser that lasts as long as the test.
func startChromium(t *testing.T) browser {
	path := findBrowser(t, "CHROMIUM_BIN", "chromium", "chromium-browser", "google-chrome")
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

	return func(t *testing.T) window {
		ctx, stop := chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
		t.Cleanup(stop)
		ctx, stop = context.WithTimeout(ctx, 2*hangLimit)
		t.Cleanup(stop)
		return chromiumWindow{ctx}
	}
}

type chromiumWindow struct{ ctx context.Context }

func (w chromiumWindow) navigate(address string) error {
	return chromedp.Do(w.ctx, chromedp.Navigate(address))
}

func (w chromiumWindow) resize(width, height int64) error {
	return chromedp.Do(w.ctx, chromedp.EmulateViewport(width, height))
}

func (w chromiumWindow) evaluate(expression string) (string, error) {
	return chromedp.Run(w.ctx, chromedp.Evaluate[string](expression))
}

func (w chromiumWindow) point(x, y float64, clicks int) error {
	steps := []chromedp.Action[chromedp.Void]{chromedp.MouseEvent("mouseMoved", x, y)}
	for n := range clicks {
		steps = append(steps, chromedp.MouseClickXY(x, y, chromedp.ClickCount(n+1)))
	}
	return chromedp.Do(w.ctx, steps...)
}

func (w chromiumWindow) press(keys string, withControl bool) error {
	if withControl {
		return chromedp.Do(w.ctx, chromedp.KeyEvent(keys, chromedp.KeyModifiers(kb.ModifierCtrl)))
	}
	return chromedp.Do(w.ctx, chromedp.KeyEvent(keys))
}
