package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"messrelay/relay/auth"
)

const phoneWidth, phoneHeight = 390, 780

// tab is headless Chromium at the size of a phone. It can reach loopback only.
type tab struct {
	w   *world
	ctx context.Context
}

func (w *world) phone() *tab {
	w.t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		w.t.Skip("this test needs chromium on PATH")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for flag := range strings.FieldsSeq("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync no-proxy-server hide-scrollbars") {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(w.ctx, options...)
	w.t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)

	// A broken script, or anything that the content policy blocks, fails the test.
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				w.t.Errorf("the browser's console: %s", message.Text)
			}
		}
	}()
	w.t.Cleanup(func() {
		closeTab()
		<-read
	})
	b := &tab{w, ctx}
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight, chromedp.EmulateScale(2), chromedp.EmulateMobile, chromedp.EmulateTouch))
	return b
}

// signInLink runs `mess-relay open`.
func (w *world) signInLink(arguments ...string) (link auth.SignInLink) {
	w.t.Helper()
	opened := w.run(append([]string{"open", "--json"}, arguments...)...)
	if err := json.Unmarshal([]byte(opened.stdout), &link); err != nil || opened.code != 0 {
		w.t.Fatalf("open gave %+v (%v)", opened, err)
	}
	return link
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.w.t.Helper()
	b.w.must(chromedp.Do(b.ctx, steps...))
}

func command[P, R any](b *tab, name cdp.Command[P, R], params P) {
	b.w.t.Helper()
	_, err := chromedp.Call(b.ctx, name, params)
	b.w.must(err)
}

func evaluate[T any](b *tab, expression string) T {
	b.w.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	b.w.must(err)
	return value
}

// until waits for an expression to hold, through any loading of a page.
func (b *tab) until(expression string) {
	b.w.t.Helper()
	b.w.eventually("the page has "+expression, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+expression+")"))
		return holds
	})
}

func (b *tab) sees(text string) {
	b.w.t.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// tap touches the control that starts with these words, once a finger could.
func (b *tab) tap(label string) {
	b.w.t.Helper()
	find := fmt.Sprintf(`document.readyState === "complete" && !document.body.ariaBusy && !document.getAnimations().length &&
		[...document.querySelectorAll("a, button, summary")].flatMap((e) => {
			const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
			return (e.ariaLabel ?? e.textContent).trim().startsWith(%q) && e.contains(document.elementFromPoint(x, y)) ? [x, y] : [];
		}) || []`, label)
	var point []float64
	b.w.eventually("a finger can reach "+label, func() bool {
		point, _ = chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](find))
		return len(point) > 0
	})
	b.do(chromedp.TapXY(point[0], point[1]))
}

// write types into a form's text box.
func (b *tab) write(form, text string) {
	b.w.t.Helper()
	box := fmt.Sprintf("document.getElementById(%q)", "text-"+form)
	b.until(fmt.Sprintf("(%s.focus(), document.activeElement === %[1]s)", box))
	b.do(chromedp.KeyEvent(text))
}

// photograph gives a file to a form's camera button.
func (b *tab) photograph(form string, name string, photo []byte) {
	b.w.t.Helper()
	path := b.w.t.TempDir() + "/" + name
	b.w.must(os.WriteFile(path, photo, 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#form-"+form+" input[capture]"), []string{path}))
	b.until(`document.querySelector(".chip img")?.naturalWidth`)
}

func (b *tab) signIn(arguments ...string) {
	b.w.t.Helper()
	b.do(chromedp.Navigate(b.w.signInLink(arguments...).URL))
	b.tap("Sign in")
	b.until(`document.querySelector(".inbox") && document.readyState === "complete"`)
}

func (b *tab) screenshot(scheme string) image.Image {
	b.w.t.Helper()
	command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	data, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.w.must(err)
	screen, err := png.Decode(bytes.NewReader(data))
	b.w.must(err)
	return screen
}
