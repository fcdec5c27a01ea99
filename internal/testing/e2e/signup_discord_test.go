package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// hostedDiscord is a bot that takes sign-ups. more adds to its keys.
func hostedDiscord(t *testing.T, more string) (_ *room, _ *discordsim.Server, config string) {
	t.Parallel()
	chat := discordsim.New(t, discordsim.Options{})
	chat.AllowRedirect(publicSite+"/install/bot/callback", publicSite+"/login/bot/callback")
	r := newRoom(t, chat)
	r.world = r.bare
	return r, chat, fmt.Sprintf("public_url: %s\nconnections:\n  bot: {type: discord, token: %q, api_url: %q, client_id: %s, client_secret: %s, %s}\n",
		publicSite, chat.Token(), chat.APIURL(), chat.BotID(), chat.ClientSecret(), more)
}

// club is a Discord server in which Bo has a role with Manage Server.
type club struct {
	*discordsim.Guild
	tenant, managers string
	bo               sim.Person
}

func newClub(chat *discordsim.Server, name string) club {
	g := chat.AddGuild(name)
	c := club{Guild: g, tenant: "discord-" + g.GuildID(), bo: g.AddPerson("Bo")}
	c.managers = g.AddRole("managers", c.bo)
	g.SetRolePermissions(c.managers, discordsim.ManageGuild)
	g.SetRolePermissions(g.GuildID(), discordsim.ViewChannel)
	return c
}

func (c club) addManager(name string) sim.Person {
	manager := c.AddPerson(name)
	c.SetMember(manager, c.managers)
	return manager
}

func TestADiscordServerSignsItselfUp(t *testing.T) {
	r, chat, config := hostedDiscord(t, "signup: open, max_tenants: 2")
	r.configure(config + fmt.Sprintf("signup_limits: {storage: 1 GiB}\ntenants: {home: {channels: {chores: {id: %q}}}}", chat.Channel()))
	daemon := r.serve()
	chess, bees := newClub(chat, "Chess"), newClub(chat, "Bees")
	cy := chess.AddPerson("Cy")

	// Adding the bot makes no tenant, and only Discord's own answer says where it went.
	browser := r.visitor()
	browser.visit("/").is(401, "Sign in with Discord", "Add to Discord", "/mess-signin")
	chess.BrowseAs(chess.bo)
	browser.tamper = func(u *url.URL) {
		u.RawQuery = strings.Replace(u.RawQuery, "guild_id="+chess.GuildID(), "guild_id="+bees.GuildID(), 1)
	}
	browser.visit("/install/discord").is(200, "Chess", "/mess-setup")
	browser.visit("/install/slack").is(404)
	contains(t, r.types(cy, chess.Channel(), "/mess"), "an admin types /mess-setup")

	if chat.Command(r.ctx, cy, chess.Channel(), "/mess-setup") == nil {
		t.Error("a member is offered /mess-setup")
	}
	chess.OpenCommand("/mess-setup")
	contains(t, r.types(cy, chess.Channel(), "/mess-setup"), "Only an admin")
	bees.SetMember(chess.bo)
	bees.OpenCommand("/mess-setup")
	contains(t, r.types(chess.bo, bees.Channel(), "/mess-setup"), "Only an admin")
	chat.SetPermission(chess.Channel(), discordsim.EmbedLinks, false)
	contains(t, r.types(chess.bo, chess.Channel(), "/mess-setup"), "lacks Embed Links", "Edit Channel")
	chat.SetPermission(chess.Channel(), discordsim.EmbedLinks, true)
	chat.SetOwner(r.ana)
	spare := chat.AddChannel("spare")
	contains(t, r.types(r.ana, spare, "/mess-setup"), "by hand")
	omits(t, r.types(r.ana, spare, "/mess"), "/mess-setup")
	omits(t, r.succeeds("tenant", "list"), "discord-")

	first := r.types(chess.bo, chess.Channel(), "/mess-setup")
	contains(t, first, "All set", publicSite+"/mcp")
	contains(t, r.succeeds("tenant", "list"), "500 open, 1024 MiB")
	inChess := r.with("MESS_TENANT=" + chess.tenant)
	agent := inChess.agent()
	answer := agent.beginWait(agent.ask("Wind the clocks"))
	_, err := chat.Click(r.ctx, cy, r.cardIn(chess.Channel(), "Wind the clocks"), "Done")
	r.must(err)
	answer().has("status: completed")
	agent.leave()
	browser.useLink(first)
	contains(t, browser.at, "/console")
	r.visitor().useLink(first).is(401, "has been used")

	board := chess.AddChannel("board")
	chat.HideFromMembers(board)
	contains(t, r.types(chess.bo, board, "/mess-setup"), "added “board”")
	again := r.types(chess.bo, board, "/mess-setup")
	contains(t, again, "already", "/signin/")
	contains(t, r.types(bees.bo, bees.Channel(), "/mess-setup"), "All set")
	third := newClub(chat, "Third")
	contains(t, r.types(third.bo, third.Channel(), "/mess-setup"), "all the servers")

	// A member's inbox has only the requests of the channels that they can read.
	r.piping(fmt.Sprintf(`{channels: {requests: {connection: bot, id: %q}, board: {connection: bot, id: %q}},
		routes: [{match: {min_priority: urgent}, to: [board]}, {to: [requests]}]}`, chess.Channel(), board), "tenant", "update", chess.tenant, "--settings", "-").is(t, 0)
	inChess.post("Sweep the hall")
	hidden := inChess.post("Sack the treasurer", "--priority", "urgent")
	member := r.visitor()
	omits(t, member.useLink(r.types(cy, chess.Channel(), "/mess-signin")).is(200, "Sweep the hall").body, "treasurer")
	member.visit("/requests/" + hidden).is(404)
	browser.visit("/").is(200, "Sweep the hall", "treasurer")
	omits(t, r.types(bees.bo, bees.AddChannel("other"), "/mess"), "Sweep")

	// An outage holds posts, and removes nothing.
	chess.SetAvailable(false)
	inChess.post("Dust the trophies")
	r.eventually("the post has failed", func() bool { return strings.Contains(inChess.succeeds("deliveries"), "503") })
	omits(t, r.succeeds("tenant", "list"), "suspended")
	chess.SetAvailable(true)
	r.cardIn(chess.Channel(), "Dust the trophies")

	chess.RemoveBot()
	r.awaitSuspended(chess.tenant, true)
	inChess.failsWith("add the bot again", "ask", "Anyone there?")
	browser.visit("/install/bot").is(200, "set up before")
	r.awaitSuspended(chess.tenant, false)

	r.succeeds("tenant", "suspend", bees.tenant, "unpaid")
	contains(t, r.types(bees.bo, bees.Channel(), "/mess"), "suspended", "unpaid")
	omits(t, r.types(bees.bo, bees.Channel(), "/mess-setup"), "/signin/")
	r.succeeds("tenant", "resume", bees.tenant)

	// A removal while the relay is down is noticed too. Cy leaves meanwhile, and Bo stays.
	r.succeeds("stop")
	daemon.wait()
	bees.RemoveBot()
	chess.RemoveMember(cy)
	r.serve()
	r.awaitSuspended(bees.tenant, true)
	// Another bot's token would look the same, so nothing is erased.
	omits(t, r.succeeds("tenant", "list", "--json"), "erase_at")
	r.awaitSuspended(chess.tenant, false)
	member.visit("/").is(401, "has ended")
	browser.visit("/").is(200, "Sweep the hall")
	bees.InviteBot()
	r.awaitSuspended(bees.tenant, false)
}

