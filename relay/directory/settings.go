package directory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/vault"
)

// Change is all of a stored tenant's new settings.
type Change struct {
	// Settings are YAML or JSON with the keys of a tenant in the config file. A mask keeps its secret.
	Settings string
	// Version, unless zero, is that of the settings that these were made from.
	Version int
	// ByAdmin is set unless they come from the operator, who needs no proofs and may give limits.
	ByAdmin bool
	// Author is as in config.Stored.
	Author string
}

// Change replaces a tenant's settings.
func (d *Directory) Change(ctx context.Context, name string, c Change) (Record, error) {
	if c.ByAdmin {
		if err := d.proveRepository(ctx, name, c); err != nil {
			return Record{}, err
		}
	}
	return d.update(ctx, name, func(r *Record) error {
		if c.Version != 0 && c.Version != r.Version {
			return mess.Refuse(mess.Ambiguous, "the settings have changed since you read them; read them again, and repeat your change")
		}
		return d.change(ctx, r, c)
	})
}

// Amend is Change for a part of the settings, which must not be the repository.
func (d *Directory) Amend(ctx context.Context, name string, byAdmin bool, amend func(*config.Settings)) error {
	_, err := d.update(ctx, name, func(r *Record) error {
		next := r.Settings.Editable()
		amend(&next)
		return d.change(ctx, r, Change{Settings: string(next.JSON()), ByAdmin: byAdmin})
	})
	return err
}

func (d *Directory) change(ctx context.Context, r *Record, c Change) error {
	t, err := d.set(ctx, r, c)
	if !c.ByAdmin {
		r.give(t.Uses())
	}
	return err
}

// proveRepository lets an admin take only a repository that their token can write to, so that
// nobody keeps another's from its owner. It asks GitHub, so it runs before mu is taken.
func (d *Directory) proveRepository(ctx context.Context, name string, c Change) error {
	r, _ := d.Get(name)
	before, _ := d.secrets(ctx, r)
	t, err := d.parse(d.Current().Config, r, config.Stored{Settings: c.Settings, Secrets: before, ByAdmin: true})
	if err != nil || t.GitHub.Repo == "" || before.HasToken(t.GitHub) {
		return invalid(err)
	}
	if err := d.CheckRepository(ctx, t.GitHub); err != nil {
		return mess.Refuse(mess.Invalid, "github: %v", err)
	}
	return nil
}

// Edit changes a record for the relay itself, which needs no proofs. The Settings are checked.
// edit may run more than once, and must not call the Directory.
func (d *Directory) Edit(ctx context.Context, name string, edit func(*Record) error) (Record, error) {
	return d.update(ctx, name, func(r *Record) error { return d.edit(ctx, r, edit) })
}

func (d *Directory) edit(ctx context.Context, r *Record, edit func(*Record) error) error {
	before := r.Settings.Editable()
	if err := edit(r); err != nil || bytes.Equal(before.JSON(), r.Settings.JSON()) {
		return err
	}
	c := Change{Settings: string(r.Settings.JSON())}
	r.Settings = before
	_, err := d.set(ctx, r, c)
	return err
}

// set checks settings and puts them in a record. The caller holds mu.
func (d *Directory) set(ctx context.Context, r *Record, c Change) (config.Tenant, error) {
	// Secrets of a key that was given up can be replaced.
	before, err := d.secrets(ctx, *r)
	if err != nil && !errors.Is(err, vault.ErrOtherKey) {
		return config.Tenant{}, err
	}
	t, err := d.parse(d.Current().Config, *r, config.Stored{Settings: c.Settings, Secrets: before, ByAdmin: c.ByAdmin, Author: c.Author})
	if err == nil {
		err = cmp.Or(d.owners.refuse(r.Name, t), d.Check(t))
	}
	if err != nil {
		return t, invalid(err)
	}
	settings, secrets := t.Settings()
	// What is stored is read again at each start, and may be longer than what was typed.
	if _, err := d.parse(d.Current().Config, *r, config.Stored{Settings: string(settings.JSON()), Secrets: secrets}); err != nil {
		return t, invalid(err)
	}
	sameSecrets := maps.Equal(before, secrets)
	if r.Version == 0 || !sameSecrets || !bytes.Equal(settings.JSON(), r.Settings.JSON()) {
		r.Version++
	}
	switch r.Settings, r.Limits = settings, t.Limits; {
	case len(secrets) == 0:
		r.Sealed = nil
	case !sameSecrets:
		text, _ := json.Marshal(secrets) // They are strings.
		r.Sealed, err = d.Vault.Seal(ctx, r.Name, text)
	}
	return t, err
}

// give replaces what the operator has given the tenant.
func (r *Record) give(used config.Proofs) {
	r.Proofs = slices.DeleteFunc(r.Proofs, func(p config.Proof) bool { return p.Given })
	for _, p := range used {
		if r.Proofs.Index(p) < 0 {
			r.Proofs = append(r.Proofs, p)
		}
	}
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return mess.Refuse(mess.Invalid, "%v", err)
}
