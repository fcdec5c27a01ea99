package running

import (
	"context"
	"encoding/json"
	"fmt"

	"messrelay/mess"
	"messrelay/relay/vault"
	"messrelay/store"
)

// migratedKey is set in a tenant's State once migrate has nothing left to do.
const migratedKey = "secrets/sealed"

// migrate seals the webhooks of profiles and notes that store format 2 kept in the clear.
// The store cannot do that as it opens, since it has no key.
func (t *Tenant) migrate(ctx context.Context) error {
	if done, err := t.Store.State(ctx, t.Name, migratedKey); err != nil || len(done) > 0 {
		return err
	}
	profiles, err := t.Store.State(ctx, t.Name, ExecutorsPrefix)
	if err != nil {
		return err
	}
	notes, _, err := t.Store.List(ctx, t.Name, store.Query{Kind: store.Note})
	if err != nil || len(profiles)+len(notes) == 0 {
		return err
	}

	found := false
	for key, data := range profiles {
		var fields mess.Value
		if json.Unmarshal(data, &fields) != nil || !hasNotifications(fields) || vault.IsSealed(fields.Get("notifications").Scalar()) {
			continue
		}
		if fields, err = t.sealNotifications(ctx, fields, ""); err == nil {
			_, err = t.Store.Commit(ctx, t.Name, store.Swap(key, data, fields.PlainJSON()))
		}
		if found = true; err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	for _, note := range notes {
		if note.Webhook.URL == "" || vault.IsSealed(note.Webhook.URL) {
			continue
		}
		if found, err = true, t.sealNote(ctx, note); err != nil {
			return fmt.Errorf("%s: %w", note.Thread.Ref, err)
		}
	}
	if found {
		if err := t.Store.Scrub(ctx, t.Name, nil); err != nil {
			return err
		}
		t.Log.Info("encrypted the stored webhooks, so backups now need the secret key")
	}
	_, err = t.Store.Commit(ctx, t.Name, store.Swap(migratedKey, nil, []byte("true")))
	return err
}

func (t *Tenant) sealNote(ctx context.Context, note store.Record) error {
	sealed, err := t.Vault.SealText(ctx, t.Name, note.Webhook.URL)
	if err != nil {
		return err
	}
	_, err = t.Update(ctx, note.Thread.Ref, func(r store.Record) (store.Record, error) {
		if r.Webhook == note.Webhook {
			r.Webhook.URL = sealed
		}
		return r, nil
	})
	return err
}
