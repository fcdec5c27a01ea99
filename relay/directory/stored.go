package directory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Stored tenants are state entries of a tenant whose name no real one can have, so a
// backup carries them.
const reserved store.Tenant = "_directory"

const (
	recordPrefix = "tenant/"
	logKey       = "changes"
)

// recordKey ends in a slash, so that it is the prefix of no other.
func recordKey(name string) string { return recordPrefix + name + "/" }

// changeLog is stored with each change. It tells a replica which records to read again.
type changeLog struct {
	Count int `json:"count"`
	// Latest names the tenant of each of the last changes, the newest last.
	Latest []string `json:"latest"`
}

const logLength = 128

func (l changeLog) with(name string) changeLog {
	return changeLog{l.Count + 1, append(slices.Clone(l.Latest[max(0, len(l.Latest)+1-logLength):]), name)}
}

func decodeLog(state map[string][]byte) (l changeLog, err error) {
	if data := state[logKey]; data != nil {
		err = json.Unmarshal(data, &l)
	}
	return l, err
}

// readChanges returns the tenants that the store has otherwise than d. One that is gone is nil.
func (d *Directory) readChanges(ctx context.Context, host config.Config) (log changeLog, changed map[string]*stored, err error) {
	state, err := d.Store.State(ctx, reserved, logKey)
	if err == nil {
		log, err = decodeLog(state)
	}
	if err != nil {
		return log, nil, err
	}
	changed = map[string]*stored{}
	var prefixes []string
	if missed := log.Count - d.log.Count; missed >= 0 && missed <= len(log.Latest) {
		for _, name := range log.Latest[len(log.Latest)-missed:] {
			changed[name], prefixes = nil, append(prefixes, recordKey(name))
		}
	} else {
		for name := range d.tenants {
			changed[name] = nil
		}
		prefixes = []string{recordPrefix}
	}
	for _, prefix := range prefixes {
		if state, err = d.Store.State(ctx, reserved, prefix); err != nil {
			return log, nil, err
		}
		for key, encoded := range state {
			name := strings.TrimSuffix(strings.TrimPrefix(key, recordPrefix), "/")
			if known := d.tenants[name]; known != nil && bytes.Equal(known.encoded, encoded) {
				delete(changed, name)
			} else if changed[name], err = d.decode(ctx, host, encoded); err != nil {
				return log, nil, fmt.Errorf("reading the tenant %s: %w", name, err)
			}
		}
	}
	return log, changed, nil
}

// decode fails only for what may pass, such as the store being out of reach.
func (d *Directory) decode(ctx context.Context, host config.Config, encoded []byte) (*stored, error) {
	t := &stored{encoded: encoded}
	if err := json.Unmarshal(encoded, &t.Record); err != nil || !t.exists() {
		return t, err
	}
	secrets, err := d.secrets(ctx, t.Record)
	if errors.Is(err, vault.ErrOtherKey) {
		t.mistake = err
		return t, nil
	} else if err != nil {
		return nil, err
	}
	t.parsed, t.mistake = d.parse(host, t.Record, config.Stored{Settings: string(t.Settings.JSON()), Secrets: secrets})
	return t, nil
}

func (d *Directory) secrets(ctx context.Context, r Record) (secrets config.Secrets, err error) {
	if r.Sealed == nil {
		return nil, nil
	}
	text, err := d.Vault.Open(ctx, r.Name, r.Sealed)
	if err == nil {
		err = json.Unmarshal(text, &secrets)
	}
	return secrets, err
}

// parse reads settings with the facts of a record.
func (d *Directory) parse(host config.Config, r Record, s config.Stored) (config.Tenant, error) {
	s.Name, s.Limits, s.Proofs = r.Name, r.Limits, r.Proofs
	t, err := config.ParseStored(d.Drivers, d.Env, host, s)
	t.Created, t.Home, t.Suspended, t.Resumed = r.Created, r.Home, r.Suspension.String(), r.Resumed
	return t, err
}

// Refresh serves what other replicas have stored by now, without waiting for Follow.
func (d *Directory) Refresh(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.refresh(ctx)
}

