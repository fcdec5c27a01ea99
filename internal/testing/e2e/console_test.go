package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"image"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"messrelay/internal/console"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

// submit fills in fields, by their names and values, and presses a button. A checkbox is ticked
// if its value is among those given with commas. It returns once the next page has loaded.
func (b *tab) submit(button string, fields ...string) {
	b.w.t.Helper()
	typed, err := json.Marshal(append([]string{}, fields...))
	b.w.must(err)
	b.until(`document.readyState === "complete"`)
	evaluate[bool](b, fmt.Sprintf(`{
		const button = [...document.querySelectorAll("button")].find((e) => e.textContent === %q), typed = %s;
		for (let i = 0; i < typed.length; i += 2) {
			const inputs = [...button.form.elements].filter((e) => e.name === typed[i]);
			if (!inputs.length) throw new Error("no field " + typed[i]);
			for (const e of inputs) e.type === "checkbox" ? (e.checked = typed[i + 1].split(",").includes(e.value)) : (e.value = typed[i + 1]);
		}
		button.click();
		document.left = true;
	}`, button, typed))
	b.until(`!document.left && document.readyState === "complete"`)
	b.w.timeout.Reset(waitLimit)
}

func (h *hub) settings(tenant string) admin.SettingsView {
	h.t.Helper()
	view, err := ops.Settings.Call(h.ctx, h.ownerOf(tenant), struct{}{})
	h.must(err)
	return view
}

// unlabelled lists the inputs that a screen reader could not name.
const unlabelled = `[...document.querySelectorAll("input:not([type=hidden]), select")].filter((e) => !e.labels.length).map((e) => e.outerHTML)`

// look checks that a page suits a phone. If screenshots are wanted, it saves them and returns them by colour scheme.
func (b *tab) look(name string) map[string]image.Image {
	b.w.t.Helper()
	b.until(`document.readyState === "complete"`)
	for _, wrong := range evaluate[[]string](b, misfits+".concat("+unlabelled+")") {
		b.w.t.Errorf("%s: this does not fit a phone, or has no label: %s", name, wrong)
	}
	if os.Getenv("MESS_SCREENSHOTS") == "" {
		return nil
	}
	screens := map[string]image.Image{"dark": b.screenshot("dark"), "light": b.screenshot("light")}
	b.save(name+"-dark", screens["dark"])
	b.do(chromedp.EmulateViewport(phoneWidth, evaluate[int64](b, "document.documentElement.scrollHeight"), chromedp.EmulateMobile))
	b.save(name, b.screenshot("light"))
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight, chromedp.EmulateScale(2), chromedp.EmulateMobile, chromedp.EmulateTouch))
	return screens
}

func (b *tab) save(name string, screen image.Image) {
	folder := os.Getenv("MESS_SCREENSHOTS")
	b.w.must(os.MkdirAll(folder, 0o755))
	b.w.must(os.WriteFile(filepath.Join(folder, name+".png"), encodePNG(b.w.t, screen), 0o644))
}

