package slack_test

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/channels/slack"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

const (
	installPage = "https://mess.example.org/install/slack"
	refreshCall = sim.Call("oauth.v2.access")
	tokenLife   = 12 * time.Hour
)

// memoryVault fails as many writes as it is told to, after letting some through.
type memoryVault struct {
	sync.Mutex
	values     map[string][]byte
	pass, fail int
}

func (v *memoryVault) Get(_ context.Context, key string) ([]byte, error) {
	v.Lock()
	defer v.Unlock()
	return v.values[key], nil
}

func (v *memoryVault) Update(_ context.Context, key string, change func([]byte) ([]byte, error)) error {
	v.Lock()
	defer v.Unlock()
	if v.pass--; v.pass < 0 && v.fail > 0 {
		v.fail--
		return errors.New("the store is down")
	}
	value, err := change(v.values[key])
	if err == nil {
		v.values[key] = value
	}
	return err
}

// removals has each server that was reported as removed.
type removals struct {
	channels.ServerWatcher
	teams chan string
}

func (r removals) Removed(_ context.Context, team string) error {
	r.teams <- team
	return nil
}

// host is an app that workspaces add. Slack's clock and the app's are one.
type host struct {
	*office
	opts    slack.Options
	vault   *memoryVault
	removed chan string
}

func newHost(t *testing.T) *host {
	clock := clockwork.NewFakeClock()
	chat := workspace(t, slacksim.Options{Clock: clock, TokenLife: tokenLife})
	chat.AllowRedirect("https://mess.example.org")
	h := &host{vault: &memoryVault{values: map[string][]byte{}}, removed: make(chan string, 10)}
	h.opts = slack.Options{
		AppToken: secret.New(chat.AppToken()), ClientID: slacksim.ClientID, ClientSecret: secret.New(chat.ClientSecret()),
		APIURL: chat.APIURL(), Vault: h.vault, Servers: removals{teams: h.removed}, Clock: clock,
	}
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	h.office = &office{T: t, ctx: ctx, chat: chat, relay: channeltest.NewRecorder(), clock: clock, ended: make(chan error, 1)}
	h.bot = newPlatform(t, chat, h.opts)
	return h
}

// customer is a workspace with an admin, and the bot in its channel.
type customer struct {
	*slacksim.Server
	admin sim.Person
}

func (h *host) customer(name string) customer {
	h.Helper()
	c := customer{Server: h.chat.AddWorkspace(name)}
	c.admin = c.AddAdmin("Ana")
	server, err := h.install(c)
	must(h, err)
	equal(h, "the server", server, channels.Server{ID: c.TeamID(), Name: name})
	c.SetBotAccess(c.Channel(), true)
	return c
}

// allowed returns the code with which a browser comes back from a consent page.
func (h *host) allowed(c customer, page string, err error) string {
	h.Helper()
	must(h, err)
	allow, _, err := c.Consent(c.admin, page)
	must(h, err)
	back, err := url.Parse(allow)
	must(h, err)
	return back.Query().Get("code")
}

func (h *host) install(c customer) (channels.Server, error) {
	flow := channels.Flow{Redirect: installPage + "/callback", State: "state"}
	page, err := h.bot.InstallURL(h.ctx, flow)
	return h.bot.Installed(h.ctx, flow, h.allowed(c, page, err))
}

func (h *host) tryPost(replica *slack.Platform, c customer) error {
	_, err := replica.In(c.TeamID()).PostCard(h.ctx, c.Channel(), sampleCard("card1"))
	return err
}

// card sets a channel up, and posts in it.
func (h *host) card(c customer, channel string) (channels.Post, sim.Message) {
	h.Helper()
	_, err := h.bot.In(c.TeamID()).Check(h.ctx, channels.Address{Channel: channel})
	must(h, err)
	post, err := h.bot.In(c.TeamID()).PostCard(h.ctx, channel, sampleCard("card1"))
	must(h, err)
	messages := c.Messages(channel)
	return post, messages[len(messages)-1]
}

func (h *host) hears(c customer, channel, text string) {
	h.Helper()
	reply := next(h.office, h.relay.Replies)
	equal(h, "the reply", []string{reply.Server, reply.Channel, reply.Text}, []string{c.TeamID(), channel, text})
}

func (h *host) settle() {
	h.Helper()
	h.await("every ack", func() bool { return h.chat.Unacknowledged() == 0 })
}

