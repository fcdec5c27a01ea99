package directory

import (
	"context"
	"errors"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// sweepPause is also how long a deleted tenant's calls and replicas get to stop writing.
const sweepPause = 10 * time.Minute

// Delete stops a stored tenant and erases all that it has.
func (d *Directory) Delete(ctx context.Context, name string) (deleted string, err error) {
	name = tenantName(name)
	if err := d.deleteIf(ctx, name, func(Record) bool { return true }); err != nil {
		return name, err
	}
	return name, d.Store.Scrub(ctx, reserved, nil)
}

func (d *Directory) deleteIf(ctx context.Context, name string, due func(Record) bool) error {
	_, err := d.update(ctx, name, func(r *Record) error {
		if !due(*r) {
			return errUnchanged
		}
		*r = Record{Name: name, Deleted: d.Clock.Now().UTC()}
		return nil
	})
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.erase(context.WithoutCancel(ctx), d.tenants[name])
}

// erase removes the data of a tenant that has been deleted, unless the file has since taken its
// name and so its data. The caller holds mu.
func (d *Directory) erase(ctx context.Context, t *stored) error {
	if t == nil || t.exists() || defines(d.Current().FromFile, t.Name) {
		return nil
	}
	if err := d.Store.Erase(ctx, store.Tenant(t.Name)); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

// begin returns the record of a new tenant, which inherits nothing from a deleted one. What a
// tenant of the file has left under the name is the operator's to hand on, and never a stranger's.
func (d *Directory) begin(ctx context.Context, name string, old *stored, stranger bool) (Record, error) {
	r := Record{Name: name, Created: d.Clock.Now().UTC()}.copy()
	if old != nil || !stranger {
		return r, d.erase(ctx, old)
	}
	left, err := d.Store.State(ctx, store.Tenant(name), "")
	if len(left) > 0 {
		err = errNameTaken
	}
	return r, err
}

// reprieve is how long a tenant is kept that a starting relay finds overdue. The store may be an
// old backup, or the bot have returned unheard.
const reprieve = 7 * 24 * time.Hour

// sweep deletes the tenants whose bot has stayed away. It also finishes earlier deletions: a
// crash may have cut one short, or a call in flight have written after it.
func (d *Directory) sweep(ctx context.Context, starting bool) {
	now := d.Clock.Now()
	abandoned := func(r Record) bool { return !r.Suspension.EraseAt.IsZero() && !now.Before(r.Suspension.EraseAt) }
	settled := func(t *stored) bool { return t != nil && !t.exists() && now.Sub(t.Deleted) >= sweepPause }
	var due []*stored
	d.reading.RLock()
	for _, t := range d.tenants {
		if abandoned(t.Record) || settled(t) {
			due = append(due, t)
		}
	}
	d.reading.RUnlock()

	var failures []error
	for _, t := range due {
		var err error
		switch {
		case !t.exists():
			err = d.write(ctx, t.Name, func(t *stored) (*Record, error) {
				if !settled(t) {
					return nil, errUnchanged
				}
				return nil, d.erase(ctx, t)
			})
		case starting:
			_, err = d.update(ctx, t.Name, func(r *Record) error {
				if abandoned(*r) {
					r.Suspension.EraseAt = now.Add(reprieve).UTC()
				}
				return nil
			})
		default:
			err = d.deleteIf(ctx, t.Name, abandoned)
		}
		failures = append(failures, err)
	}
	if len(due) > 0 {
		failures = append(failures, d.Store.Compact(ctx))
	}
	if err := errors.Join(failures...); err != nil && ctx.Err() == nil {
		d.Log.Error("cannot erase a deleted tenant yet", "error", err)
	}
}

// MayPurge refuses to have the data erased of a tenant that is still in the store's directory.
func MayPurge(ctx context.Context, db store.Store, name store.Tenant) error {
	state, err := db.State(ctx, reserved, recordKey(string(name)))
	switch {
	case name != "" && name[0] == '_':
		return mess.Refuse(mess.NotFound, "the store holds nothing of a tenant %q; check the name", name)
	case len(state) > 0:
		return mess.Refuse(mess.Forbidden, "%s is a stored tenant; `mess-relay tenant delete %s` erases it", name, name)
	}
	return err
}
