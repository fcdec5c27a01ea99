package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"messrelay/internal/testing/sim/pushsim"
)

const loopbackPush = "tenants: {default: {allow_private_webhooks: [127.0.0.1]}}"

// pushService returns one, and the variable that has a daemon trust it.
func pushService(t *testing.T) (_ *pushsim.Server, trust string) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a test choose the certificates that are trusted")
	}
	service := pushsim.New(t)
	return service, "SSL_CERT_FILE=" + service.CertificateFile()
}

// fakeSubscribing stands in for the one step that needs the browser maker's push service. It
// hands out the subscription that a test has put in localStorage.
const fakeSubscribing = `{
	const bytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0)).buffer;
	const current = () => {
		const s = JSON.parse(localStorage.offered ?? "{}"), key = localStorage.subscribedWith;
		return key ? {
			endpoint: s.endpoint, getKey: (name) => bytes(s[name]), options: {applicationServerKey: bytes(key)},
			unsubscribe: async () => delete localStorage.subscribedWith,
		} : null;
	};
	PushManager.prototype.getSubscription = async () => current();
	PushManager.prototype.subscribe = async (o) => (localStorage.subscribedWith = o.userVisibleOnly && o.applicationServerKey, current());
}`

func (b *tab) setNotifications(to browser.PermissionSetting) {
	b.w.t.Helper()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "notifications"}, Setting: to})
	b.w.must(err)
}

// awaited returns what a promise of a string resolves to.
func (b *tab) awaited(promise string) string {
	b.w.t.Helper()
	evaluate[bool](b, "globalThis.resolved = undefined, ("+promise+").then((value) => globalThis.resolved = value), true")
	b.until("globalThis.resolved !== undefined")
	return evaluate[string](b, "globalThis.resolved")
}

// menuSays opens the inbox's account menu, and waits for text in it.
func (b *tab) menuSays(text string) {
	b.w.t.Helper()
	b.do(chromedp.Navigate(b.w.daemon().URL))
	b.tap("Signed in as")
	b.sees(text)
}

func (b *tab) pushKey() string { return b.awaited(`fetch("/push/key").then((r) => r.text())`) }

// turnOnPush signs in and subscribes, as a person would.
func (b *tab) turnOnPush(service *pushsim.Server) *pushsim.Device {
	b.w.t.Helper()
	b.beforeEachPage(fakeSubscribing)
	b.setNotifications(browser.PermissionSettingGranted)
	b.signIn()
	d := service.Subscribe(b.pushKey())
	evaluate[string](b, fmt.Sprintf("localStorage.offered = JSON.stringify({endpoint: %q, p256dh: %q, auth: %q})", d.Endpoint, d.P256dh, d.Auth))
	b.tap("Signed in as")
	b.tap("Turn on notifications")
	b.sees("Turn off notifications")
	return d
}

// serviceWorker is the inbox's, as DevTools has it.
type serviceWorker struct {
	page, scope *tab
	id          serviceworker.RegistrationID
}

func (b *tab) serviceWorker() serviceWorker {
	b.w.t.Helper()
	s := serviceWorker{page: b}
	updates := chromedp.Events(b.ctx, serviceworker.WorkerRegistrationUpdated)
	command(b, serviceworker.Enable, cdp.Empty{})
	for update, err := range updates {
		if b.w.must(err); len(update.Registrations) > 0 {
			s.id = update.Registrations[0].RegistrationID
			break
		}
	}
	targets, err := chromedp.Targets(b.ctx)
	b.w.must(err)
	i := slices.IndexFunc(targets, func(t *target.Info) bool { return strings.HasSuffix(t.URL, "/worker.js") })
	ctx, detach := chromedp.NewContext(b.ctx, chromedp.WithTargetID(targets[i].TargetID))
	b.w.t.Cleanup(detach)
	s.scope = &tab{w: b.w, ctx: ctx}
	// Only a real event may keep the worker alive, or take the focus.
	evaluate[bool](s.scope, `{
		const waitUntil = ExtendableEvent.prototype.waitUntil;
		ExtendableEvent.prototype.waitUntil = function (work) {
			if (this.isTrusted) waitUntil.call(this, work.then(() => globalThis.handled = true));
		};
		WindowClient.prototype.focus = () => {};
		true
	}`)
	return s
}

// deliver hands the worker a push, which the simulator has decrypted as a browser would. It waits
// until that is handled, since one notification is closed before the next is shown.
func (s serviceWorker) deliver(push pushsim.Push) {
	s.page.w.t.Helper()
	evaluate[bool](s.scope, "delete globalThis.handled")
	command(s.page, serviceworker.DeliverPushMessage, serviceworker.DeliverPushMessageParams{Origin: s.page.w.daemon().URL, RegistrationID: s.id, Data: string(push.Plain)})
	s.scope.until("globalThis.handled")
}