func TestReplicasRenewATokenOnceAndOnlyWhenItIsUsed(t *testing.T) {
	h := newHost(t)
	acme, idle, other := h.customer("Acme"), h.customer("Idle"), newPlatform(t, h.chat, h.opts)
	for round, wait := range []time.Duration{tokenLife - time.Minute, 3 * tokenLife} {
		h.clock.Advance(wait)
		var posting sync.WaitGroup
		for _, replica := range slices.Repeat([]*slack.Platform{h.bot, other}, 4) {
			posting.Go(func() {
				if err := h.tryPost(replica, acme); err != nil {
					t.Error(err)
				}
			})
		}
		posting.Wait()
		equal(t, "the install and the renewals", acme.Calls(refreshCall), 2+round)
	}
	equal(t, "cards", len(acme.Messages(acme.Channel())), 16)
	equal(t, "the idle one's install", idle.Calls(refreshCall), 1)
}

func TestARenewalOutlastsFaults(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	stillWorks := func() {
		t.Helper()
		h.clock.Advance(time.Minute) // The used refresh token's grace is over.
		acme.ExpireTokens()
		must(t, h.tryPost(h.bot, acme))
	}

	acme.Inject(sim.Fault{Call: refreshCall, Effect: sim.LostAnswer})
	stillWorks()
	stillWorks()

	// While Slack cannot renew, the old token serves to its end.
	acme.Inject(sim.Fault{Call: refreshCall, Effect: sim.Unavailable, Times: 4})
	h.clock.Advance(tokenLife - time.Minute)
	must(t, h.tryPost(h.bot, acme))
	h.clock.Advance(time.Minute)
	h.fails(h.tryPost(h.bot, acme), channels.Temporary, "renew")
	stillWorks()

	// The lock is stored and the new tokens are not. Another replica then finds the old ones spent.
	h.vault.pass, h.vault.fail = 1, 1
	acme.ExpireTokens()
	h.fails(h.tryPost(h.bot, acme), channels.Temporary, "the store is down")
	h.clock.Advance(time.Minute)
	other := newPlatform(t, h.chat, h.opts)
	h.fails(h.tryPost(other, acme), channels.Broken, installPage)
	must(t, h.tryPost(h.bot, acme))
	must(t, h.tryPost(other, acme))

	// A replica dies with the new tokens, while the old one still works. The next asks again within the grace.
	h.clock.Advance(tokenLife - 5*time.Minute)
	h.vault.pass, h.vault.fail = 1, 1
	must(t, h.tryPost(newPlatform(t, h.chat, h.opts), acme))
	posted := make(chan error)
	go func() { posted <- h.tryPost(other, acme) }()
	h.clock.Advance(10 * time.Second)
	must(t, <-posted)
	stillWorks()

	wrong := h.opts
	wrong.ClientSecret = secret.New("wrong")
	acme.ExpireTokens()
	h.fails(h.tryPost(newPlatform(t, h.chat, wrong), acme), channels.Broken, "client_secret")
	stillWorks()

	another, renewals := h.opts, acme.Calls(refreshCall)
	another.ClientID = "3000.4000"
	acme.ExpireTokens()
	h.fails(h.tryPost(newPlatform(t, h.chat, another), acme), channels.Broken, "has not added the app")
	equal(t, "renewals by another app", acme.Calls(refreshCall), renewals)
	stillWorks()
}

func TestAWorkspaceWithASpentTokenIsAskedToReinstallAndHoldsUpNoOther(t *testing.T) {
	h := newHost(t)
	acme, birch := h.customer("Acme"), h.customer("Birch")
	h.connect()
	_, acmeCard := h.card(acme, acme.Channel())
	_, birchCard := h.card(birch, birch.Channel())

	stalled := make(chan struct{})
	acme.Inject(sim.Fault{Call: "users.info", Effect: sim.Stall, Until: stalled})
	acme.Reply(acme.admin, acmeCard, "slow")
	birch.Reply(birch.admin, birchCard, "quick")
	h.hears(birch, birch.Channel(), "quick")
	close(stalled)
	h.hears(acme, acme.Channel(), "slow")

	acme.SpendRefreshTokens()
	acme.ExpireTokens()
	h.fails(h.tryPost(h.bot, acme), channels.Broken, "again at "+installPage)
	must(t, h.tryPost(h.bot, birch))
	must(t, acme.Command(h.ctx, acme.admin, acme.Channel(), "/mess"))
	says(t, acme.Private(acme.admin)[0].Text, string(channels.Reinstall), installPage)
	acme.Reply(acme.admin, acmeCard, "still heard")
	h.hears(acme, acme.Channel(), "still heard")
	equal(t, "removals", len(h.removed), 0)

	_, err := h.install(acme)
	must(t, err)
	must(t, h.tryPost(h.bot, acme))
}

