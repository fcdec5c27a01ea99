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
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/animation"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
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
	return w.openTab(ctx)
}

// openTab starts the browser of an allocator, or opens another tab beside a tab.
func (w *world) openTab(parent context.Context) *tab {
	ctx, closeTab := chromedp.NewContext(parent)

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
	b, scale := &tab{w, ctx}, 1.0
	if os.Getenv("MESS_SCREENSHOTS") != "" {
		scale = 2
	}
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight, chromedp.EmulateScale(scale), chromedp.EmulateMobile, chromedp.EmulateTouch))
	// The page's clock for animations stands still, and tap moves it on.
	command(b, animation.Enable, cdp.Empty{})
	command(b, animation.SetPlaybackRate, animation.SetPlaybackRateParams{})
	b.beforeEachPage(heldTimeouts)
	return b
}

// heldTimeouts keeps the page's timeouts from running until a test calls passTime, so that no
// notice fades and no send stalls because the machine is slow.
const heldTimeouts = `{
	const held = new Map();
	let last = 0;
	setTimeout = (run) => (held.set(++last, run), last);
	clearTimeout = (id) => held.delete(id);
	globalThis.passTime = () => [...held].every(([id, run]) => (held.delete(id) && run(), true));
}`

func (b *tab) beforeEachPage(script string) {
	command(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// run runs one of several cases that share the browser and the daemon.
func (b *tab) run(name string, test func(w *world, phone *tab)) {
	b.w.t.Run(name, func(t *testing.T) {
		w := *b.w
		w.t = t
		test(&w, &tab{&w, b.ctx})
	})
}

func (b *tab) visit(path string) {
	b.w.t.Helper()
	b.do(chromedp.Navigate(b.w.daemon().URL + path))
}

// open makes a request of these YAML fields, goes to its page, and returns its ref.
func (b *tab) open(fields string) string {
	b.w.t.Helper()
	ref := b.w.sendAsAgent("- request: {" + fields + "}")
	b.visit("/requests/" + ref)
	return ref
}

func (w *world) agentClient() *api.Client {
	w.t.Helper()
	client, err := api.NewClient(api.ClientOptions{URL: w.daemon().URL, Token: secret.New(w.daemon().AgentToken)})
	w.must(err)
	w.t.Cleanup(client.Close)
	return client
}

// sendAsAgent returns the ref of the first thread that a message makes or changes.
func (w *world) sendAsAgent(yaml string) string {
	w.t.Helper()
	receipt, err := ops.Send.Call(w.ctx, w.agentClient(), requests.Sending{Text: yaml})
	w.must(err)
	return string(receipt.Threads[0].Thread.Ref)
}

// wantSaid checks a thread's status, and all that people have said in it.
func (w *world) wantSaid(ref string, status mess.Status, want ...string) {
	w.t.Helper()
	view, err := ops.Get.Call(w.ctx, w.owner(), requests.Lookup{Ref: ref})
	w.must(err)
	var said []string
	for _, m := range view.Thread.Messages {
		if words := mess.Words(m.Content()); m.Channel == "web" && words != "" {
			said = append(said, words)
		}
	}
	if view.Thread.Status != status || !slices.Equal(said, want) {
		w.t.Errorf("the thread is %s with %q, want %s with %q", view.Thread.Status, said, status, want)
	}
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
	var last string
	defer func() {
		if !strings.Contains(last, text) {
			b.w.t.Logf("the page last said:\n%s", last)
		}
	}()
	b.w.eventually("the page says "+text, func() bool {
		if said, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")); err == nil {
			last = said
		}
		return strings.Contains(last, text)
	})
}

func (b *tab) lacks(texts ...string) {
	b.w.t.Helper()
	omits(b.w.t, evaluate[string](b, "document.body.innerText"), texts...)
}

// settled holds once a page is loaded and idle, and ends its animations.
const settled = `document.readyState === "complete" && !document.body.ariaBusy && document.getAnimations().every((a) => (a.finish(), true))`

// tap presses the control that starts with these words, once a finger could reach it. Finding
// and pressing are one step, so that no live update can come between them.
func (b *tab) tap(label string) {
	b.w.t.Helper()
	press := fmt.Sprintf(`%s && [...document.querySelectorAll("a, button, summary, .pick")].some((e) => {
		const box = e.getBoundingClientRect(), touched = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
		return (e.ariaLabel ?? e.textContent).trim().startsWith(%q) && e.contains(touched) && (e.click(), true);
	})`, settled, label)
	b.w.eventually("a finger can reach "+label, func() bool {
		pressed, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](press))
		return pressed
	})
	b.w.timeout.Reset(waitLimit)
}

// touch puts a finger on a control the moment that it is there, as the second half of a double tap does.
func (b *tab) touch(id string) {
	b.w.t.Helper()
	control := fmt.Sprintf("document.getElementById(%q)", id)
	b.until(`document.readyState === "complete" && !document.body.ariaBusy && ` + control + `?.checkVisibility()`)
	point := evaluate[[]float64](b, `{ const box = `+control+`.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }`)
	b.do(chromedp.TapXY(point[0], point[1]))
}

// holds waits until an input has a value.
func (b *tab) holds(id, value string) {
	b.w.t.Helper()
	b.until(fmt.Sprintf("document.getElementById(%q).value === %q", id, value))
}

// write types into a form's text box.
func (b *tab) write(form, text string) {
	b.w.t.Helper()
	b.enter("text-"+form, text)
}

func (b *tab) enter(id, text string) {
	b.w.t.Helper()
	box := fmt.Sprintf("document.getElementById(%q)", id)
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
