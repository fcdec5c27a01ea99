package config

import (
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/channels"
	"messrelay/mess"
)

var (
	channelKeys = []string{"connection", "id", "user", "room", "webhook", "allow", "mention", "complete_on_reply", "templates", "min_priority", "quiet_hours"}
	mentionKeys = []string{"background", "normal", "elevated", "urgent"}
)

func (l *loader) channel(s setting, t Tenant) Channel {
	keys := s.section(channelKeys)
	c := Channel{
		CompleteOnReply: read(keys.get("complete_on_reply"), Hinted, parseCompleteOnReply),
		Templates:       keys.get("templates").path(),
		MinPriority:     read(keys.get("min_priority"), "", parsePriority),
		QuietHours:      keys.get("quiet_hours").quietHours(t.Zone),
	}
	var driver channels.Driver
	if keys.get("webhook").given() {
		driver = l.webhookPlace(keys, &c)
	} else {
		driver = l.chatPlace(keys, &c)
	}
	for priority, people := range keys.get("mention").section(mentionKeys).values {
		if c.Mention == nil {
			c.Mention = map[mess.Priority][]Who{}
		}
		var pinged []Who
		for _, item := range people.list() {
			who := item.who(driver)
			item.mayMention(c, who)
			pinged = append(pinged, who)
		}
		c.Mention[mess.Priority(priority)] = pinged
	}
	return c
}

// chatPlace reads where a bot posts, and who may act there.
func (l *loader) chatPlace(keys section, c *Channel) channels.Driver {
	connections := names(l.config.Connections)
	c.Connection = keys.get("connection").choose("connection", connections)
	// A stored tenant must name it, or the operator's next connection would stop the tenant.
	if c.Connection == "" && len(connections) == 1 && l.stored == nil {
		c.Connection = connections[0]
	} else {
		keys.get("connection").required("the name of one of the connections")
	}
	driver := l.driver(c.Connection)

	id, user := keys.get("id"), keys.get("user")
	if id.given() == user.given() {
		keys.fail("give either id, for a channel, or user, for direct messages")
	}
	c.ID, c.User = id.id(driver.ChannelID), user.id(driver.UserID)
	c.Shareable = driver.SharedChannels && l.stored != nil
	l.own(id, "channel", c.ID)
	id.proved(c.Connection, ChannelProof, c.ID)
	user.proved(c.Connection, AccountProof, c.User)
	if c.Room = read(keys.get("room"), "", ParseRoom); c.Room != "" && c.ID == "" {
		keys.get("room").fail("needs a %s channel's id", ChatTitles(l.drivers))
	}

	allow := keys.get("allow")
	if allow.is(yaml.SequenceNode) && len(allow.list()) == 0 {
		allow.fail("is empty; name someone, or remove it to let anyone in the channel act")
	}
	for _, item := range allow.list() {
		who := item.who(driver)
		if who.Kind == "here" || who.Kind == "everyone" {
			item.fail("takes user:ID and role:ID; remove it to let anyone in the channel act")
		}
		c.Allow = append(c.Allow, who)
	}
	return driver
}

// webhookPlace reads a channel's webhook, and returns the driver of its format.
func (l *loader) webhookPlace(keys section, c *Channel) channels.Driver {
	c.Webhook = keys.get("webhook").webhook()
	unfit := []string{"connection", "id", "user", "room", "allow", "complete_on_reply"}
	driver := l.drivers.Named(string(c.Webhook.Format))
	if driver.Name != "" && driver.UserID == nil {
		unfit = append(unfit, "mention")
	}
	for _, key := range unfit {
		if keys.get(key).given() {
			keys.get(key).fail("this webhook has no use for it; remove one of the two")
		}
	}
	return driver
}

func parseCompleteOnReply(text string) (CompleteOnReply, error) {
	if choice := CompleteOnReply(strings.ToLower(text)); choice == Hinted || choice == Always || choice == Never {
		return choice, nil
	}
	return "", errors.New("must be hinted, always or never")
}
