package tenant

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"messrelay/channels"
	"messrelay/store"
)

// A check costs a bot several calls, which it cannot afford each time that one of thousands of
// tenants starts or moves. So for stored tenants, and all on a crowded link, the last good check
// is stored, and holds until a post fails.

// Check is a good check. Its JSON is stored.
type Check struct {
	Connection string           `json:"connection"`
	Address    channels.Address `json:"address"`
	Place      channels.Place   `json:"place"`
	Memo       []byte           `json:"memo,omitempty"`
	// Since is when a check first found this Place, and Last when the latest did.
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
}

func (d *Destination) checkKey() string { return "checked/" + d.Name + "/" }

func (d *Destination) keepsChecks() bool {
	return (d.tenant.Config.Stored || d.Link.Crowded()) && d.OneWay() == nil
}

// RecallCheck returns the check that is stored, if it is of the same address.
func (d *Destination) RecallCheck(ctx context.Context) (c Check, found bool) {
	if !d.keepsChecks() {
		return c, false
	}
	state, _ := d.tenant.Store.State(ctx, d.tenant.Name, d.checkKey()) // Without it, the platform is asked.
	if json.Unmarshal(state[d.checkKey()], &c) != nil || c.Connection != d.Link.Name || !reflect.DeepEqual(c.Address, d.Address()) {
		return Check{}, false
	}
	if recaller, able := d.Link.Platform.(channels.Recaller); able {
		recaller.Recall(c.Memo)
	}
	return c, true
}

// KeepCheck returns the check that has just found a place, given the one before it.
func (d *Destination) KeepCheck(ctx context.Context, last Check, place channels.Place) Check {
	now := d.tenant.Clock.Now()
	c := Check{Connection: d.Link.Name, Address: d.Address(), Place: place, Since: now, Last: now}
	if !d.keepsChecks() {
		return c
	}
	if reflect.DeepEqual(last.Place, place) {
		c.Since = last.Since
	}
	if recaller, able := d.Link.Platform.(channels.Recaller); able {
		c.Memo = recaller.Memo(place.Channel)
	}
	data, _ := json.Marshal(c) // A plain struct always encodes.
	d.storeCheck(ctx, data)
	return c
}

// ForgetCheck is for a destination that has been found broken.
func (d *Destination) ForgetCheck(ctx context.Context) {
	if d.keepsChecks() {
		d.storeCheck(ctx, nil)
	}
}

func (d *Destination) storeCheck(ctx context.Context, data []byte) {
	_, err := d.tenant.Store.Commit(ctx, d.tenant.Name, store.Change{State: map[string][]byte{d.checkKey(): data}}.Write())
	if err != nil && ctx.Err() == nil {
		d.tenant.Log.Warn("cannot store the result of a check", "destination", d.Name, "error", err)
	}
}
