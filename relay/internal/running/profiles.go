package running

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/vault"
)

// The bounds of what is kept in memory for routing. The first is for stored tenants alone.
const (
	maxProfiles     = 200
	MaxProfileBytes = 64 << 10
)

// ErrLongProfile refuses one over MaxProfileBytes.
var ErrLongProfile = mess.Refuse(mess.OverLimit, "a profile may have %d KiB; shorten it", MaxProfileBytes>>10)

// sealedNotifications are a stored profile's. They hold its secrets.
type sealedNotifications struct {
	List    mess.Value `json:"list"`
	AddedBy string     `json:"added_by,omitempty"`
}

// AdmitProfile returns a profile's fields as they are to be stored. For a stored tenant it bounds them.
func (t *Tenant) AdmitProfile(ctx context.Context, by auth.Principal, id string, fields mess.Value) (mess.Value, error) {
	executors := t.Routing().Executors
	switch _, known := executors[id]; {
	case t.Config.Stored && !known && len(executors) >= len(t.Config.Executors)+maxProfiles:
		return fields, mess.Refuse(mess.OverLimit, "the tenant may have %d executors beside those in its settings; revoke the token that added one", maxProfiles)
	case t.Config.Stored && len(fields.PlainJSON()) > MaxProfileBytes:
		return fields, ErrLongProfile
	case !hasNotifications(fields):
		return fields, nil
	}
	author, err := t.Auth.AccountBehind(ctx, by)
	if err != nil {
		return fields, err
	}
	return t.sealNotifications(ctx, fields, author)
}

func hasNotifications(fields mess.Value) bool { return len(fields.Get("notifications").Items()) > 0 }

func (t *Tenant) sealNotifications(ctx context.Context, fields mess.Value, author string) (mess.Value, error) {
	text, _ := json.Marshal(sealedNotifications{fields.Get("notifications"), author}) // It has been decoded.
	sealed, err := t.Vault.SealText(ctx, t.Name, string(text))
	return fields.WithText("notifications", sealed), err
}

// readProfile reads a stored one.
func (t *Tenant) readProfile(ctx context.Context, data []byte) (mess.Profile, error) {
	var fields mess.Value
	var notifications sealedNotifications
	if err := json.Unmarshal(data, &fields); err != nil {
		return mess.Profile{}, err
	}
	lost := false
	if sealed := fields.Get("notifications").Scalar(); vault.IsSealed(sealed) {
		text, err := t.Vault.OpenText(ctx, t.Name, sealed)
		if lost = errors.Is(err, vault.ErrOtherKey); err != nil && !lost {
			return mess.Profile{}, err
		}
		_ = json.Unmarshal([]byte(text), &notifications) // Without the key there is no text.
		fields = fields.With("notifications", notifications.List)
	}
	// One whose preferences do not read counts without them.
	p, _ := mess.ReadProfile(fields.Get("id").Scalar(), fields)
	p.Name, p.AddedBy, p.Lost = cmp.Or(fields.Get("name").Scalar(), p.Name), notifications.AddedBy, lost
	return p, nil
}
