package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/internal/testing/sim/telegramsim"
)

// hosting is a relay that has no tenants, and an open bot on each platform.
type hosting struct {
	*hub
	discord  *discordsim.Server
	slack    *slacksim.Server
	telegram *telegramsim.Server
}

// newcomer is the admin of a chat server, with an assistant of their own. All share one tab,
// as another costs seconds, and each has their own cookies in it.
type newcomer struct {
	*room
	site      *hub
	phone     *tab
	assistant *assistant
	channel   string
	cookies   []*network.Cookie
}

// TestAStrangerSetsThemselvesUp also saves what they see in the folder $MESS_SCREENSHOTS.
func TestAStrangerSetsThemselvesUp(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(t *testing.T, config string) []*replica{
		"bbolt": func(t *testing.T, config string) []*replica {
			only := &replica{world: newWorld(t)}
			only.configure(config)
			only.boot()
			return []*replica{only}
		},
		"two replicas": func(t *testing.T, config string) []*replica { return newFleet(t, 2, config).replicas },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := newFront(t)
			h := hosting{
				discord: discordsim.New(t, discordsim.Options{}), telegram: telegramsim.New(t, telegramsim.Options{}),
				slack: slacksim.New(t, slacksim.Options{TokenLife: 12 * time.Hour}),
			}
			for _, purpose := range []string{"/install", "/login"} {
				h.discord.AllowRedirect(site.URL + purpose + "/discord/callback")
				h.slack.AllowRedirect(site.URL + purpose + "/slack/callback")
			}
			replicas := start(t, site.config(fmt.Sprintf(`connections:
  discord: {type: discord, signup: open, api_url: %q, token: %q, client_id: %s, client_secret: %s}
  slack: {type: slack, signup: open, api_url: %q, signing_secret: %s, client_id: %s, client_secret: %s}
  telegram: {type: telegram, signup: open, api_url: %q, token: %q}`,
				h.discord.APIURL(), h.discord.Token(), h.discord.BotID(), h.discord.ClientSecret(),
				h.slack.APIURL(), h.slack.SigningSecret(), slacksim.ClientID, h.slack.ClientSecret(),
				h.telegram.APIURL(), h.telegram.Token())))
			h.hub = site.beforeAll(replicas)
			for _, r := range replicas {
				r.ctx = h.ctx // Each tap gives them all more time.
			}
			h.must(h.slack.DeliverTo(site.URL + "/hooks/slack"))
			h.tellStory(func() {
				for _, r := range replicas {
					r.succeeds("stop")
					r.process.wait()
				}
				for _, r := range replicas {
					r.boot()
				}
				site.beforeAll(replicas)
			})
		})
	}
}

func (h hosting) tellStory(restart func()) {
	phone := h.phone()
	arrive := func(chat sim.Chat, who sim.Person, channel string) *newcomer {
		n := &newcomer{room: &room{world: h.world, chat: chat, ana: who}, site: h.hub, phone: phone, channel: channel}
		n.takesPhone()
		return n
	}

	// On Discord, Bo goes by the pages and the bot's words alone.
	chess := newClub(h.discord, "Chess")
	chess.RemoveBot()
	chess.BrowseAs(chess.bo)
	bo := arrive(h.discord, chess.bo, chess.Channel())
	bo.goTo(h.url)
	bo.looksAt("arrival", "Add to Discord")
	bo.phone.tap("Add to Discord")
	bo.looksAt("added", "The bot is in Chess")
	address := bo.opensConsole(bo.types(bo.ana, bo.channel, bo.copies()))
	bo.connects(address, func() {})
	bo.isAnswered("Is the hall locked?")

	// On Slack, the assistant opens its pages in a browser that is not signed in.
	acme := h.slack.AddWorkspace("Acme")
	di := arrive(acme, acme.AddAdmin("Di"), acme.Channel())
	acme.BrowseAs(di.ana)
	di.goTo(h.url)
	di.phone.tap("Add to Slack")
	di.phone.tap("Allow")
	di.phone.sees("The bot is in Acme")
	di.opensConsole(di.types(di.ana, di.channel, di.copies()))
	di.phone.submit("Sign out")
	di.connects(address, func() {
		di.looksAt("sign-in", "Sign in to connect your assistant")
		di.phone.tap("Sign in with Slack")
		di.phone.tap("Allow")
	})
	di.isAnswered("Is the lathe off?")

	// Telegram signs nobody in, so there the bot's link does it, in the middle of consent.
	eve := arrive(h.telegram, h.telegram.AddPerson("Eve"), h.telegram.AddGroup("Choir"))
	h.telegram.SetStatus(eve.ana, eve.channel, "administrator")
	h.must(h.telegram.Open(eve.ana, h.visitor().load(h.url+"/install/telegram", nil).is(303).header.Get("Location"), eve.channel))
	answer := eve.answerTo(eve.ana, 0)
	eve.connects(address, func() { eve.follows(answer) })
	eve.isAnswered("Is the piano tuned?")
	eve.goTo(h.url + "/console/people")
	eve.looksAt("people", "Telegram account Eve")

	// Another of Chess's admins needs no link. Each tenant's console has its own apps only.
	fay := arrive(h.discord, chess.addManager("Fay"), chess.Channel())
	chess.BrowseAs(fay.ana)
	fay.connects(address, func() { fay.phone.tap("Sign in with Discord") })
	fay.goTo(h.url + "/console/access")
	fay.looksAt("apps", "allowed by Bo")
	fay.phone.lacks("Di", "Eve")
	contains(h.t, strings.Join(strings.Fields(h.succeeds("figures", "--tenant", chess.tenant)), " "), "1 request since", "pocket-helper 1 1 0 0", "Bo 1 ")

	// Three admins lose their role. A replica trusts an answer for a minute or more, but has none after a restart.
	chess.SetMember(bo.ana)
	acme.SetStanding(di.ana, slacksim.Deactivated)
	h.telegram.SetStatus(eve.ana, eve.channel, "member")
	restart()
	for _, n := range []*newcomer{bo, di, eve} {
		h.tryMCP(n.assistant.accessToken).is(401)
		n.takesPhone()
		n.goTo(h.url + "/console")
		n.looksAt("ended", "has ended")
	}
	fay.isAnswered("Are the clocks wound?")
	fay.takesPhone()
	fay.goTo(h.url + "/console/access")
	fay.phone.submit("Yes, revoke it")
	fay.phone.sees("No app has been allowed")
	h.tryMCP(fay.assistant.accessToken).is(401)

	// Without the bot, only Discord's own sign-in can say who manages the server.
	chess.RemoveBot()
	h.awaitSuspended(chess.tenant, true)
	chess.BrowseAs(bo.ana)
	bo.takesPhone()
	bo.goTo(h.url + "/console")
	bo.phone.tap("Sign in with Discord")
	bo.looksAt("removed", "The bot was removed from Chess")
	gus := arrive(h.discord, chess.addManager("Gus"), chess.Channel())
	chess.BrowseAs(gus.ana)
	gus.goTo(h.url + "/console")
	gus.phone.tap("Sign in with Discord")
	gus.looksAt("suspended", "Add the bot again")
	gus.phone.tap("Export or delete")
	gus.looksAt("data", "Export everything")
	contains(h.t, evaluate[string](gus.phone, `{
		const download = new XMLHttpRequest(), form = document.forms[0];
		download.open("POST", form.action, false), download.send(new URLSearchParams(new FormData(form))), download.responseText;
	}`), "settings.json")
	gus.phone.submit("Delete everything", "confirm", chess.tenant)
	gus.looksAt("deleted", "has erased")
	omits(h.t, h.succeeds("tenant", "list"), chess.tenant)
}

