package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// hostedSlack is an app that workspaces add, with rotating tokens. keys are added to its connection's.
func hostedSlack(t *testing.T, keys func(*slacksim.Server) string) (_ *room, _ *slacksim.Server, config string) {
	t.Parallel()
	chat := slacksim.New(t, slacksim.Options{TokenLife: 12 * time.Hour, FormWait: time.Millisecond})
	chat.AllowRedirect(publicSite + "/install/slack/callback")
	chat.AllowRedirect(publicSite + "/login/slack/callback")
	r := newRoom(t, chat)
	r.world = r.bare
	return r, chat, fmt.Sprintf("public_url: %s\nconnections:\n  slack: {type: slack, api_url: %q, client_id: %s, client_secret: %s, %s}\n",
		publicSite, chat.APIURL(), slacksim.ClientID, chat.ClientSecret(), keys(chat))
}

// firm is a workspace whose admin is Bo, and in which Cy is a member. Its commands act in its tenant.
type firm struct {
	*room
	slack  *slacksim.Server
	tenant string
	bo, cy sim.Person
}

func (r *room) firm(name string) firm {
	w := r.chat.(*slacksim.Server).AddWorkspace(name)
	f := firm{slack: w, tenant: "slack-" + strings.ToLower(w.TeamID()), bo: w.AddAdmin("Bo"), cy: w.AddPerson("Cy")}
	f.room = &room{world: r.with("MESS_TENANT=" + f.tenant), chat: w, ana: f.cy}
	return f
}

// consents takes a browser from one of the relay's pages to Slack's, and returns where Allow and Cancel lead.
func (f firm) consents(browser *visitor, who sim.Person, page string) (allow, cancel string) {
	f.t.Helper()
	browser.visit(page)
	allow, cancel, err := f.slack.Consent(who, browser.at)
	f.must(err)
	return allow, cancel
}

// allows has someone allow what a page of the relay's asks for.
func (f firm) allows(browser *visitor, who sim.Person, page string) response {
	f.t.Helper()
	allow, _ := f.consents(browser, who, page)
	return browser.visit(allow)
}

// settle returns once the tenant has nothing left to send.
func (f firm) settle() {
	f.t.Helper()
	record := f.daemon()
	owner, err := api.NewClient(api.ClientOptions{URL: record.URL, Token: secret.New(record.OwnerToken), Tenant: store.Tenant(f.tenant)})
	f.must(err)
	defer owner.Close()
	f.eventually("all is delivered", func() bool {
		page, err := ops.List.Call(f.ctx, owner, requests.Query{Set: store.Undelivered})
		f.must(err)
		return len(page.Threads) == 0
	})
}

func (f firm) keepsTokensFrom(texts ...string) {
	f.t.Helper()
	for _, text := range texts {
		omits(f.t, text, f.slack.Tokens()...)
	}
}

