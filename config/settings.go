package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
)

// Settings are what a tenant's admin may choose, under the keys of the config file. As JSON
// they are what ParseStored reads. They hold a mask in place of each secret.
type Settings struct {
	Timezone  string                      `json:"timezone,omitempty"`
	Channels  map[string]ChannelSettings  `json:"channels,omitempty"`
	Executors map[string]ExecutorSettings `json:"executors,omitempty"`
	Routes    []RouteSettings             `json:"routes,omitempty"`
	TimingSettings
	Approval         ApprovalSettings `json:"approval,omitzero"`
	Prompts          PromptSettings   `json:"prompts,omitzero"`
	GitHub           GitHubSettings   `json:"github,omitzero"`
	AnnounceImported *bool            `json:"announce_imported,omitempty"`
	ShareThreads     bool             `json:"share_threads,omitempty"`
	MembersGrantApps bool             `json:"members_grant_apps,omitempty"`
	Retention        string           `json:"retention,omitempty"`
}

// ChannelSettings describe a Channel.
type ChannelSettings struct {
	Connection      string                     `json:"connection,omitempty"`
	ID              string                     `json:"id,omitempty"`
	User            string                     `json:"user,omitempty"`
	Webhook         WebhookSettings            `json:"webhook,omitzero"`
	Room            string                     `json:"room,omitempty"`
	Allow           []string                   `json:"allow,omitempty"`
	Mention         map[mess.Priority][]string `json:"mention,omitempty"`
	CompleteOnReply CompleteOnReply            `json:"complete_on_reply,omitempty"`
	MinPriority     mess.Priority              `json:"min_priority,omitempty"`
	QuietHours      QuietSettings              `json:"quiet_hours,omitzero"`
}

// ExecutorSettings describe an Executor.
type ExecutorSettings struct {
	Name string `json:"name,omitempty"`
	// Accounts each have their platform as a key beside the others.
	Accounts     map[Platform]Account `json:"-"`
	Webhooks     []WebhookSettings    `json:"webhooks,omitempty"`
	Capabilities []string             `json:"capabilities,omitempty"`
	MinPriority  mess.Priority        `json:"min_priority,omitempty"`
	QuietHours   QuietSettings        `json:"quiet_hours,omitzero"`
}

// WebhookSettings describe a Webhook.
type WebhookSettings struct {
	URL     string            `json:"url,omitempty"`
	Format  WebhookFormat     `json:"format,omitempty"`
	Secret  string            `json:"secret,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Updates *bool             `json:"updates,omitempty"`
}

// QuietSettings describe QuietHours. Without a Timezone they are in the tenant's.
type QuietSettings struct {
	Start    string `json:"start,omitempty"`
	End      string `json:"end,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

// RouteSettings describe a Route.
type RouteSettings struct {
	Match    MatchSettings  `json:"match,omitzero"`
	To       []string       `json:"to,omitempty"`
	Escalate []StepSettings `json:"escalate,omitempty"`
	TimingSettings
}

// MatchSettings describe a Match.
type MatchSettings struct {
	MinPriority  mess.Priority `json:"min_priority,omitempty"`
	Capabilities []string      `json:"capability,omitempty"`
	Agents       []string      `json:"agent,omitempty"`
}

// StepSettings describe a Step.
type StepSettings struct {
	After string   `json:"after,omitempty"`
	To    []string `json:"to,omitempty"`
}

// TimingSettings describe a Timing. Each is a duration or "off".
type TimingSettings struct {
	RemindAfter  []string `json:"remind_after,omitempty"`
	NudgeAfter   string   `json:"nudge_after,omitempty"`
	ReleaseAfter string   `json:"release_after,omitempty"`
}

// ApprovalSettings describe an Approval.
type ApprovalSettings struct {
	Hold      []MatchSettings `json:"hold,omitempty"`
	Channel   string          `json:"channel,omitempty"`
	Approvals int             `json:"approvals,omitempty"`
}

// PromptSettings describe Prompts.
type PromptSettings struct {
	AnsweredBy []string `json:"answered_by,omitempty"`
	To         []string `json:"to,omitempty"`
}

// GitHubSettings describe a GitHub mirror.
type GitHubSettings struct {
	Repo          string `json:"repo,omitempty"`
	Token         string `json:"token,omitempty"`
	Only          bool   `json:"only,omitempty"`
	AllowPublic   bool   `json:"allow_public,omitempty"`
	Poll          string `json:"poll,omitempty"`
	WebhookSecret string `json:"webhook_secret,omitempty"`
}

// JSON returns the settings as text for ParseStored.
func (s Settings) JSON() []byte {
	text, _ := json.Marshal(s) // They hold nothing that could fail to encode.
	return text
}

// Editable returns a copy that shares no memory, and has a map of channels and of executors.
func (s Settings) Editable() Settings {
	copied := Settings{Channels: map[string]ChannelSettings{}, Executors: map[string]ExecutorSettings{}}
	_ = json.Unmarshal(s.JSON(), &copied) // It has just been encoded.
	return copied
}

// executorFields are ExecutorSettings without their methods.
type executorFields ExecutorSettings

// MarshalJSON implements json.Marshaler.
func (e ExecutorSettings) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(executorFields(e))
	if err != nil {
		return nil, err
	}
	keys := map[Platform]any{}
	for platform, account := range e.Accounts {
		if keys[platform] = account; account.Connection == "" {
			keys[platform] = account.User
		}
	}
	if err := json.Unmarshal(text, &keys); err != nil {
		return nil, err
	}
	return json.Marshal(keys)
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *ExecutorSettings) UnmarshalJSON(text []byte) error {
	var keys map[Platform]json.RawMessage
	if err := json.Unmarshal(text, &keys); err != nil {
		return err
	}
	e.Accounts = map[Platform]Account{}
	for key, value := range keys {
		if a := (Account{}); json.Unmarshal(value, &a) == nil && a.User != "" {
			e.Accounts[key] = a
		}
	}
	return json.Unmarshal(text, (*executorFields)(e))
}