// takesPhone leaves the browser with the cookies that it had when they last consented, or with none.
func (n *newcomer) takesPhone() {
	command(n.phone, network.ClearBrowserCookies, cdp.Empty{})
	for _, c := range n.cookies {
		command(n.phone, network.SetCookie, network.SetCookieParams{URL: n.site.url, Name: c.Name, Value: c.Value})
	}
}

func (n *newcomer) goTo(address string) {
	n.t.Helper()
	n.phone.do(chromedp.Navigate(address))
}

func (n *newcomer) looksAt(screen, text string) {
	n.t.Helper()
	n.phone.sees(text)
	n.phone.look("story-" + screen)
}

// copies returns the first thing that the page gives to type or paste.
func (n *newcomer) copies() string {
	return evaluate[string](n.phone, `document.querySelector("code").textContent`)
}

// follows signs in with the link in the bot's answer.
func (n *newcomer) follows(answer string) {
	n.t.Helper()
	n.goTo(signInLink.FindString(answer))
	n.looksAt("welcome", "Welcome, "+n.ana.Name)
	n.phone.tap("Sign in")
}

// opensConsole returns the MCP address, on which the bot's answer and the console must agree.
func (n *newcomer) opensConsole(answer string) (address string) {
	n.t.Helper()
	n.follows(answer)
	n.looksAt("console", "Working")
	address = n.copies()
	contains(n.t, answer, "All set", address)
	return address
}

// connects gives an address to an assistant, and consents once signIn has dealt with whatever comes first.
func (n *newcomer) connects(address string, signIn func()) {
	n.t.Helper()
	// As hosted assistants do, the callback leads on to another site.
	returned := make(chan url.Values, 1)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Back in the app") }))
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		returned <- r.URL.Query()
		http.Redirect(w, r, chat.URL, http.StatusFound)
	}))
	defer chat.Close()
	defer callback.Close()
	n.assistant = n.site.assistant(address, registering("Pocket Helper", callback.URL+"/back"), func(page string) url.Values {
		n.goTo(page)
		signIn()
		n.looksAt("consent", "Connect Pocket Helper?")
		n.phone.tap("Connect")
		n.phone.sees("Back in the app")
		return <-returned
	})
	kept, err := chromedp.Call(n.phone.ctx, network.GetCookies, network.GetCookiesParams{URLs: []string{n.site.url}})
	n.must(err)
	n.cookies = kept.Cookies
}

// isAnswered has the assistant ask, and the newcomer reply in their channel.
func (n *newcomer) isAnswered(question string) {
	n.t.Helper()
	answer := n.assistant.beginWait(n.assistant.ask(question))
	card := n.cardIn(n.channel, question, "pocket-helper")
	n.await("the bot is connected", n.chat.Connected)
	n.chat.Reply(n.ana, card, "It is, says "+n.ana.Name)
	answer().has("status: completed", "It is, says "+n.ana.Name)
}