func TestSigningInWithDiscordOnTwoReplicas(t *testing.T) {
	r, chat, config := hostedDiscord(t, "signup: invite, signups_per_hour: 2")
	f := newFleet(t, 2, config)
	chess, bees := newClub(chat, "Chess"), newClub(chat, "Bees")
	bo := chess.bo
	bees.SetMember(bo, bees.managers)

	invite := func() string {
		return strings.TrimSpace(f.replicas[1].succeeds("invite", "create", "--note", "for Bo"))
	}
	code, revoked := invite(), jsonOf[struct{ ID, Code string }](t, f.run("invite", "create", "--json"))
	f.succeeds("invite", "revoke", revoked.ID)
	listed := f.succeeds("invite", "list")
	contains(t, listed, "for Bo")
	omits(t, listed, code, revoked.ID)
	for _, wrong := range []string{"", " nonsense", " " + revoked.Code} {
		contains(t, r.types(bo, chess.Channel(), "/mess-setup"+wrong), "takes an invite code")
	}
	contains(t, r.types(bo, chess.Channel(), "/mess-setup `"+strings.ToLower(code)+"` "), "All set")
	contains(t, r.types(bo, bees.Channel(), "/mess-setup "+code), "takes an invite code")
	contains(t, r.types(bo, chess.Channel(), "/mess-setup"), "already")

	// Each step of a sign-in goes to the other replica.
	browser := f.visitor(f.replicas[1].world)
	chess.BrowseAs(chess.AddPerson("Cy"))
	browser.visit("/login/discord?next=//elsewhere.example/").is(200)
	contains(t, browser.at, publicSite+"/")
	chat.BrowseAs(r.ana)
	browser.visit("/login/discord").is(401, "in no server that has signed up")

	contains(t, r.types(bo, bees.Channel(), "/mess-setup "+invite()), "All set")
	third := newClub(chat, "Third")
	contains(t, r.types(third.bo, third.Channel(), "/mess-setup "+invite()), "too many")
	chess.BrowseAs(bo)
	browser = f.visitor(f.replicas[1].world)
	browser.visit("/?show=finished").is(401)
	browser.visit("/login/bot").is(200, "Chess", "Bees", "?tenant="+bees.tenant)
	var callback url.URL
	var cookies []*http.Cookie
	browser.tamper = func(u *url.URL) {
		if strings.HasSuffix(u.Path, "/callback") {
			callback, cookies = *u, browser.client.Jar.Cookies(u)
		}
	}
	browser.visit("/login/bot?tenant=" + chess.tenant).is(200)
	contains(t, browser.at, "/?show=finished")

	// The state works in no other browser, nor again with its cookie.
	thief := f.visitor(f.replicas[1].world)
	thief.visit(callback.String()).is(401, "another browser")
	thief.client.Jar.SetCookies(&callback, cookies)
	thief.visit(callback.String()).is(401, "has been used")

	// A replica that has yet to ask Discord: an outage signs nobody out, and a lost role does, everywhere.
	second := f.replicas[1]
	second.kill()
	chess.SetAvailable(false)
	second.boot()
	browser.daemons = []*world{second.world}
	browser.visit("/").is(503, "cannot confirm")
	second.kill()
	chess.SetAvailable(true)
	second.boot()
	browser.visit("/").is(200)
	second.kill()
	chess.SetMember(bo)
	second.boot()
	browser.visit("/").is(401, "has ended")
	browser.daemons = []*world{f.world}
	browser.visit("/").is(401, "has ended")
	browser.visit("/login/bot?tenant=" + chess.tenant).is(200)
	omits(t, browser.at, "/console")
}