// Settings describes the tenant, without its paths and quotas and what is at its default.
// The Secrets are what the masks stand for.
func (t Tenant) Settings() (Settings, Secrets) {
	secrets := Secrets{}
	s := Settings{
		Timezone: zoneName(t.Zone, time.Local), Channels: map[string]ChannelSettings{}, Executors: map[string]ExecutorSettings{},
		TimingSettings:   t.Timing.settings(Timing{}),
		Approval:         ApprovalSettings{Hold: each(t.Approval.Hold, Match.settings), Channel: t.Approval.Channel, Approvals: t.Approval.Approvals},
		Prompts:          PromptSettings(t.Prompts),
		GitHub:           secrets.maskGitHub(t.GitHub),
		AnnounceImported: unlessTrue(t.AnnounceImported), ShareThreads: t.ShareThreads, MembersGrantApps: t.MembersGrantApps,
		Retention: durationUnless(t.Retention, 0),
	}
	if slices.Equal(t.Prompts.To, t.Prompts.AnsweredBy) {
		s.Prompts.To = nil
	}
	for name, c := range t.Channels {
		s.Channels[name] = c.settings(t.Zone, secrets.maskWebhook(name, c.Webhook))
	}
	for id, e := range t.Executors {
		person := ExecutorSettings{
			Name: unless(e.Name, id), Accounts: maps.Clone(e.Accounts), Capabilities: e.Capabilities,
			MinPriority: e.MinPriority, QuietHours: e.QuietHours.settings(t.Zone),
		}
		// Shorter names go first, so that ana@ntfy-2 is numbered before ana@ntfy-10 again.
		for _, name := range slices.SortedStableFunc(slices.Values(names(e.Webhooks)), func(a, b string) int { return cmp.Compare(len(a), len(b)) }) {
			person.Webhooks = append(person.Webhooks, secrets.maskWebhook(name, e.Webhooks[name]))
		}
		s.Executors[id] = person
	}
	s.Routes = each(t.Routes, func(r Route) RouteSettings {
		step := func(s Step) StepSettings { return StepSettings{formatDuration(s.After), s.To} }
		return RouteSettings{r.Match.settings(), r.To, each(r.Escalate, step), cmp.Or(r.Timing, &t.Timing).settings(t.Timing)}
	})
	return s, secrets
}

func (c Channel) settings(zone *time.Location, webhook WebhookSettings) ChannelSettings {
	s := ChannelSettings{
		Connection: c.Connection, ID: c.ID, User: c.User, Webhook: webhook, Room: c.Room,
		Allow: each(c.Allow, Who.String), Mention: map[mess.Priority][]string{},
		CompleteOnReply: unless(c.CompleteOnReply, Hinted), MinPriority: c.MinPriority, QuietHours: c.QuietHours.settings(zone),
	}
	for priority, people := range c.Mention {
		s.Mention[priority] = append([]string{}, each(people, Who.String)...)
	}
	return s
}

// String is how the config writes it.
func (w Who) String() string { return strings.TrimSuffix(w.Kind+":"+w.ID, ":") }

func (m Match) settings() MatchSettings { return MatchSettings(m) }

func (q QuietHours) settings(zone *time.Location) QuietSettings {
	if q.Start == q.End {
		return QuietSettings{}
	}
	clock := func(d time.Duration) string { return time.Time{}.Add(d).Format("15:04") }
	return QuietSettings{clock(q.Start), clock(q.End), zoneName(q.Zone, zone)}
}

// settings has what differs from the Timing that would apply without them.
func (p Timing) settings(inherited Timing) TimingSettings {
	s := TimingSettings{NudgeAfter: durationUnless(p.Nudge, inherited.Nudge), ReleaseAfter: durationUnless(p.Release, inherited.Release)}
	switch {
	case slices.Equal(p.Remind, inherited.Remind):
	case len(p.Remind) == 0:
		s.RemindAfter = []string{formatDuration(0)}
	default:
		s.RemindAfter = each(p.Remind, formatDuration)
	}
	return s
}

func zoneName(zone, implied *time.Location) string { return unless(zone.String(), implied.String()) }

func durationUnless(d, implied time.Duration) string {
	return unless(formatDuration(d), formatDuration(implied))
}

// formatDuration leaves out the units that are zero, as a person would.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	switch text := d.String(); {
	case d == 0:
		return "off"
	case d%day == 0:
		return strconv.Itoa(int(d/day)) + "d"
	case d%time.Hour == 0:
		return strings.TrimSuffix(text, "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(text, "0s")
	default:
		return text
	}
}

// unless gives the zero value in place of one that need not be written.
func unless[T comparable](value, implied T) (written T) {
	if value != implied {
		written = value
	}
	return written
}

func unlessTrue(flag bool) *bool {
	if flag {
		return nil
	}
	return &flag
}

func each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
