package tenant

import (
	"context"

	"messrelay/channels"
	"messrelay/internal/advice"
)

func (d *Destination) placePin() pin   { return pin{d.tenant.Lease, d.tenant.Name, "place/", d.Name} }
func (d *Destination) problemPin() pin { return pin{d.tenant.Lease, d.tenant.Name, "problem/", d.Name} }

// Place is what the last good check found.
func (d *Destination) Place() channels.Place { return d.place.get(d.placePin()) }

// SetPlace records a good check.
func (d *Destination) SetPlace(place channels.Place) {
	d.NoteChannels(place.Channel)
	if d.Config.IsWebhook() && d.tenant.PublicURL == "" {
		place.Warnings = append(place.Warnings, advice.NoPublicURL)
	}
	if old := d.place.swap(d.placePin(), place); old.Channel == "" {
		for _, warning := range place.Warnings {
			d.tenant.Log.Warn(warning, "destination", d.Name)
		}
	}
}

// Status is that of the connection, as far as it has the destination's events.
func (d *Destination) Status() channels.Status { return d.Link.Status().At(d.Place()) }

// Problem says why cards cannot be posted, if they cannot.
func (d *Destination) Problem() string { return d.problem.get(d.problemPin()) }

// SetProblem records why cards cannot be posted, or with "" that they can.
func (d *Destination) SetProblem(problem string) {
	switch old := d.problem.swap(d.problemPin(), problem); problem {
	case old:
	case "":
		d.tenant.Log.Info("the destination works again", "destination", d.Name)
	default:
		d.tenant.Log.Error("cannot post; requests stay queued", "destination", d.Name, "problem", problem)
	}
	d.markChecked.Do(func() { close(d.checked) })
}

// AwaitCheck returns once it is known whether the destination works, or ctx ends.
func (d *Destination) AwaitCheck(ctx context.Context) {
	if d.tenant.Standby() {
		return
	}
	select {
	case <-d.checked:
	case <-ctx.Done():
	}
}

// Retire takes down what a destination that is no longer served has shared.
func (d *Destination) Retire() {
	d.placePin().remove()
	d.problemPin().remove()
	Unshare(d.tenant.Lease, d.tenant.Name, channelsKey+d.Name)
}