func TestSlackWorkspacesSignThemselvesUp(t *testing.T) {
	r, chat, config := hostedSlack(t, func(chat *slacksim.Server) string { return "signup: open, signing_secret: " + chat.SigningSecret() })
	r.configure(config)
	daemon := r.serve()
	r.must(chat.DeliverTo(r.daemon().URL + "/hooks/slack"))
	acme, birch, browser := r.firm("Acme"), r.firm("Birch"), r.visitor()
	shared := acme.slack.Channel()
	acme.slack.ShareChannel(shared, birch.slack)

	// Any member can add the app, which makes no tenant.
	_, cancel := acme.consents(browser, acme.cy, "/install/slack")
	omits(t, browser.visit(cancel).body, "/mess setup")
	chat.InstallForOrganisation()
	acme.allows(browser, acme.cy, "/install/slack").is(422, "choose one workspace")
	allow, _ := acme.consents(browser, acme.cy, "/install/slack")
	r.visitor().visit(allow).is(401)
	callback, _ := url.Parse(allow)
	cookies := browser.client.Jar.Cookies(callback)
	browser.visit(allow).is(200, "Acme", "/mess setup")
	browser.client.Jar.SetCookies(callback, cookies)
	browser.visit(allow).is(401)
	contains(t, acme.types(acme.cy, shared, "/mess"), "an admin types /mess setup")

	guest, outsider := acme.slack.AddPerson("Gus"), acme.slack.AddOutsider("Oz")
	acme.slack.SetStanding(guest, slacksim.Guest)
	acme.slack.SetStanding(outsider, slacksim.Admin)
	contains(t, acme.types(acme.cy, shared, "/mess setup"), "Only an admin")
	contains(t, acme.types(guest, shared, "/mess setup"), "Only an admin")
	contains(t, acme.types(outsider, shared, "/mess setup"), "add the app")
	if joins := acme.slack.Calls("conversations.join"); joins > 0 {
		t.Errorf("the bot joined %d times for people who are no admins", joins)
	}
	private := acme.slack.AddPrivateChannel("board")
	acme.slack.Leave(private, acme.slack.BotUser())
	contains(t, acme.types(acme.bo, private, "/mess setup"), "/invite")
	omits(t, r.succeeds("tenant", "list"), "slack-")

	done := acme.types(acme.bo, shared, "/mess  Setup")
	contains(t, done, "All set", publicSite+"/mcp")
	browser.useLink(done)
	contains(t, browser.at, "/console")
	acme.slack.SetBotAccess(private, true)
	contains(t, acme.types(acme.bo, private, "/mess setup"), "added “board”")
	birch.allows(r.visitor(), birch.bo, "/install/slack").is(200, "Birch")
	contains(t, birch.types(birch.bo, shared, "/mess setup"), "All set")
	contains(t, r.succeeds("tenant", "list"), acme.tenant, birch.tenant)

	// Slack names only Acme in the events of the channel that they share.
	ours, theirs := acme.post("Count the bolts"), birch.post("Count the nuts")
	birch.slack.Reply(birch.cy, birch.cardIn(shared, "nuts"), "forty")
	acme.slack.Reply(acme.cy, acme.cardIn(shared, "bolts"), "twelve")
	omits(t, birch.succeeds("wait", theirs)+birch.succeeds("show", theirs, "--json"), "twelve")
	omits(t, acme.succeeds("wait", ours)+acme.succeeds("show", ours, "--json"), "forty")
	contains(t, birch.succeeds("show", theirs), "forty")
	theirs = birch.post("Oil the lathe")
	lathe := birch.cardIn(shared, "lathe")
	omits(t, acme.types(acme.cy, shared, "/mess"), "lathe")
	contains(t, birch.types(birch.cy, shared, "/mess"), "lathe")
	lathe.Channel = acme.slack.ChangeChannelID(shared)
	birch.slack.Reply(birch.cy, lathe, "oiled")
	contains(t, birch.succeeds("wait", theirs), "oiled")
	shared = lathe.Channel
	contains(t, birch.types(birch.bo, shared, "/mess setup"), "already")

	member := r.visitor()
	birch.allows(member, birch.cy, "/login/slack").is(200)
	member.visit("/requests/"+theirs).is(200, "lathe")
	chat.SpoilIDToken("nonce", "another")
	birch.allows(r.visitor(), birch.bo, "/login/slack").is(422, "another sign-in")
	omits(t, acme.allows(r.visitor(), guest, "/login/slack").body, "bolts")

	// A token that cannot be renewed holds up its own cards only, and says so.
	acme.slack.SpendRefreshTokens()
	acme.slack.ExpireTokens()
	acme.post("Sweep the yard")
	r.eventually("the agent is told", func() bool { return strings.Contains(acme.succeeds("deliveries"), publicSite+"/install/slack") })
	contains(t, acme.types(acme.cy, shared, "/mess"), "add the app again", publicSite+"/install/slack")
	theirs = birch.post("Lock the gate")
	birch.click(birch.cardIn(shared, "gate"), "Done")
	birch.succeeds("wait", theirs)
	acme.allows(r.visitor(), acme.bo, "/login/slack").is(401, "lost access", "data is kept", publicSite+"/install/slack")
	contains(t, r.run("doctor").stdout, "data is kept, so add the bot again at "+publicSite+"/install/slack")
	acme.allows(r.visitor(), acme.cy, "/install/slack").is(200, "set up before")
	acme.cardIn(shared, "yard")

	// Whoever adds the app again gets the tenant back for its workspace, and no rights.
	birch.slack.SetStanding(birch.bo, slacksim.Guest)
	birch.slack.RevokeToken()
	r.awaitSuspended(birch.tenant, true)
	birch.allows(r.visitor(), birch.bo, "/login/slack").is(401, "was removed from Birch", "is erased on")
	birch.allows(member, birch.cy, "/install/slack").is(200, "set up before")
	r.awaitSuspended(birch.tenant, false)
	birch.slack.SendLateRemoval(time.Hour)
	contains(t, birch.types(birch.cy, shared, "/mess setup"), "Only an admin")
	theirs = birch.post("Feed the cat")
	birch.slack.Reply(birch.cy, birch.cardIn(shared, "cat"), "fed")
	contains(t, birch.succeeds("wait", theirs), "fed")

	// While the relay is down, Birch removes the app, Bo leaves Acme and Cy replies.
	ours = acme.post("Water the fern")
	fern := acme.cardIn(shared, "fern")
	acme.settle()
	chat.SetReachable(false)
	r.succeeds("stop")
	daemon.wait()
	acme.slack.LimitHistory(200 * time.Millisecond)
	acme.slack.Reply(acme.cy, fern, "watered")
	birch.slack.RevokeToken()
	acme.slack.SetStanding(acme.bo, slacksim.Deactivated)
	second := r.serve()
	contains(t, acme.succeeds("wait", ours), "watered")
	browser.visit("/").is(401, "has ended")
	birch.run("ask", "--no-wait", "Anyone there?") // Catching up may have shown the removal already.
	r.awaitSuspended(birch.tenant, true)
	r.awaitSuspended(acme.tenant, false)

	for _, f := range []firm{acme, birch} {
		f.keepsTokensFrom(daemon.stderr.String(), second.stderr.String(), readFile(t, r.dir, "relay", "relay.db"))
	}
}

