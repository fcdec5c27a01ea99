package doctor

import (
	"context"
	"maps"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/advice"
	"messrelay/internal/drivers"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
)

// Identify tries a connection's tokens.
func Identify(ctx context.Context, c config.Connection) (bot channels.Connection, self channels.Bot, err error) {
	bot, err = drivers.Open(c, channels.Runtime{})
	if err != nil {
		return nil, self, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	self, err = bot.Identify(ctx)
	return bot, self, err
}

// checkConnections returns the bots whose tokens work, by name.
func (e *exam) checkConnections(ctx context.Context) map[string]channels.Connection {
	bots := map[string]channels.Connection{}
	for _, name := range sortedNames(e.config.Connections) {
		report, c := e.about("bot", name), e.config.Connections[name]
		bot, self, err := Identify(ctx, c)
		if err != nil {
			report.failCall(err)
			continue
		}
		bots[name] = bot
		if self.Name == "" {
			report.ok("an app for many servers on %s, whose secrets are tried when the first one adds it", c.Type)
		} else {
			report.ok("signed in to %s as %s", c.Type, self.Name)
		}
		report.sayIfNew(Warning, self.Warnings...)
	}
	return bots
}

func (e *exam) checkDestinations(ctx context.Context, name string, tenant config.Tenant, bots map[string]channels.Connection) {
	check := func(subject, connection string, to channels.Address) {
		report, bot := e.about("channel", e.within(name, subject)), bots[connection]
		if bot == nil {
			report.warn("not checked until the bot %s works", connection)
			return
		}
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		place, err := bot.Check(ctx, to)
		switch {
		case err != nil:
			report.failCall(err)
		case to.Channel == "":
			report.ok("the bot can open a conversation with %s", place.Name)
		default:
			report.ok("the bot can post in #%s", place.Name)
		}
		report.sayIfNew(Warning, place.Warnings...)
	}
	for _, channel := range sortedNames(tenant.Channels) {
		c := tenant.Channels[channel]
		if c.IsWebhook() {
			e.checkWebhook(e.within(name, channel), c.Webhook)
			continue
		}
		check(channel, c.Connection, relay.AddressOf(c))
	}
	for _, executor := range sortedNames(tenant.Executors) {
		webhooks := tenant.Executors[executor].Webhooks
		for _, destination := range sortedNames(webhooks) {
			e.checkWebhook(e.within(name, destination), webhooks[destination])
		}
		accounts := tenant.Executors[executor].Accounts
		for _, platform := range slices.Sorted(maps.Keys(accounts)) {
			check(config.DirectName(executor, platform), accounts[platform].Connection, channels.Address{User: accounts[platform].User})
		}
	}
	if !hasChat(tenant) {
		e.about("channel", e.within(name, "")).ok("none, so requests go to the web inbox; `mess-relay init` adds %s", config.ChatTitles(drivers.All))
	}
}

func (e *exam) checkWebhook(subject string, w config.Webhook) {
	report := e.about("channel", subject)
	if _, err := drivers.OpenWebhook(w, nil); err != nil {
		report.fail("%v", err)
		return
	}
	report.ok("a webhook in the format %s, which only a post can try", w.Format)
	if e.config.PublicURL == "" {
		report.warn(advice.NoPublicURL)
	}
	if w.Format == config.FormatJSON && w.Secret.IsZero() && len(w.Headers) == 0 {
		report.warn("its events are not signed, so the receiver cannot tell them from a stranger's; set its secret")
	}
}

// checkRouting tries the plainest request there is.
func (e *exam) checkRouting(name string, tenant config.Tenant, agent string) {
	report := e.about("routing", e.within(name, ""))
	plain := admin.Explain(tenant, admin.Trial{Agent: agent, Priority: mess.Normal, At: time.Now()})
	report.sayIfNew(Warning, plain.Warnings...)
	if len(plain.Cards) == 0 && hasChat(tenant) {
		report.warn("a request of normal priority that requires nothing gets no card, and waits in the web inbox; add a route without a match, and try it with `mess-relay route`")
	}
}

func hasChat(tenant config.Tenant) bool {
	for _, executor := range tenant.Executors {
		if len(executor.Accounts)+len(executor.Webhooks) > 0 {
			return true
		}
	}
	return len(tenant.Channels) > 0
}