func (d *Directory) refresh(ctx context.Context) error {
	log, changed, err := d.readChanges(ctx, d.Current().Config)
	if err == nil && len(changed) > 0 {
		err = d.serveChanged(changed)
	}
	if err == nil {
		d.log = log
	}
	return err
}

// followPause is real time, as the replicas share no clock that a test could move.
const followPause = 500 * time.Millisecond

// Follow serves the changes that other replicas make, and erases the tenants whose time is
// up, until ctx ends.
func (d *Directory) Follow(ctx context.Context) {
	var others <-chan time.Time
	if _, shared := d.Store.(store.Cluster); shared {
		others = time.Tick(followPause)
	}
	sweeps := d.Clock.NewTicker(sweepPause)
	defer sweeps.Stop()
	for d.sweep(ctx, true); ; {
		select {
		case <-ctx.Done():
			return
		case <-sweeps.Chan():
			d.sweep(ctx, false)
		case <-others:
			if err := d.Refresh(ctx); err != nil {
				d.Log.Debug("cannot read the stored tenants", "error", err)
			}
		}
	}
}

var (
	errOvertaken = errors.New("another replica has changed the directory")
	// errUnchanged ends a write that has nothing to store.
	errUnchanged = errors.New("nothing to change")
)

// write stores the record that decide gives, or with nil removes it, and serves the result.
// decide sees the directory exactly as it stands at the commit, whatever other replicas do.
func (d *Directory) write(ctx context.Context, name string, decide func(old *stored) (*Record, error)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		if err := d.refresh(ctx); err != nil {
			return err
		}
		next, err := decide(d.tenants[name])
		if err == nil {
			err = d.commit(ctx, name, next)
		}
		switch {
		case errors.Is(err, errUnchanged):
			return nil
		case !errors.Is(err, errOvertaken):
			// What is stored must be served, even if the caller has gone.
			return cmp.Or(err, d.refresh(context.WithoutCancel(ctx)))
		}
	}
}

func (d *Directory) commit(ctx context.Context, name string, r *Record) (err error) {
	var encoded []byte
	old := d.tenants[name]
	if r != nil {
		if old != nil && old.Suspension.String() != "" && r.Suspension.String() == "" {
			r.Resumed = d.Clock.Now().UTC()
		}
		encoded, _ = json.Marshal(r) // It holds nothing that could fail to encode.
	}
	if old != nil && bytes.Equal(old.encoded, encoded) {
		return errUnchanged
	}
	log, _ := json.Marshal(d.log.with(name)) // As above.
	_, err = d.Store.Commit(ctx, reserved, store.Write{StateKeys: []string{logKey}, Decide: func(s store.Snapshot) (store.Change, error) {
		if now, err := decodeLog(s.State); err != nil || now.Count != d.log.Count {
			return store.Change{}, cmp.Or(err, errOvertaken)
		}
		return store.Change{State: map[string][]byte{recordKey(name): encoded, logKey: log}}, nil
	}})
	if err == nil {
		d.Log.Info("changed a stored tenant", "tenant", name)
	}
	return err
}

// update is write for a tenant that must exist. change gets a copy of its record.
func (d *Directory) update(ctx context.Context, name string, change func(*Record) error) (r Record, err error) {
	err = d.write(ctx, name, func(old *stored) (*Record, error) {
		switch {
		case old.exists():
			r = old.copy()
			return &r, change(&r)
		case defines(d.Current().FromFile, name):
			return nil, readOnly(d.Current(), name)
		}
		return nil, mess.Refuse(mess.NotFound, "there is no tenant %.64q; `mess-relay tenant list` shows them", name)
	})
	return r, err
}

// copy returns a record that can be changed.
func (r Record) copy() Record {
	r.Settings, r.Proofs = r.Settings.Editable(), slices.Clone(r.Proofs)
	return r
}

func readOnly(s *Snapshot, name string) error {
	return mess.Refuse(mess.Forbidden, "the tenant %s comes from the config, so it can be changed only in %s", name, s.File)
}
