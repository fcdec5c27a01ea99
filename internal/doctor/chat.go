package doctor

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/advice"
	"messrelay/internal/daemon"
	"messrelay/mess"
	"messrelay/relay"
)

// Bot is a connection that can be examined. It opens no socket.
type Bot interface {
	channels.Inspector
	Check(ctx context.Context, to channels.Address) (channels.Place, error)
}

// Identify tries a connection's tokens.
func Identify(ctx context.Context, c config.Connection) (bot Bot, self channels.Bot, err error) {
	bot, err = daemon.NewChat(c, nil, nil)
	if err != nil {
		return nil, self, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	self, err = bot.Identify(ctx)
	return bot, self, err
}

// checkConnections returns the bots whose tokens work, by name.
func (e *exam) checkConnections(ctx context.Context) map[string]Bot {
	bots := map[string]Bot{}
	for _, name := range sortedNames(e.config.Connections) {
		report, c := e.about("bot", name), e.config.Connections[name]
		bot, self, err := Identify(ctx, c)
		if err != nil {
			report.failCall(err)
			continue
		}
		bots[name] = bot
		report.ok("signed in to %s as %s", c.Type, self.Name)
		report.sayIfNew(Warning, self.Warnings...)
	}
	return bots
}

func (e *exam) checkDestinations(ctx context.Context, name string, tenant config.Tenant, bots map[string]Bot) {
	check := func(subject, connection string, to channels.Address) {
		report, bot := e.about("channel", e.within(name, subject)), bots[connection]
		if bot == nil {
			report.warn("not checked until the bot %s works", connection)
			return
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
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
		for _, platform := range []config.Platform{config.Discord, config.Slack} {
			if account := tenant.Executors[executor].Accounts[platform]; account.Connection != "" {
				check(config.DirectName(executor, platform), account.Connection, channels.Address{User: account.User})
			}
		}
	}
	if !hasChat(tenant) {
		e.about("channel", e.within(name, "")).ok("none, so requests go to the web inbox; `mess-relay init` adds Discord or Slack")
	}
}

func (e *exam) checkWebhook(subject string, w config.Webhook) {
	report := e.about("channel", subject)
	if _, err := daemon.NewWebhook(w, nil); err != nil {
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
	plain := relay.Explain(tenant, relay.Trial{Agent: agent, Priority: mess.Normal, At: time.Now()})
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
