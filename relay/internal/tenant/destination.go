package tenant

import (
	"cmp"
	"context"
	"sync"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/action"
	"messrelay/store"
	"messrelay/templates"
)

// Destination is a channel, or one person's direct messages, webhook or device.
type Destination struct {
	Name string
	// Executor is empty for a channel.
	Executor string
	// Device is set for a browser that takes notifications.
	Device    bool
	Config    config.Channel
	Link      *Link
	Templates *templates.Set
	tenant    *Tenant

	checked     chan struct{}
	markChecked sync.Once
	place       finding[channels.Place]
	problem     finding[string]
	roles       roles

	channelsMu    sync.Mutex
	otherChannels []string
}

// Address is where the destination's cards go.
func (d *Destination) Address() channels.Address {
	return AddressOf(d.Config)
}

// IsChannel is false for an executor's direct messages.
func (d *Destination) IsChannel() bool { return d.Executor == "" }

// Sees returns a thread as the destination shows it. For an executor who has
// declined, it is closed until it ends or they take it after all.
func (d *Destination) Sees(t mess.Thread) mess.Thread {
	if d.IsChannel() || t.Status.Final() || t.Executor.ID == d.Executor {
		return t
	}
	t, _ = t.DeclinedBy(d.Executor)
	return t
}

// Card renders a thread for this destination, and returns what did not fit.
func (d *Destination) Card(r store.Record, key string) (card channels.Card, overflow string) {
	if d.Device {
		return d.notification(r, key), ""
	}
	subject := d.Subject(r.Thread)
	if d.ForApprovals() || r.AwaitingApproval() {
		card = ApprovalCard(d.Templates, r, subject.PageURL)
	} else {
		card = d.requestCard(d.Sees(r.Thread), subject.PageURL)
	}
	card.Key, card.Subject = key, subject
	return d.Link.Platform.Limits().Fit(card)
}

func (d *Destination) requestCard(t mess.Thread, link string) channels.Card {
	formsOnly := d.Place().FormsOnly
	takesReplies := !formsOnly && d.OneWay() == nil
	return d.Templates.Card(t, templates.CardOptions{
		Choices:        action.Choices(t),
		FormsOnly:      formsOnly,
		ButtonsMayFail: d.tenant.OnDemand && takesReplies,
		TakesReplies:   takesReplies,
		Link:           link,
	})
}

// Locate returns where a card stands, given its message's ID or link.
func (d *Destination) Locate(ctx context.Context, message string) (store.Post, error) {
	locator, ok := d.Link.Platform.(channels.Locator)
	if !ok {
		return store.Post{}, mess.Refuse(mess.Invalid, "nothing comes back from %s, so leave the link out", d.Name)
	}
	post, err := locator.Locate(ctx, cmp.Or(d.Place().Channel, d.Address().Channel), message)
	if err != nil && channels.Classify(err).Kind == channels.Rejected {
		err = mess.Refuse(mess.Invalid, "%s", channels.Classify(err).Message)
	}
	return store.Post(post), err
}

// Principal says who a person in the destination's chat is.
func (d *Destination) Principal(who channels.Person) auth.Principal {
	return auth.InChat(d.tenant.Name, d.tenant.Config, d.Link.Type, who)
}
