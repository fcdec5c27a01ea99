package intake

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/relay/auth"
)

// lookupTimeout is how long an event that is not yet stored waits for the platform
// to tell us something. It runs on the real clock, as the platform's three seconds do.
const lookupTimeout = 500 * time.Millisecond

// allowsNow is allows for an event that cannot wait.
func (d *destination) allowsNow(ctx context.Context, who channels.Person) (bool, error) {
	if len(d.at.Config.Allow) == 0 && d.at.Config.User == "" {
		return d.allows(ctx, who)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return d.allows(ctx, who)
}

// allows reports whether a person may act here.
func (d *destination) allows(ctx context.Context, who channels.Person) (bool, error) {
	// A direct conversation with the bot outlasts the person's time in the server.
	if stays, err := d.at.Includes(ctx, d.at.Config.User, auth.ForActs); !stays || err != nil {
		return false, err
	}
	allow := d.at.Config.Allow
	for _, a := range allow {
		if a.Kind == string(channels.MentionUser) && a.ID == who.ID {
			return true, nil
		}
	}
	if who.Outsider {
		return false, nil
	}
	for _, a := range allow {
		if a.Kind != string(channels.MentionRole) {
			continue
		}
		member, err := channels.GroupsOf(d.at.Link.Platform).InGroup(ctx, d.at.Config.ID, who, a.ID)
		switch {
		case member:
			return true, nil
		case err == nil:
		case channels.MayMend(err):
			return false, err
		default:
			d.planner.Log.Error("cannot tell who has a role", "destination", d.at.Name, "role", a.ID, "problem", err)
		}
	}
	return len(allow) == 0, nil
}
