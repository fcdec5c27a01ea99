package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"time"

	"messrelay/channels"
)

// The bounds of a stored tenant's settings.
const (
	MaxStoredSettings = 64 << 10
	// maxStoredItems is for each list and map.
	maxStoredItems = 200
	// maxStoredWebhooks bounds the calls to other servers that one request causes.
	maxStoredWebhooks = 50
	// minStoredDuration keeps reminders and polls from using up what tenants share.
	minStoredDuration = 30 * time.Second
)

// Stored is a tenant that is kept in the store, or is about to be.
type Stored struct {
	Name string
	// Settings are YAML or JSON with the keys of a tenant in the file.
	Settings string
	// Secrets are what masks in the settings may stand for.
	Secrets Secrets
	// Limits apply as far as the settings give none.
	Limits Limits
	// ByAdmin is set if the tenant's admin wrote the settings, and not the operator. They may
	// then give no limits, and name only what Proofs has.
	ByAdmin bool
	Proofs  Proofs
	// Author is that admin's chat account, if their access comes from one.
	Author string
}

// Home is where a tenant signed up: a server, workspace or group on a connection.
type Home struct {
	Connection string `json:"connection"`
	Space      string `json:"space"`
}

// Proof says that a channel or an account is a tenant's to use.
type Proof struct {
	Connection string    `json:"connection"`
	Kind       ProofKind `json:"kind"`
	ID         string    `json:"id"`
	// Name is what the platform called it.
	Name string `json:"name,omitempty"`
	// Given is set if the operator put it in the settings, and nobody has proved it.
	Given bool `json:"given,omitempty"`
}

// ProofKind is what a Proof is of.
type ProofKind string

// The kinds.
const (
	ChannelProof ProofKind = "channel"
	AccountProof ProofKind = "account"
	// MentionProof is of a mention in a channel that was Given, where the bot's right to
	// ping is the operator's. Its ID is the channel's, a space and the mention.
	MentionProof ProofKind = "mention"
)

// Proofs are those of one tenant.
type Proofs []Proof

// Index finds the proof of the same thing as p, or gives -1.
func (all Proofs) Index(p Proof) int {
	return slices.IndexFunc(all, func(q Proof) bool { return q.Connection == p.Connection && q.Kind == p.Kind && q.ID == p.ID })
}

// AnyOn reports whether the tenant has any business with a connection.
func (all Proofs) AnyOn(connection string) bool {
	return slices.ContainsFunc(all, func(p Proof) bool { return p.Connection == connection })
}

// Uses lists, as Given, all that the tenant names and an admin would need a Proof for.
func (t Tenant) Uses() (used Proofs) {
	add := func(p Proof) {
		if p.Given = true; p.ID != "" && used.Index(p) < 0 {
			used = append(used, p)
		}
	}
	for _, name := range names(t.Channels) {
		c := t.Channels[name]
		add(Proof{Connection: c.Connection, Kind: ChannelProof, ID: c.ID})
		add(Proof{Connection: c.Connection, Kind: AccountProof, ID: c.User})
		for _, people := range c.Mention {
			for _, who := range people {
				if c.ID != "" {
					add(c.mentionOf(who))
				}
			}
		}
	}
	for _, id := range names(t.Executors) {
		for _, a := range t.Executors[id].Accounts {
			add(Proof{Connection: a.Connection, Kind: AccountProof, ID: a.User})
		}
	}
	return used
}

func (c Channel) mentionOf(who Who) Proof {
	return Proof{Connection: c.Connection, Kind: MentionProof, ID: c.ID + " " + who.String()}
}

// ParseStored reads a stored tenant, which may use the connections of host. Each line of its
// error is a key's path, a colon and the fix.
//
// Its admin is a stranger to the host, so the settings can name no path, variable or private
// address. The caller sees to it that the tenant's Resources are free.
func ParseStored(drivers channels.Drivers, env Env, host Config, s Stored) (Tenant, error) {
	switch {
	case !safeName.MatchString(s.Name):
		return Tenant{}, fmt.Errorf("%s cannot be a tenant: %s", showWord(s.Name), nameRule)
	case s.Name == DefaultTenant:
		return Tenant{}, fmt.Errorf("the name %s is kept for the config, as clients that name no tenant get it; choose another", s.Name)
	case len(s.Settings) > MaxStoredSettings:
		return Tenant{}, fmt.Errorf("the settings are over %d KiB; shorten them", MaxStoredSettings>>10)
	}
	l := newLoader(drivers, env)
	for name, c := range host.Connections {
		if !s.ByAdmin || s.Proofs.AnyOn(name) {
			l.config.Connections[name] = c
		}
	}
	t := l.tenant(s.Name, l.parseStored(s))
	if t.Stored = true; len(t.Webhooks()) > maxStoredWebhooks {
		return t, fmt.Errorf("the settings have more than %d webhooks; remove some", maxStoredWebhooks)
	}
	return t, l.err()
}