func TestOnlyAnUninstallIsARemoval(t *testing.T) {
	h := newHost(t)
	acme, birch := h.customer("Acme"), h.customer("Birch")
	h.connect()

	acme.SendLateRemoval(time.Hour)
	h.settle()
	equal(t, "calls for old news", acme.Calls("auth.test"), 1)
	birch.SendLateRemoval(0)
	h.settle()
	equal(t, "removals", len(h.removed), 0)

	birch.RevokeToken()
	equal(t, "the removed", next(h.office, h.removed), birch.TeamID())
	h.settle()
	for _, token := range birch.Tokens() {
		if stored, _ := h.vault.Get(h.ctx, "workspace/"+birch.TeamID()); stored == nil || strings.Contains(string(stored), token) {
			t.Errorf("after the removal, the vault has %s", stored)
		}
	}
}

func TestARemovalThatWasMissedShowsInTheNextCall(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	acme.RevokeToken()
	h.fails(h.tryPost(h.bot, acme), channels.Broken, "removed the app")
	equal(t, "the removed", next(h.office, h.removed), acme.TeamID())
}

func TestATokenThatCannotBeRenewedIsNoRemoval(t *testing.T) {
	h := newHost(t)
	acme, birch := h.customer("Acme"), h.customer("Birch")
	acme.SpendRefreshTokens()
	h.clock.Advance(2 * tokenLife)
	presence, err := h.bot.Presence(h.ctx, acme.TeamID())
	equal(t, "with a spent token", []any{presence, err}, []any{channels.Absent, nil})

	wrong := h.opts
	wrong.ClientSecret = secret.New("wrong")
	_, err = newPlatform(t, h.chat, wrong).Presence(h.ctx, birch.TeamID())
	h.fails(err, channels.Broken, "client_secret")
	birch.Inject(sim.Fault{Call: refreshCall, Effect: sim.Unavailable, Times: 2})
	for _, inOutage := range []bool{true, false} {
		presence, err = h.bot.Presence(h.ctx, birch.TeamID())
		equal(t, "the other", []any{presence, err != nil}, []any{channels.Present, inOutage})
	}
	equal(t, "removals", len(h.removed), 0)
}

func TestEachWorkspaceOfASharedChannelHearsItWhileItsBotIsThere(t *testing.T) {
	h := newHost(t)
	acme, birch := h.customer("Acme"), h.customer("Birch")
	shared := acme.Channel()
	acme.ShareChannel(shared, birch.Server)
	birch.SetBotAccess(shared, true)
	h.connect()
	h.card(acme, shared)
	_, card := h.card(birch, shared)

	acme.Reply(acme.admin, card, "from Acme")
	for _, want := range []struct {
		customer
		ownCard bool
	}{{acme, false}, {birch, true}} {
		reply := next(h.office, h.relay.Replies)
		equal(t, "the reply", []any{reply.Server, reply.UnderBot, reply.Who.Outsider}, []any{want.TeamID(), want.ownCard, want.ownCard})
	}
	_, err := acme.Click(h.ctx, acme.admin, card, "Claim")
	must(t, err)
	equal(t, "the click's workspace", next(h.office, h.relay.Clicks).Server, birch.TeamID())

	// A bot that has left hears no more, once the list of members is stale.
	birch.SetBotAccess(shared, false)
	h.settle()
	h.clock.Advance(2 * time.Minute) // The socket is then taken for dead.
	next(h.office, h.relay.Connections)
	h.await("the old socket's end", func() bool { return h.chat.Connections() == 1 })
	acme.Reply(acme.admin, card, "between us")
	h.hears(acme, shared, "between us")
	h.settle()
	equal(t, "more replies", len(h.relay.Replies), 0)

	birch.SetBotAccess(shared, true)
	h.clock.Advance(6 * time.Second)
	acme.Reply(acme.admin, card, "welcome back")
	h.hears(acme, shared, "welcome back")
	h.hears(birch, shared, "welcome back")
}

