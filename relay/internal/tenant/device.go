package tenant

import (
	"net/url"
	"slices"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

// NewDevice makes the destination that is one of a person's browsers.
func (t *Tenant) NewDevice(name, executor string, device channels.Device) (*Destination, error) {
	device.PublicURL, device.Allowed = t.PublicURL, t.Config.AllowPrivateWebhooks
	platform, err := t.OpenDevice(device)
	link := &Link{Name: name, Type: "push", Platform: platform}
	return &Destination{Name: name, Executor: executor, Device: true, Link: link, Templates: t.Templates, tenant: t, checked: make(chan struct{})}, err
}

// notification is a thread's card on a device.
func (d *Destination) notification(r store.Record, key string) channels.Card {
	card := d.Templates.Notification(d.Sees(r.Thread), d.Executor)
	if slices.ContainsFunc(r.Deliveries, func(own store.Delivery) bool { return own.Key == key && own.ForAdmin }) {
		card = d.Templates.ApprovalNotification(r.Thread, r.AwaitingApproval() && !r.Thread.Status.Final())
	}
	card, _ = d.Link.Platform.Limits().Fit(card)
	card.Key, card.Subject = key, d.deviceSubject(r.Thread)
	return card
}

// deviceSubject holds no more of a thread than a lock screen may show. Its link is a
// path, since a browser knows where it has the inbox.
func (d *Destination) deviceSubject(t mess.Thread) channels.Subject {
	tenant := string(d.tenant.Name)
	return channels.Subject{
		Tenant:  tenant,
		Thread:  mess.Thread{Envelope: mess.Envelope{Ref: t.Ref, Priority: t.Priority, Intent: d.Templates.NotificationTitle(t)}},
		PageURL: "/requests/" + url.PathEscape(string(t.Ref)) + "?tenant=" + tenant,
	}
}
