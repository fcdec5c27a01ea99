package admin

import (
	"context"
	"encoding/json"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
)

// SettingsView is a tenant's settings, with masks for secrets, and the facts that bound them.
type SettingsView struct {
	// Version goes back with a change, so that it overwrites nobody else's.
	Version  int             `json:"version"`
	Settings config.Settings `json:"settings"`
	// ReadOnly says why the settings cannot be changed here, if they cannot.
	ReadOnly string `json:"read_only,omitempty"`

	Home  config.Home `json:"home,omitzero"`
	Title string      `json:"title,omitempty"`
	// Proofs are the channels and accounts that the settings may name, and Connections the
	// platform of each connection that they may.
	Proofs      config.Proofs              `json:"proofs"`
	Connections map[string]config.Platform `json:"connections"`
	Limits      config.Limits              `json:"limits"`
	Suspension  directory.Suspension       `json:"suspension,omitzero"`
}

// SettingsChange is all of a tenant's new settings.
type SettingsChange struct {
	Version int `json:"version"`
	// Settings is an object like a SettingsView's, or a string of YAML.
	Settings json.RawMessage `json:"settings,omitempty"`
}

// Change returns what stores the view's Settings as they are now.
func (v SettingsView) Change() SettingsChange { return SettingsChange{v.Version, v.Settings.JSON()} }

// Settings returns the tenant's settings.
func (s Service) Settings(ctx context.Context, _ struct{}) (SettingsView, error) {
	r, stored, err := s.record(ctx)
	if err != nil || stored {
		return s.settingsOf(r), err
	}
	r = directory.Record{Proofs: s.Config.Uses(), Limits: s.Config.Limits}
	r.Settings, _ = s.Config.Settings()
	view := s.settingsOf(r)
	view.ReadOnly = s.Config.ReadOnly()
	return view, nil
}

// record reads the tenant's anew, as the caller's last change may have gone to another replica.
func (s Service) record(ctx context.Context) (_ directory.Record, stored bool, _ error) {
	if !s.Config.Stored {
		return directory.Record{}, false, nil
	}
	err := s.Directory.Refresh(ctx)
	r, stored := s.Directory.Get(string(s.Name))
	return r, stored, err
}

func (s Service) settingsOf(r directory.Record) SettingsView {
	v := SettingsView{
		Version: r.Version, Home: r.Home, Title: r.Title, Limits: r.Limits, Suspension: r.Suspension,
		Settings: r.Settings.Editable(), Proofs: append(config.Proofs{}, r.Proofs...), Connections: map[string]config.Platform{},
	}
	for name, c := range s.Directory.Current().Connections {
		if r.Proofs.AnyOn(name) || s.Caller.Can(auth.Operate) {
			v.Connections[name] = c.Type
		}
	}
	return v
}

// Roles lists the roles or user groups of the chat that one of the tenant's channels is in.
func (s Service) Roles(ctx context.Context, channel string) ([]channels.Named, error) {
	if d := s.Destinations[channel]; d != nil {
		return d.Roles(ctx)
	}
	return nil, nil
}

// ChangeSettings replaces a stored tenant's settings. Each line of a refusal as mess.Invalid is
// the path of a key, a colon and the fix.
func (s Service) ChangeSettings(ctx context.Context, c SettingsChange) (SettingsView, error) {
	text, err := c.text()
	switch {
	case !s.Config.Stored:
		return SettingsView{}, mess.Refuse(mess.Forbidden, "%s", s.Config.ReadOnly())
	case err != nil:
		return SettingsView{}, mess.Refuse(mess.Invalid, "settings: missing; give all of them, as an object or a string of YAML")
	case c.Version <= 0:
		return SettingsView{}, mess.Refuse(mess.Invalid, "version: missing; give the one that came with the settings that you read")
	}
	author, err := s.Auth.AccountBehind(ctx, s.Caller)
	if err != nil {
		return SettingsView{}, err
	}
	r, err := s.Directory.Change(ctx, string(s.Name), directory.Change{Settings: text, Version: c.Version, ByAdmin: !s.Caller.Can(auth.Operate), Author: author})
	if err != nil {
		return SettingsView{}, err
	}
	return s.settingsOf(r), nil
}

// text encodes an object anew, as the YAML parser does not know all of JSON's escapes.
func (c SettingsChange) text() (text string, err error) {
	if json.Unmarshal(c.Settings, &text) == nil && text != "" {
		return text, nil
	}
	var value mess.Value
	if err = json.Unmarshal(c.Settings, &value); err == nil && value.Shape() != mess.MapShape {
		err = mess.Refuse(mess.Invalid, "not an object")
	}
	return string(value.PlainJSON()), err
}