// TestTheConsole also saves its screens, and the manual's picture of them, in the folder $MESS_SCREENSHOTS.
func TestTheConsole(t *testing.T) {
	t.Parallel()
	server, repository := discordsim.New(t, discordsim.Options{}), githubsim.New(t, githubsim.Options{})
	r := newRoom(t, server)
	adults := server.AddRole("adults", r.ana)
	h := r.bare.with("MESS_GITHUB_API_URL=" + repository.APIURL()).hub(r.sharedBot() + "public_url: https://mess.example.org\ntenants: {home: {executors: {bo: {}}}}")
	h.piping(fmt.Sprintf("{timezone: UTC, channels: {chores: {connection: bot, id: %q}, parents: {connection: bot, id: %q}}, executors: {ana: {name: Ana, discord: %q}}}",
		server.Channel(), server.AddChannel("parents"), r.ana.ID), "tenant", "create", "family", "--settings", "-").is(t, 0)
	phone := h.phone()
	signIn := func(tenant string) {
		_, link, _ := strings.Cut(h.signInLink("--console", "--tenant", tenant).URL, "example.org")
		phone.visit(link)
		phone.tap("Sign in")
		phone.sees("Connect an assistant")
	}
	stored := func(w *world, parts ...string) {
		w.t.Helper()
		contains(w.t, string(h.settings("family").Settings.JSON()), parts...)
	}
	const hostile = `<img src=x onerror="document.title=1">'{{.}}`
	var overview, trial, figures image.Image

	signIn("family")
	phone.run("the first page", func(_ *world, phone *tab) {
		phone.sees("https://mess.example.org/mcp")
		phone.sees("chores Working")
		overview = phone.look("overview")["light"]
		phone.tap("Copy")
		phone.until(`String(getSelection()).trim() === "https://mess.example.org/mcp"`)
		phone.tap("Inbox")
		phone.tap("Signed in as")
		phone.tap("Console")
		phone.sees("Connect an assistant")
	})
	command(phone, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})

	phone.run("a refused form keeps what was typed", func(w *world, phone *tab) {
		phone.visit("/console/channels/chores")
		phone.submit("Save", "quiet_hours.start", "10pm", "quiet_hours.end", hostile, "min_priority", "normal")
		phone.sees("Quiet until: must be a time of day, like 22:00")
		phone.holds("quiet_hours.end", hostile)
		phone.holds("min_priority", "normal")
		phone.until(`document.querySelector("[aria-invalid]").name === "quiet_hours.end"`)
		phone.look("channel")
		phone.submit("Save", "quiet_hours.start", "", "quiet_hours.end", "")
		phone.sees("Saved.")
		phone.look("channels")
		stored(w, `"min_priority":"normal"`)

		phone.visit("/console/channels/_new")
		phone.submit("Save", "_name", "Ana", "webhook.url", "https://hooks.example.org/x")
		phone.sees("has this name already")
		phone.submit("Save", "_name", "inside", "webhook.url", "http://127.0.0.1:1/x")
		phone.sees("Webhook address: a stored tenant cannot name a private address")
		phone.look("new-channel")
		phone.submit("Save", "_name", "Direct", "webhook.url", "", "id", "bot "+r.ana.ID)
		stored(w, `"direct":{"connection":"bot","user":"`+r.ana.ID+`"}`)
		phone.visit("/console/channels/direct")
		phone.submit("Yes, remove it")
		phone.sees("Removed.")
		phone.lacks("direct")
	})

	phone.run("roles and known people are ticked, and others typed", func(w *world, phone *tab) {
		ana, role := "user:"+r.ana.ID, "role:"+adults
		phone.visit("/console/channels/parents")
		phone.submit("Save", "allow", ana, "allow/more", role, "mention.urgent", ana)
		stored(w, `"allow":["`+ana+`","`+role+`"]`, `"urgent":["`+ana+`"]`)
		phone.visit("/console/channels/parents")
		phone.look("pings")
		phone.submit("Save", "allow", role, "mention.urgent", "")
		stored(w, `"allow":["`+role+`"]}`)

		phone.visit("/console/channels/parents")
		phone.sees("@adults")
		phone.submit("Save", "allow/more", "grown-ups")
		phone.sees("That did not work")
		phone.submit("Save", "allow", ana, "allow/more", "@Adults")
		stored(w, `"allow":["`+ana+`","`+role+`"]`)
		phone.visit("/console/channels/parents")
		phone.submit("Save", "allow", role)
	})

	phone.run("a webhook's secrets stay with its address", func(w *world, phone *tab) {
		phone.visit("/console/channels/_new")
		phone.submit("Save", "_name", "robot", "webhook.url", "https://robot.invalid/a", "webhook.secret", "a-signing-secret", "webhook.headers", "X-Key: a-key")
		phone.visit("/console/channels/robot")
		phone.look("webhook")
		omits(w.t, evaluate[string](phone, "document.body.outerHTML"), "a-signing-secret", "a-key", "robot.invalid")
		phone.submit("Save", "webhook.format", "ntfy")
		phone.sees("Signing secret: only the format json")
		phone.submit("Save", "_keep", "header X-Key")
		stored(w, `"format":"ntfy","headers":{"X-Key":"[secret]"}`)
		phone.visit("/console/channels/robot")
		phone.submit("Save", "webhook.url", "https://robot.invalid/b")
		stored(w, `"format":"json"}`)
		phone.visit("/console/channels/robot")
		phone.submit("Yes, remove it")
	})

	phone.run("people", func(w *world, phone *tab) {
		phone.visit("/console/people/_new")
		phone.submit("Save", "_name", "ben", "name", hostile, "capabilities", "camera,ladder ,")
		phone.sees(hostile)
		phone.visit("/console/people/ben")
		phone.submit("Save", "name", "Ben", "quiet_hours.start", "10pm", "quiet_hours.end", "7:00")
		stored(w, `"capabilities":["camera","ladder"],"name":"Ben","quiet_hours":{"end":"07:00","start":"22:00"}`)
		phone.look("people")

		phone.visit("/console/people/ben")
		phone.look("person")
		evaluate[bool](phone, `document.getElementById("discord").add(new Option("A stranger", "bot 999999999999999999")), true`)
		phone.submit("Save", "discord", "bot 999999999999999999")
		phone.sees("Discord account: this account is not known to belong here")
	})

	phone.run("a stale form overwrites nothing", func(w *world, phone *tab) {
		elsewhere := func(change func(*admin.SettingsView)) {
			view := h.settings("family")
			change(&view)
			_, err := ops.ChangeSettings.Call(w.ctx, h.ownerOf("family"), view.Change())
			w.must(err)
		}
		phone.visit("/console/settings")
		elsewhere(func(v *admin.SettingsView) { v.Settings.Retention = "90d" })
		for range 2 {
			phone.submit("Save", "timezone", "Europe/Lisbon")
			phone.sees("Someone has changed this")
		}
		phone.holds("timezone", "Europe/Lisbon")
		phone.look("settings")
		stored(w, `"timezone":"UTC"`, `"retention":"90d"`)

		phone.visit("/console/people/ana")
		elsewhere(func(v *admin.SettingsView) { v.Settings.ShareThreads = true })
		phone.submit("Save", "capabilities", "camera")
		stored(w, `"share_threads":true`, `"capabilities":["camera"]`, `"user":"`+r.ana.ID)
	})

	phone.run("routes, approval and the trial", func(w *world, phone *tab) {
		phone.visit("/console/routes/_new")
		phone.submit("Save", "to", "chores")
		phone.visit("/console/routes/_new")
		phone.submit("Save", "match.capability", "camera", "to", "chores", "escalate.after/0", "30m", "escalate.to/0", "ana,ben", "remind_after", "10m")
		phone.visit("/console/approval")
		phone.submit("Save", "hold.agent/0", "intern", "channel", "parents")
		phone.look("routing")
		stored(w, `"routes":[{"match":{"capability":["camera"]},"to":["chores"],"escalate":[{"after":"30m","to":["ana","ben"]}],"remind_after":["10m"]},{"to":["chores"]}]`,
			`"approval":{"hold":[{"agent":["intern"]}],"channel":"parents"`)
		phone.visit("/console/routes/1")
		phone.look("route")
		phone.visit("/console/approval")
		phone.look("approval")

		phone.visit("/console/trial")
		phone.submit("Try it", "agent", "intern", "requires", "camera", "at", "2026-03-02T21:45")
		for _, text := range []string{"waits for an admin", "Route 1 matches", "Mon 21:45\nchores", "reminded at Mon 21:55", "Mon 22:15\nana@discord"} {
			phone.sees(text)
		}
		trial = phone.look("trial")["light"]

		phone.visit("/console/people/ben")
		phone.submit("Yes, remove it")
		phone.sees("still named in a route")
	})

	var token string
	phone.run("tokens", func(w *world, phone *tab) {
		phone.visit("/console/access")
		phone.submit("Make the token", "name", hostile, "expires_in", "30d")
		phone.sees("a token needs a name of")
		phone.submit("Make the token", "name", "laptop")
		phone.sees("expires")
		phone.look("access")
		token = evaluate[string](phone, `document.querySelector(".secret code").innerText`)
		h.http(token, "GET", exchanges+"family/catalog", "").is(200)
		phone.visit("/console/access")
		omits(w.t, evaluate[string](phone, "document.body.outerHTML"), token)

		h.http(token, "POST", exchanges+"family/mail/register", `{"name": "scout", "key": "a-key-that-is-lost"}`, "Mess-Connection", "one").is(200)
		phone.submit("Reset the key", "agent", "scuot")
		phone.holds("agent", "scuot")
		phone.submit("Reset the key", "agent", "scout")
		key := evaluate[string](phone, `document.querySelector(".secret code").innerText`)
		h.http(token, "POST", exchanges+"family/mail/register", `{"name": "scout", "key": "`+key+`"}`, "Mess-Connection", "two").is(200)
	})

	phone.run("an uncertain card is settled", func(w *world, phone *tab) {
		server.SetPermission(server.Channel(), discordsim.ReadMessageHistory, false)
		server.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostRequest})
		ref := h.http(token, "POST", exchanges+"family/requests", `{"intent": "Is the gate locked?"}`).is(201).field("ref")
		w.eventually("the card is uncertain", func() bool {
			return strings.Contains(h.http(token, "GET", exchanges+"family/deliveries", "").body, "uncertain")
		})
		phone.visit("/console")
		phone.sees("Some cards have not arrived")
		phone.visit("/console/deliveries")
		phone.look("deliveries")
		phone.submit("It is there", "link", hostile)
		phone.until(fmt.Sprintf(`document.querySelector("[role=alert]") && document.querySelector("[name=link]").value === %q`, hostile))
		phone.submit("It is not: send it again")
		r.card(ref)
	})

	phone.run("a failed card is sent again", func(w *world, phone *tab) {
		server.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Rejection})
		ref := h.http(token, "POST", exchanges+"family/requests", `{"intent": "Is the shed locked?"}`).is(201).field("ref")
		w.eventually("the card has failed", func() bool {
			return strings.Contains(h.http(token, "GET", exchanges+"family/deliveries", "").body, `"failed"`)
		})
		phone.visit("/console/deliveries")
		phone.submit("Try again")
		phone.sees("on its way again")
		r.card(ref)
	})

	phone.run("figures and the journal", func(_ *world, phone *tab) {
		house := h.token("family", auth.TokenSpec{Name: "house-agent"})
		for i, asker := range []string{token, house, house, house, house} {
			ref := h.http(asker, "POST", exchanges+"family/requests", fmt.Sprintf(`{"intent": "Is door %d shut?"}`, i)).is(201).field("ref")
			if i < 3 {
				h.succeeds("done", ref, "--tenant", "family", "--as", []string{"ana", "ben", "ana"}[i])
			}
		}
		phone.visit("/console/figures")
		figures = phone.look("figures")["dark"]
		phone.sees("house-agent\t2\t2\t0\nlaptop\t1\t2\t0")
		phone.sees("Ana\t2\t")
		phone.until(`[...document.querySelector(".chart").querySelectorAll(".done")].map((e) => e.getAttribute("width")).join() === "50.00%,25.00%"`)

		phone.visit("/console/journal")
		phone.look("journal")
		phone.submit("Filter", "actor", "laptop")
		phone.sees("laptop request")
		phone.lacks("house-agent")
		phone.submit("Filter", "actor", "", "refused", "true")
		phone.sees("token.create")
		phone.lacks("laptop request")
	})

	phone.run("the mirror keeps its token and never shows it", func(w *world, phone *tab) {
		phone.visit("/console/mirror")
		phone.submit("Save", "github.repo", githubsim.Repo, "github.token", "wrong")
		phone.sees("That did not work")
		phone.submit("Save", "github.token", repository.Token())
		phone.submit("Save", "github.poll", "5m")
		phone.sees("Saved.")
		phone.sees("Working")
		phone.look("mirror")
		omits(w.t, evaluate[string](phone, "document.body.outerHTML"), repository.Token())
		stored(w, `"poll":"5m"`)
	})

	phone.run("revoking", func(_ *world, phone *tab) {
		for range 2 {
			phone.visit("/console/access")
			phone.submit("Yes, revoke it")
		}
		phone.sees("There are none.")
		h.http(token, "GET", exchanges+"family/catalog", "").is(401)
		phone.visit("/console/data")
		phone.look("data")
	})

	command(phone, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{})
	phone.run("a tenant of the file is read-only", func(_ *world, phone *tab) {
		signIn("home")
		phone.visit("/console/people/bo")
		phone.sees("defined in the relay's config file")
		phone.until(`!document.querySelector("main :is(input:not([type=hidden]), select, button):enabled")`)
		phone.look("read-only")
	})

	if overview != nil {
		signIn("family")
		phone.do(chromedp.EmulateViewport(1200, phoneHeight))
		phone.save("desktop", phone.screenshot("light"))
		phone.save("console", fewColours(sideBySide(overview, trial, figures)))
	}
}

