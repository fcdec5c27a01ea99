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

// sealedNotifications are those of a stored tenant's profile.
type sealedNotifications struct {
	List    mess.Value `json:"list"`
	AddedBy string     `json:"added_by,omitempty"`
}

// AdmitProfile returns a profile's fields as they are to be stored. For a stored tenant it
// bounds them, and seals the notifications, which hold secrets.
func (t *Tenant) AdmitProfile(ctx context.Context, by auth.Principal, id string, fields mess.Value) (mess.Value, error) {
	executors, notifications := t.Routing().Executors, fields.Get("notifications")
	switch _, known := executors[id]; {
	case !t.Config.Stored:
		return fields, nil
	case !known && len(executors) >= len(t.Config.Executors)+maxProfiles:
		return fields, mess.Refuse(mess.OverLimit, "the tenant may have %d executors beside those in its settings; revoke the token that added one", maxProfiles)
	case len(fields.PlainJSON()) > MaxProfileBytes:
		return fields, ErrLongProfile
	case notifications.IsZero():
		return fields, nil
	}
	author, err := t.Auth.AccountBehind(ctx, by)
	if err != nil {
		return fields, err
	}
	text, _ := json.Marshal(sealedNotifications{notifications, author}) // It has been decoded.
	sealed, err := t.Seal(ctx, string(text))
	return fields.WithText("notifications", sealed), err
}

// readProfile reads a stored one. Notifications whose key has been given up count as none.
func (t *Tenant) readProfile(ctx context.Context, data []byte) (mess.Profile, error) {
	var fields mess.Value
	var notifications sealedNotifications
	if err := json.Unmarshal(data, &fields); err != nil {
		return mess.Profile{}, err
	}
	if sealed := fields.Get("notifications").Scalar(); sealed != "" {
		text, err := t.Unseal(ctx, sealed)
		if err != nil && !errors.Is(err, vault.ErrOtherKey) {
			return mess.Profile{}, err
		}
		_ = json.Unmarshal([]byte(text), &notifications) // Other text names no webhook.
		fields = fields.With("notifications", notifications.List)
	}
	// One whose preferences do not read counts without them.
	p, _ := mess.ReadProfile(fields.Get("id").Scalar(), fields)
	p.Name, p.AddedBy = cmp.Or(fields.Get("name").Scalar(), p.Name), notifications.AddedBy
	return p, nil
}
