package directory

import (
	"fmt"
	"time"

	"messrelay/config"
)

// Record is a stored tenant: the settings that its admin may change, and the facts that they may not.
type Record struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Home is zero for a tenant that the operator made. Title is what the platform calls it.
	Home  config.Home `json:"home,omitzero"`
	Title string      `json:"title,omitempty"`

	Settings config.Settings `json:"settings"`
	// Sealed holds the secrets that the Settings mask, if they have any.
	Sealed []byte `json:"sealed,omitempty"`
	// Version counts the changes of the Settings.
	Version int `json:"version"`

	Proofs     config.Proofs `json:"proofs,omitempty"`
	Limits     config.Limits `json:"limits"`
	Suspension Suspension    `json:"suspension,omitzero"`
	// Resumed is when the last Suspension ended.
	Resumed time.Time `json:"resumed,omitzero"`
	// Deleted is set on the empty record that a deleted tenant leaves until its data is surely gone.
	Deleted time.Time `json:"deleted,omitzero"`
}

// KeptAfterRemoval is how long a tenant's data outlasts the removal of its bot.
const KeptAfterRemoval = 30 * 24 * time.Hour

// Suspension says why a tenant does no work. Each of its two causes must end by itself, so that
// adding the bot again does not undo what the operator decided.
type Suspension struct {
	// Reason is the operator's.
	Reason string `json:"reason,omitempty"`
	// AbsentSince is set while the bot has no access to the tenant's home. InstallURL adds it again.
	AbsentSince time.Time `json:"absent_since,omitzero"`
	InstallURL  string    `json:"install_url,omitempty"`
	// EraseAt is set too once the platform has said that the bot was removed.
	EraseAt time.Time `json:"erase_at,omitzero"`
}

// WithoutBot reports whether the bot is absent or removed.
func (s Suspension) WithoutBot() bool { return !s.AbsentSince.IsZero() }

// String is what the tenant's callers are told, or empty.
func (s Suspension) String() string {
	switch {
	case s.Reason != "":
		return "the relay's operator has suspended it: " + s.Reason
	case !s.EraseAt.IsZero():
		return fmt.Sprintf("the bot was removed from its chat; to keep its data, add the bot again by %s at %s", s.EraseAt.UTC().Format(time.DateOnly), s.InstallURL)
	case s.WithoutBot():
		return fmt.Sprintf("the bot has had no access to its chat since %s; its data is kept, so add the bot again at %s", s.AbsentSince.UTC().Format(time.DateOnly), s.InstallURL)
	}
	return ""
}

// Get returns a stored tenant as this replica last read it. Nothing in it may be changed.
func (d *Directory) Get(name string) (Record, bool) {
	d.reading.RLock()
	defer d.reading.RUnlock()
	if t := d.tenants[name]; t.exists() {
		return t.Record, true
	}
	return Record{}, false
}

// Find is Get for the tenant that signed up in a place.
func (d *Directory) Find(home config.Home) (Record, bool) { return d.Get(d.nameAt(home)) }

func (d *Directory) nameAt(home config.Home) string {
	d.reading.RLock()
	defer d.reading.RUnlock()
	return d.homes[home]
}

// Homes lists where tenants have signed up on a connection, in no order.
func (d *Directory) Homes(connection string) (homes []config.Home) {
	d.reading.RLock()
	defer d.reading.RUnlock()
	for home := range d.homes {
		if home.Connection == connection {
			homes = append(homes, home)
		}
	}
	return homes
}