func (s serviceWorker) shows(want string) {
	s.page.w.t.Helper()
	s.page.w.eventually("the notifications are "+want, func() bool {
		return want == s.scope.awaited(`registration.getNotifications().then((all) =>
			all.map((n) => n.title + ": " + n.body + (n.silent ? " (silent)" : "") + n.actions.join()).join("; "))`)
	})
}

// tap sends the worker the event of a tap, for which DevTools has no command.
func (s serviceWorker) tap() {
	evaluate[bool](s.scope, `registration.getNotifications().then(([notification]) => dispatchEvent(new NotificationEvent("notificationclick", {notification}))), true`)
}

func TestAPushReachesTheLockScreenAndATapOpensItsRequest(t *testing.T) {
	service, trust := pushService(t)
	w := newWorld(t, trust, "MESS_AGENT_ID=house")
	w.configure(loopbackPush)
	b := w.phone()
	device := b.turnOnPush(service)
	worker := b.serviceWorker()

	problems, err := chromedp.Call(b.ctx, page.GetInstallabilityErrors, cdp.Empty{})
	if w.must(err); len(problems.InstallabilityErrors) > 0 {
		t.Errorf("the inbox cannot be installed: %+v", problems.InstallabilityErrors[0])
	}

	ref := w.post("Is the <b>door</b> shut?")
	worker.deliver(device.Next(w.ctx))
	worker.shows("Is the <b>door</b> shut?: From house")
	worker.tap()
	b.until(fmt.Sprintf(`location.pathname === "/requests/%s" && document.readyState === "complete"`, ref))
	worker.shows("")

	ref = w.post("Feed the cat")
	worker.deliver(device.Next(w.ctx))
	worker.shows("Feed the cat: From house")
	w.succeeds("claim", ref, "--as", "ben")
	worker.deliver(device.Next(w.ctx))
	worker.shows("") // The inbox is in view.

	b.do(chromedp.Navigate("about:blank"))
	ref = w.post("Shut the gate")
	worker.deliver(device.Next(w.ctx))
	worker.shows("Shut the gate: From house")
	w.succeeds("claim", ref, "--as", "ben")
	worker.deliver(device.Next(w.ctx))
	worker.shows("Shut the gate: ben took this one. (silent)")
	b.menuSays("Turn off notifications")
	worker.shows("")

	key, backup := b.pushKey(), filepath.Join(t.TempDir(), "last.backup")
	w.succeeds("backup", backup)
	endpoint, _ := url.Parse(device.Endpoint)
	omits(t, w.log()+w.succeeds("journal")+w.run("doctor").stdout+w.succeeds("show", ref, "--json"), endpoint.Path, device.Auth)

	device.End()
	w.post("Walk the dog")
	w.awaitDelivered()
	b.menuSays("The push service has ended this device's notifications")
	b.sees("Turn on notifications")

	b.setNotifications(browser.PermissionSettingDenied)
	b.menuSays("Notifications are blocked")
	b.beforeEachPage(`delete window.PushManager; navigator.standalone = false`)
	b.menuSays("Add to Home Screen")
	b.beforeEachPage(`Object.defineProperty(window, "isSecureContext", {value: false})`)
	b.menuSays("Notifications need HTTPS")

	// The browser's sign-in is restored too, and its cookie is for any port.
	b.w = newWorld(t, trust, "MESS_SECRET_KEY="+readFile(t, w.dir, "relay", "secret.key"))
	b.w.succeeds("restore", backup)
	b.do(chromedp.Navigate(b.w.signInLink().URL))
	if b.pushKey() != key {
		t.Error("the restored store has another key")
	}
}

func TestADeviceIsKnownToEveryReplica(t *testing.T) {
	service, trust := pushService(t)
	f := newFleet(t, 2, loopbackPush, trust)
	leader, standby := f.replicas[0], f.replicas[1]
	b := standby.phone()
	device := b.turnOnPush(service)

	standby.post("Feed the cat")
	contains(t, device.Next(f.ctx).Title, "Feed the cat")
	standby.awaitDelivered()
	leader.succeeds("stop")
	standby.post("Walk the dog")
	contains(t, device.Next(f.ctx).Title, "Walk the dog")

	spared := func(intent string) {
		standby.post(intent)
		if standby.awaitDelivered(); len(device.Unread()) > 0 {
			t.Fatalf("got %+v", device.Unread()[0].Notification)
		}
	}
	b.tap("Turn off notifications")
	b.sees("Turn on notifications")
	spared("Water the plants")
	b.tap("Turn on notifications")
	b.sees("Turn off notifications")
	b.tap("Sign out")
	b.sees("Sign in to the inbox")
	spared("Shut the gate")
}