func (l *loader) parseStored(s Stored) setting {
	l.stored, l.source = &s, &Source{Text: []byte(s.Settings)}
	root, _ := l.parseFile()
	return root
}

// orInFile offers a secret's other key to those who may use it.
func (l *loader) orInFile(key string) string {
	if l.stored != nil {
		return ""
	}
	return ", here or in " + key + "_file"
}

func (l *loader) byAdmin() bool { return l.stored != nil && l.stored.ByAdmin }

// operatorOnly fails a setting of a stored tenant, saying what it would have named.
func (s setting) operatorOnly(what string) setting {
	if s.given() && s.l.stored != nil {
		s.fail("a stored tenant cannot name %s; remove it", what)
		s.node = nil
	}
	return s
}

// bounded fails a list or a map of a stored tenant that is too long to check quickly.
func (s setting) bounded(items int) bool {
	if s.l.stored != nil && items > maxStoredItems {
		s.fail("has more than %d entries; remove some", maxStoredItems)
		return false
	}
	return true
}

// interval reads how long until something is done again, or zero for never.
func (s setting) interval(fallback time.Duration) time.Duration {
	d := read(s, fallback, parseDurationOrOff)
	if s.l.byAdmin() && s.given() && d > 0 && d < minStoredDuration {
		s.fail("must be %v or more, or off", minStoredDuration)
	}
	return d
}

// ErrAccountNotProved and its like say how to prove what an admin has named.
var (
	ErrAccountNotProved = errors.New("this account is not known to belong here; have the person sign in to the console with it, or send the bot the code from `mess-relay link`")
	errChannelNotProved = errors.New("this channel is not known to be yours; type the bot's setup command in it, which adds it")
	errMentionNotProved = errors.New("the relay's operator gave you this channel, so it can ping only accounts that are known to belong here; ask the operator to add others")
)

// proved fails a channel or an account that an admin has named without a Proof.
func (s setting) proved(connection string, kind ProofKind, id string) {
	if s.l.byAdmin() && connection != "" && id != "" && s.l.stored.Proofs.Index(Proof{Connection: connection, Kind: kind, ID: id}) < 0 {
		s.fail("%v", map[ProofKind]error{ChannelProof: errChannelNotProved, AccountProof: ErrAccountNotProved}[kind])
	}
}

// mayMention lets an admin ping anyone in a channel that is proved, as a mention reaches nobody
// outside the channel's own server.
func (s setting) mayMention(c Channel, who Who) {
	if !s.l.byAdmin() {
		return
	}
	proofs := s.l.stored.Proofs
	channel := proofs.Index(Proof{Connection: c.Connection, Kind: ChannelProof, ID: c.ID})
	known := who.Kind == "user" && proofs.Index(Proof{Connection: c.Connection, Kind: AccountProof, ID: who.ID}) >= 0
	if channel >= 0 && proofs[channel].Given && !known && proofs.Index(c.mentionOf(who)) < 0 {
		s.fail("%v", errMentionNotProved)
	}
}

var localhost = regexp.MustCompile(`(?i)(^|\.)localhost\.?$`)

// confined ties a stored tenant's webhook to its author, and to public addresses. A name is judged
// each time that it is dialled; an address that is plainly private is refused at once.
func (s setting) confined(w Webhook) Webhook {
	u, err := url.Parse(w.URL.Reveal())
	if w.Foreign = s.l.stored != nil; !w.Foreign || err != nil {
		return w
	}
	w.AddedBy = s.addedBy(s.mask())
	address, err := netip.ParseAddr(u.Hostname())
	if localhost.MatchString(u.Hostname()) || err == nil && (!address.IsGlobalUnicast() || address.IsPrivate()) {
		s.operatorOnly("a private address")
	}
	return w
}
