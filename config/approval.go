package config

import (
	"fmt"
	"slices"
	"strconv"

	"messrelay/mess"
)

// Approval holds some requests until an admin lets them go.
type Approval struct {
	// Hold picks the requests that any of its entries matches.
	Hold []Match
	// Channel, if set, shows them to admins. It gets no other card.
	Channel string
	// Approvals is how many different admins must approve. Zero is one.
	Approvals int
}

var approvalKeys = []string{"hold", "channel", "approvals"}

func approval(s setting, t Tenant) Approval {
	if !s.given() {
		return Approval{}
	}
	keys := s.section(approvalKeys)
	a := Approval{Channel: keys.get("channel").choose("channel", t.unbridged()), Approvals: read(keys.get("approvals"), 0, parseApprovals)}
	if t.Channels[a.Channel].IsWebhook() {
		keys.get("channel").fail("nobody can approve through a webhook; name a bot's channel")
	}
	for _, item := range keys.get("hold").required("which requests to hold, like [{agent: intern}]").list() {
		a.Hold = append(a.Hold, match(item))
	}
	for _, r := range t.Routes {
		goesThere := func(step Step) bool { return slices.Contains(step.To, a.Channel) }
		if a.Channel != "" && (goesThere(Step{To: r.To}) || slices.ContainsFunc(r.Escalate, goesThere)) {
			keys.get("channel").fail("a route leads there too, so executors would see what is held; give approvals a channel of their own")
		}
	}
	return a
}

func parseApprovals(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > mess.MaxApprovals {
		return 0, fmt.Errorf("write how many admins must approve, from 1 to %d", mess.MaxApprovals)
	}
	return n, nil
}