func TestTwoReplicasRenewASlackTokenOnce(t *testing.T) {
	r, _, config := hostedSlack(t, func(chat *slacksim.Server) string { return "signup: invite, app_token: " + chat.AppToken() })
	f := newFleet(t, 2, config, "MESS_SECRET_KEY="+strings.Repeat("k", 32))
	f.with("MESS_SECRET_KEY=", "MESS_DIR="+t.TempDir(), "MESS_CONFIG="+filepath.Join(f.dir, "relay.yaml")).failsWith("MESS_SECRET_KEY", "serve")
	r.world = f.world
	acme, other := r.firm("Acme"), f.replicas[1].world
	acme.allows(f.visitor(other), acme.cy, "/install/slack").is(200, "invite code")
	channel := acme.slack.Channel()
	contains(t, acme.types(acme.bo, channel, "/mess setup"), "takes an invite code")
	contains(t, acme.types(acme.bo, channel, "/mess setup "+other.succeeds("invite", "create")), "All set")

	// Each replica checks a person's sign-in for itself while a renewal is under way.
	const renewal = sim.Call("oauth.v2.access")
	newcomers := []sim.Person{acme.cy, acme.slack.AddPerson("Di")}
	for round, fault := range []sim.Effect{sim.Stall, sim.LostAnswer} {
		var browsers []*visitor
		var callbacks []string
		for _, replica := range f.replicas {
			browser := replica.visitor()
			allow, _ := acme.consents(browser, newcomers[round], "/login/slack")
			browsers, callbacks = append(browsers, browser), append(callbacks, allow)
		}
		acme.settle()
		before, refused, release := acme.slack.Calls(renewal), acme.slack.Calls("users.info"), make(chan struct{})
		acme.slack.Inject(sim.Fault{Call: renewal, Effect: fault, Until: release})
		acme.slack.ExpireTokens()
		var signingIn sync.WaitGroup
		for i, browser := range browsers {
			signingIn.Go(func() { browser.visit(callbacks[i]).is(200) })
		}
		acme.await("both replicas have called", func() bool { return acme.slack.Calls("users.info") >= refused+2 })
		close(release)
		intent := fmt.Sprint("Count shelf ", round)
		ref := acme.post(intent)
		signingIn.Wait()
		acme.click(acme.cardIn(channel, intent), "Done")
		acme.succeeds("wait", ref)
		// A lost answer takes a second try.
		if calls := acme.slack.Calls(renewal) - before; calls != 1+round {
			t.Errorf("round %d took %d renewals", round, calls)
		}
	}
	acme.keepsTokensFrom(f.replicas[0].process.stderr.String(), f.replicas[1].process.stderr.String())
}

func TestTheManifestCommandNamesTheRelaysAddresses(t *testing.T) {
	t.Parallel()
	const public = "https://mess.example.org"
	w := newWorld(t)
	contains(t, readFile(t, moduleRoot, "docs", "bots.md"), w.succeeds("manifest", "Slack"))
	contains(t, w.succeeds("manifest", "slack", "--public-url", public+"/"), public+"/hooks/slack", public+"/install/slack/callback")
	omits(t, w.succeeds("manifest", "slack", "--public-url", public, "--socket", "--connection", "office"), "/hooks/", "/slack/")
	w.failsWith("like https://", "manifest", "slack", "--public-url", "mess.example.org")
	w.failsWith("must be slack", "manifest", "discord")
}
