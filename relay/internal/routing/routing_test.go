package routing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

var noon = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

func household(routes ...config.Route) config.Tenant {
	discord, slack := config.Account{Connection: "bot", User: "1"}, config.Account{Connection: "app", User: "U1"}
	return config.Tenant{
		Routes:   routes,
		Channels: map[string]config.Channel{"chores": {Connection: "bot"}, "office": {Connection: "app"}},
		Executors: map[string]config.Executor{
			"ana": {Capabilities: []string{"camera", "ladder"}, Accounts: map[config.Platform]config.Account{"discord": discord, "slack": slack}},
			"ben": {Capabilities: []string{"camera", "car"}, Accounts: map[config.Platform]config.Account{"slack": slack}},
			"cat": {Capabilities: []string{"keys"}, MinPriority: mess.Urgent, Accounts: map[config.Platform]config.Account{"slack": slack}},
			"dee": {Capabilities: []string{"oven"}},
		},
	}
}

func request(t *testing.T, fields string) store.Record {
	t.Helper()
	s, err := mess.ParseSubmission("- request: {intent: Look, "+fields+"}", noon, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return store.Record{Announced: noon, Thread: mess.Open("ref", mess.Message{From: mess.Actor{ID: "claude"}, Received: noon, Items: s.Requests[0]})}
}

// sketch writes each stop with its minutes from noon, and each skip after a minus.
func sketch(p Plan) string {
	var parts []string
	for _, s := range p.Stops {
		if !s.Declined {
			parts = append(parts, fmt.Sprintf("%s+%.0f", s.Destination, s.At.Sub(noon).Minutes()))
		}
	}
	for _, s := range p.Skips {
		parts = append(parts, "-"+s.Name)
	}
	if p.Unmatched {
		parts = append(parts, "unmatched")
	}
	return strings.Join(parts, " ")
}

func to(names ...string) config.Route { return config.Route{To: names} }

func then(r config.Route, minutes time.Duration, names ...string) config.Route {
	r.Escalate = append(r.Escalate, config.Step{After: minutes * time.Minute, To: names})
	return r
}

func TestWhereARequestGoes(t *testing.T) {
	matching := []config.Route{
		{Match: config.Match{MinPriority: mess.Elevated, Agents: []string{"claude"}}, To: []string{"ana"}},
		{Match: config.Match{Agents: []string{"other"}}, To: []string{"cat"}},
		{Match: config.Match{Capabilities: []string{"drone", "boat"}}, To: []string{"office"}},
		to("chores"),
	}
	for name, c := range map[string]struct {
		routes       []config.Route
		fields, want string
	}{
		"no routes":                    {nil, "", "chores+0 office+0"},
		"all who are capable":          {nil, "requires: [camera]", "ana@discord+0 ben@slack+0"},
		"every capability, any case":   {nil, "requires: [Camera, car]", "ben@slack+0"},
		"nobody has both":              {nil, "requires: [ladder, car]", "chores+0 office+0 unmatched"},
		"capable but not in chat":      {nil, "requires: [oven]", "chores+0 office+0 -dee"},
		"below their priority":         {nil, "requires: [keys]", "chores+0 office+0 -cat"},
		"at their priority":            {nil, "requires: [keys], priority: urgent", "cat@slack+0"},
		"the first match":              {matching, "priority: urgent", "ana@discord+0"},
		"a route vouches":              {matching, "requires: [drone]", "office+0"},
		"the last route":               {matching, "", "chores+0"},
		"the named one cannot":         {matching, "priority: urgent, requires: [car]", "ben@slack+0 -ana"},
		"the last route is a fallback": {matching, "priority: urgent, requires: [wings]", "chores+0 -ana unmatched"},
		"another platform next":        {[]config.Route{then(to("chores"), 5, "ana")}, "", "chores+0 ana@slack+5"},
		"a chosen platform":            {[]config.Route{then(to("chores"), 5, "ana@discord")}, "", "chores+0 ana@discord+5"},
		"named twice in a step":        {[]config.Route{to("ana@slack", "ana", "ana")}, "", "ana@slack+0"},
		"each account once":            {[]config.Route{then(then(to("ana"), 5, "ana"), 9, "ana", "ben")}, "", "ana@discord+0 ana@slack+5 ben@slack+9"},
	} {
		if got := sketch(New(household(c.routes...), request(t, c.fields), noon)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDeclinesBringTheNextStepForward(t *testing.T) {
	c := household(then(then(to("chores", "ana"), 10, "ben"), 30, "office"))
	r := request(t, "")
	for _, step := range []struct {
		by, card string
		minute   time.Duration
		want     string
	}{
		{"ana", "ana@discord", 1, "chores+1 ben@slack+10 office+30"},
		{"discord:9", "chores", 2, "ben@slack+2 office+22"},
		{"ben", "", 3, "office+3"},
		{"ana", "office", 4, ""},
	} {
		now := noon.Add(step.minute * time.Minute)
		r.Declines = append(r.Declines, store.Decline{By: step.by, Destination: step.card, At: now})
		if plan := New(c, r, now); sketch(plan) != step.want || plan.Awaits() != (step.want != "") {
			t.Errorf("after %s: got %q, want %q", step.by, sketch(plan), step.want)
		}
	}
}

func TestOneDeclineSpeaksForTheDefaultChannels(t *testing.T) {
	r := request(t, "")
	r.Declines = []store.Decline{{By: "discord:9", Destination: "chores", At: noon}}
	if New(household(), r, noon).Awaits() {
		t.Error("the request stays open, though nobody was named")
	}
}

func TestWebhooksPassWordWithoutHoldingARequestOpen(t *testing.T) {
	hook := must(config.ParseWebhook("https://ntfy.example/topic"))
	for name, c := range map[string]struct {
		routes       []config.Route
		fields, want string
		awaits       bool
	}{
		"unrouted":         {nil, "", "chores+0 office+0 phone+0 ben@ntfy+0", false},
		"with the account": {nil, "requires: [car]", "ben@slack+0 ben@ntfy+0", true},
		"beside a chat":    {[]config.Route{to("chores", "phone")}, "", "chores+0 phone+0", false},
		"as a later step":  {[]config.Route{then(to("chores"), 5, "phone")}, "", "chores+0 phone+5", true},
		"as a first step":  {[]config.Route{then(to("phone"), 5, "chores")}, "", "phone+0 chores+5", true},
	} {
		tenant, r := household(c.routes...), request(t, c.fields)
		ben := tenant.Executors["ben"]
		ben.Webhooks = map[string]config.Webhook{"ben@ntfy": hook}
		tenant.Channels["phone"], tenant.Executors["ben"] = config.Channel{Webhook: hook}, ben
		if got := sketch(New(tenant, r, noon)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		r.Declines = []store.Decline{{By: "discord:9", Destination: "chores", At: noon}}
		if got := New(tenant, r, noon).Awaits(); got != c.awaits {
			t.Errorf("%s: after a decline in the channel, Awaits is %t", name, got)
		}
	}
}

func TestQuietHours(t *testing.T) {
	for _, c := range []struct{ name, zone, start, end, at, want string }{
		{"before", "UTC", "22:00", "07:00", "2026-06-01T21:59:59Z", "2026-06-01T21:59:59Z"},
		{"at the start", "UTC", "22:00", "07:00", "2026-06-01T22:00:00Z", "2026-06-02T07:00:00Z"},
		{"after midnight", "UTC", "22:00", "07:00", "2026-06-02T06:59:30Z", "2026-06-02T07:00:00Z"},
		{"at the end", "UTC", "22:00", "07:00", "2026-06-02T07:00:00Z", "2026-06-02T07:00:00Z"},
		{"by day", "Asia/Kathmandu", "13:00", "15:00", "2026-06-01T08:00:00Z", "2026-06-01T09:15:00Z"},
		{"until midnight", "UTC", "22:00", "00:00", "2026-06-01T23:00:00Z", "2026-06-02T00:00:00Z"},
		{"a short night", "Europe/Lisbon", "22:00", "07:00", "2026-03-28T23:00:00Z", "2026-03-29T06:00:00Z"},
		{"a long night", "Europe/Lisbon", "22:00", "07:00", "2026-10-24T22:00:00Z", "2026-10-25T07:00:00Z"},
		{"an end that is skipped", "America/New_York", "22:00", "02:30", "2026-03-08T05:00:00Z", "2026-03-08T07:00:00Z"},
		{"an end that comes twice", "America/New_York", "22:00", "01:30", "2026-11-01T04:00:00Z", "2026-11-01T05:30:00Z"},
		{"the repeated hour", "America/New_York", "22:00", "01:30", "2026-11-01T06:10:00Z", "2026-11-01T06:30:00Z"},
		{"none", "UTC", "07:00", "07:00", "2026-06-01T07:00:00Z", "2026-06-01T07:00:00Z"},
	} {
		q := config.QuietHours{Start: must(mess.ParseTimeOfDay(c.start)), End: must(mess.ParseTimeOfDay(c.end)), Zone: must(time.LoadLocation(c.zone))}
		at := must(time.Parse(time.RFC3339, c.at))
		if got := firstChance(q, mess.Elevated, at).Format(time.RFC3339); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		if got := firstChance(q, mess.Urgent, at); !got.Equal(at) {
			t.Errorf("%s: an urgent request is held until %s", c.name, got)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhenAClaimIsSilent(t *testing.T) {
	status := func(code mess.Status) mess.Item { return mess.StatusItem(code, "") }
	eta := mess.Item{Kind: mess.StatusKind, Body: status(mess.InProgress).Body.WithText("eta", "2h")}
	both := config.Timing{Nudge: time.Hour, Release: 3 * time.Hour}
	for name, c := range map[string]struct {
		timing config.Timing
		said   mess.Item
		// These are in hours from noon, or 0 for never.
		quietUntil, nudged, nudge, release time.Duration
	}{
		"by default":          {said: status(mess.Claimed)},
		"the nudge first":     {timing: both, said: status(mess.Claimed), nudge: 1},
		"then the release":    {timing: both, said: status(mess.Claimed), nudged: 1, release: 3},
		"after a late nudge":  {timing: both, said: status(mess.Claimed), nudged: 9, release: 11},
		"in quiet hours":      {timing: both, said: status(mess.Claimed), quietUntil: 5, nudge: 5},
		"from their estimate": {timing: both, said: eta, nudge: 3},
		"only one nudge":      {timing: config.Timing{Nudge: time.Hour}, said: status(mess.Claimed), nudged: 1},
		"without a nudge":     {timing: config.Timing{Release: time.Hour}, said: status(mess.Claimed), release: 1},
		"awaiting the agent":  {timing: both, said: status(mess.NeedsInput)},
		"on hold":             {timing: both, said: status(mess.OnHold)},
	} {
		hour := func(n time.Duration) (at time.Time) {
			if n > 0 {
				at = noon.Add(n * time.Hour)
			}
			return at
		}
		tenant, r := household(), request(t, "")
		tenant.Timing, r.Nudged = c.timing, hour(c.nudged)
		tenant.Executors["ana"] = config.Executor{QuietHours: config.QuietHours{Start: 12 * time.Hour, End: (12 + c.quietUntil) * time.Hour, Zone: time.UTC}}
		r.Thread = must(mess.Apply(r.Thread, mess.Message{From: mess.Actor{ID: "ana"}, Received: noon, Items: []mess.Item{c.said}}, mess.ExecutorRole))
		nudge, release := Silence(tenant, r, noon)
		if !nudge.Truncate(time.Second).Equal(hour(c.nudge)) || !release.Truncate(time.Second).Equal(hour(c.release)) {
			t.Errorf("%s: nudged at %s, released at %s", name, nudge, release)
		}
	}
}
