package running

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"messrelay/mess"
	"messrelay/relay/vault"
)

// SealProfile returns a profile's fields as they are to be stored: its notifications hold secrets.
func (t *Tenant) SealProfile(ctx context.Context, fields mess.Value) (mess.Value, error) {
	notifications := fields.Get("notifications")
	if notifications.IsZero() || !t.Config.Stored {
		return fields, nil
	}
	sealed, err := t.Seal(ctx, string(notifications.PlainJSON()))
	return fields.WithText("notifications", sealed), err
}

// readProfile reads a stored one. Notifications whose key has been given up count as none.
func (t *Tenant) readProfile(ctx context.Context, data []byte) (mess.Profile, error) {
	var fields, notifications mess.Value
	if err := json.Unmarshal(data, &fields); err != nil {
		return mess.Profile{}, err
	}
	if sealed := fields.Get("notifications").Scalar(); sealed != "" {
		text, err := t.Unseal(ctx, sealed)
		if err != nil && !errors.Is(err, vault.ErrOtherKey) {
			return mess.Profile{}, err
		}
		_ = json.Unmarshal([]byte(text), &notifications) // Other text names no webhook.
		fields = fields.With("notifications", notifications)
	}
	// One whose preferences do not read counts without them.
	p, _ := mess.ReadProfile(fields.Get("id").Scalar(), fields)
	p.Name = cmp.Or(fields.Get("name").Scalar(), p.Name)
	return p, nil
}
