package console

import (
	"net/http"
	"slices"

	"messrelay/relay"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

type overviewPage struct {
	Suspended string
	// InstallURL is set if adding the bot again ends the suspension.
	InstallURL string
	Address    string
	// SignsIn is set if an assistant can get its own token, by OAuth.
	SignsIn  bool
	Channels []item
	// Troubles are of what is no channel, and Stuck is set if a card needs an admin.
	Troubles []relay.Part
	Stuck    bool
}

func (v visit) showOverview() error {
	page := overviewPage{Suspended: v.view.Suspension.String(), Address: v.mcpAddress(), SignsIn: v.opts.PublicURL() != ""}
	if page.Suspended != "" {
		if v.view.Suspension.Reason == "" {
			page.InstallURL = "/install/" + v.view.Home.Connection
		}
		return v.render(http.StatusOK, "overview", page)
	}
	health, err := ops.Health.Call(v.Context(), v.relay, struct{}{})
	if err != nil {
		return err
	}
	undelivered, err := ops.Undelivered.Call(v.Context(), v.relay, deliveries.Lookup{})
	if err != nil {
		return err
	}
	page.Channels = v.channels(health)
	page.Troubles = slices.DeleteFunc(slices.Concat(health.Destinations, health.Mirrors), func(p relay.Part) bool {
		_, isChannel := v.view.Settings.Channels[p.Name]
		return isChannel || p.Problem == ""
	})
	page.Stuck = slices.ContainsFunc(undelivered.Threads, func(t deliveries.Dispatch) bool {
		return slices.ContainsFunc(t.Deliveries, func(d requests.Delivery) bool { return d.State == store.Failed || d.State == store.Uncertain })
	})
	return v.render(http.StatusOK, "overview", page)
}
