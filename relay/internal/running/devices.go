package running

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/auth"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// openDevices gives executors their devices, and returns those as destinations. Someone who
// is known only by a sign-in becomes an executor. It is called with people.mu held.
func (t *Tenant) openDevices(ctx context.Context, sessions []auth.Pass, executors map[string]config.Executor) (_ map[string]*tenant.Destination, warnings []string, _ error) {
	devices := map[string]*tenant.Destination{}
	for _, session := range sessions {
		key, err := t.Auth.PushKey(ctx, t.Name)
		if err != nil {
			return nil, nil, err
		}
		name, person := session.DeviceName(), session.Actor.ID
		d, err := t.NewDevice(name, person, t.device(session, key))
		if err != nil {
			warnings = append(warnings, name+": "+err.Error())
			continue
		}
		devices[name] = d
		executors[person] = executors[person].WithDevice(name, config.Device{Since: session.Device.Since, Admin: session.Principal().Approves})
	}
	return devices, warnings, nil
}

var errSignedOut = errors.New("the device's sign-in has ended, so it is being removed")

// device asks the store before each push, so that none follows a sign-out, on any replica.
func (t *Tenant) device(session auth.Pass, key channels.PushKey) channels.Device {
	return channels.Device{
		Subscription: session.Device.Subscription, Key: key,
		Check: func(ctx context.Context) error {
			if live, err := t.Auth.HasDevice(ctx, session); err != nil || live {
				return err
			}
			t.people.deviceEnded.Raise()
			return errSignedOut
		},
		Gone: func(ctx context.Context) error {
			defer t.people.deviceEnded.Raise()
			return t.Auth.MarkGone(ctx, session)
		},
	}
}

// devicePause is how soon an idle device is forgotten once its sign-in has ended.
const devicePause = time.Minute

// followDevices forgets the devices that have ended, with their deliveries, until ctx ends.
func (t *Tenant) followDevices(ctx context.Context) {
	// A replica may not have heard yet, and a follow-up wakes an old delivery.
	defer t.Feed.Subscribe(t.Name, "", func(r store.Record) {
		if slices.ContainsFunc(r.Deliveries, func(d store.Delivery) bool { return d.Unfinished() && t.toEndedDevice(d) }) {
			t.people.deviceEnded.Raise()
		}
	})()
	tick := time.NewTicker(devicePause)
	defer tick.Stop()
	for err := t.forgetDevices(ctx); ctx.Err() == nil; {
		if err != nil {
			t.Log.Error("cannot remove the devices that have ended", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-t.people.deviceEnded:
			err = errors.Join(t.SettingsChanged(ctx), t.forgetDevices(ctx))
		case <-tick.C:
			if err != nil {
				err = t.forgetDevices(ctx)
			} else if t.people.hasDevices() {
				err = t.loadPeople(ctx)
			}
		}
	}
}

func (t *Tenant) forgetDevices(ctx context.Context) error {
	if err := t.loadPeople(ctx); err != nil {
		return err
	}
	return t.dropDeliveries(ctx, t.toEndedDevice)
}

func (t *Tenant) toEndedDevice(d store.Delivery) bool {
	return t.Destination(d.Destination) == nil && config.IsDeviceName(d.Destination)
}