func TestAChannelKeepsItsFirstIDForTheRelay(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	h.connect()
	post, card := h.card(acme, acme.Channel())
	bot := newPlatform(t, h.chat, h.opts).In(acme.TeamID())
	for range 2 {
		card.Channel = acme.ChangeChannelID(card.Channel)
		acme.Reply(acme.admin, card, "moved")
		h.hears(acme, post.Channel, "moved")
		_, err := acme.Click(h.ctx, acme.admin, card, "Claim")
		must(t, err)
		equal(t, "the click's channel", next(h.office, h.relay.Clicks).Channel, post.Channel)
		must(t, bot.EditCard(h.ctx, post, sampleCard("card1")))
		must(t, bot.Say(h.ctx, post, channels.Remark{Key: "n", Text: "Noted", Mentions: []channels.Mention{{Kind: channels.MentionUser, ID: acme.admin.ID}}}))
	}
}

func TestMembershipIsAskedEachTime(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	is := func(who sim.Person, want channels.Membership) {
		t.Helper()
		got, err := h.bot.Membership(h.ctx, acme.TeamID(), who.ID)
		must(t, err)
		equal(t, who.Name, got, want)
	}
	for _, c := range []struct {
		slacksim.Standing
		want channels.Membership
	}{{slacksim.Member, channels.Member}, {slacksim.Guest, channels.NotMember}, {slacksim.Admin, channels.Admin}, {slacksim.Deactivated, channels.NotMember}} {
		acme.SetStanding(acme.admin, c.Standing)
		is(acme.admin, c.want)
	}
	birch := h.customer("Birch")
	is(birch.admin, channels.NotMember)
	acme.ShareChannel(acme.Channel(), birch.Server)
	is(birch.admin, channels.NotMember)

	acme.Inject(sim.Fault{Call: "users.info", Effect: sim.Unavailable})
	_, err := h.bot.Membership(h.ctx, acme.TeamID(), acme.admin.ID)
	h.fails(err, channels.Temporary)
}

func TestASignInNeedsAnIDTokenMadeForIt(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	flow := channels.Flow{Redirect: "https://mess.example.org/login/slack/callback", State: "state"}
	signIn := func() (channels.Identity, error) {
		page, err := h.bot.SignInURL(h.ctx, flow)
		return h.bot.SignedIn(h.ctx, flow, h.allowed(acme, page, err))
	}
	who, err := signIn()
	must(t, err)
	equal(t, "who", who, channels.Identity{Person: channels.Person{ID: acme.admin.ID, Name: "Ana"}, Servers: []channels.Server{{ID: acme.TeamID(), Name: "Acme"}}})

	for claim, value := range map[string]any{
		"iss": "https://example.org", "aud": "3000.4000", "nonce": "another", "exp": h.clock.Now().Unix(), "https://slack.com/team_id": "",
	} {
		h.chat.SpoilIDToken(claim, value)
		_, err := signIn()
		h.fails(err, channels.Rejected, "sign in again")
	}
}

func TestAnInstallIsRefusedWithItsCause(t *testing.T) {
	h := newHost(t)
	acme := customer{Server: h.chat.AddWorkspace("Acme")}
	h.chat.InstallForOrganisation()
	_, err := h.install(acme)
	h.fails(err, channels.Rejected, "one workspace")
	_, err = h.bot.Installed(h.ctx, channels.Flow{}, "made up")
	h.fails(err, channels.Rejected, "begin again")
	equal(t, "what is stored", len(h.vault.values), 0)
	h.fails(h.tryPost(h.bot, acme), channels.Broken, "has not added the app")
	_, err = h.bot.Check(h.ctx, channels.Address{Channel: acme.Channel()})
	h.fails(err, channels.Broken, "/mess setup")
}

func TestASlowCommandIsAnsweredLater(t *testing.T) {
	h := newHost(t)
	acme := h.customer("Acme")
	h.connect()
	stalled := make(chan struct{})
	acme.Inject(sim.Fault{Call: "conversations.join", Effect: sim.Stall, Until: stalled})
	typed := make(chan error)
	go func() { typed <- acme.Command(h.ctx, acme.admin, acme.Channel(), "/mess Setup") }()
	h.await("the bot joins", func() bool { return acme.Calls("conversations.join") == 1 })
	h.clock.Advance(2500 * time.Millisecond)
	must(t, next(h.office, typed))
	close(stalled)
	h.await("the answer", func() bool { return len(acme.Private(acme.admin)) == 1 })
}