// consoleUser is a visitor with the form token of their sign-in.
type consoleUser struct {
	*visitor
	site, formToken string
}

func (h *hub) consoleUser(arguments ...string) consoleUser {
	v := h.signedIn(arguments...)
	return consoleUser{v, h.url, v.load(h.url+"/", nil).is(200).input("token")}
}

func (u consoleUser) send(method, path string, form url.Values) response {
	u.t.Helper()
	if method == "GET" {
		form = nil
	}
	return u.load(u.site+path, form)
}

func TestNoPageOfTheConsoleOpensToTheWrongPerson(t *testing.T) {
	h := newHub(t, "")
	h.piping("executors: {vacuum: {name: "+private+"}}\nroutes: [{match: {agent: "+private+"}, to: vacuum}]", "tenant", "create", "home", "--settings", "-").is(t, 0)
	h.succeeds("tenant", "create", "lab")
	f, bearer := &fortress{hub: h}, h.adminToken("home")
	f.specimen = h.specimen(h.token("home", auth.TokenSpec{Name: private + "-agent"}), "door")
	own, foreign := h.consoleUser("--console", "--tenant", "home"), h.consoleUser("--console", "--tenant", "lab")
	member, nobody := h.consoleUser("--tenant", "home", "--as", "ana", "--admin"), consoleUser{visitor: h.visitor(), site: h.url}
	before, settings := f.contents(), h.settings("home").Version

	for _, pattern := range console.Patterns() {
		method, path, _ := strings.Cut(pattern, " ")
		path = strings.NewReplacer("routes/{item}", "routes/1", "{item}", "vacuum").Replace(path)
		aimed := func(formToken string) url.Values {
			return url.Values{
				"token": {formToken}, "tenant": {"home"}, "confirm": {"home"}, "id": {"boss"}, "name": {"made"}, "agent": {"house"},
				"ref": {f.ref}, "as": {"retry"}, "remove": {"yes"},
			}
		}
		try := func(who string, got response, wanted int) {
			t.Helper()
			if f.noLeak(pattern+" for "+who, got.body); wanted != 0 && got.status != wanted || got.status >= 500 {
				t.Errorf("%s for %s: got %d, want %d:\n%s", pattern, who, got.status, wanted, got.body)
			}
		}
		try("nobody", nobody.send(method, path, aimed("")), 401)
		try("a bearer token", h.http(bearer, method, path, ""), 401)
		try("someone who is no admin", member.send(method, path, aimed(member.formToken)), 403)
		try("lab's admin, naming home", foreign.send(method, path+"?tenant=home", aimed(foreign.formToken)), 401)
		try("lab's admin", foreign.send(method, path, aimed(foreign.formToken)), 0)
		if method == "POST" {
			try("lab's admin, with home's form", foreign.send(method, path, aimed(own.formToken)), 403)
			try("home's admin, with no form token", own.send(method, path, aimed("")), 403)
		} else if got := own.send(method, path, nil); got.status != 200 && !strings.Contains(path, "channels/") {
			t.Errorf("%s for home's admin: got %d:\n%s", pattern, got.status, got.body)
		}
	}
	if f.unchangedSince(before); h.settings("home").Version != settings {
		t.Error("home's settings have changed")
	}

	// A suspended tenant can still be exported.
	h.http(h.daemon().OwnerToken, "PUT", "/api/v1/tenants/home/suspension", `{"reason": "<b>unpaid</b>"}`).is(200)
	own.send("GET", "/", nil).is(303)
	omits(t, own.send("GET", "/console", nil).is(200, "&lt;b&gt;unpaid").body, "/console/channels")
	own.send("POST", "/console/access", url.Values{"token": {own.formToken}, "name": {"late"}}).is(403, "suspended")
	exported := own.send("POST", "/console/export", url.Values{"token": {own.formToken}}).is(200, f.ref).body
	_, err := zip.NewReader(strings.NewReader(exported), int64(len(exported)))
	h.must(err)

	foreign.send("POST", "/console/delete", url.Values{"token": {foreign.formToken}, "confirm": {" Lab "}}).is(200, "has erased lab")
	foreign.send("GET", "/console", nil).is(401)
	omits(t, h.succeeds("tenant", "list"), "lab")
}
