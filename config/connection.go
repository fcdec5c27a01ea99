package config

import (
	"cmp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/secret"
)

// connectionKeys lists the keys that a connection of any type may have.
func connectionKeys(drivers channels.Drivers) []string {
	keys := []string{"type"}
	for _, d := range drivers {
		for _, spec := range d.Secrets {
			for _, key := range spec.Keys {
				if !slices.Contains(keys, key) {
					keys = append(keys, key, key+"_file")
				}
			}
		}
	}
	return append(keys, "api_url", "signup", "max_tenants", "signups_per_hour", "templates")
}

func (l *loader) connection(s setting) Connection {
	keys, types := s.section(connectionKeys(l.drivers)), l.drivers.Chats().Names()
	driver := l.drivers.Named(keys.get("type").required(Either(types)).choose("type", types))
	if driver.Name == "" {
		return Connection{}
	}
	for _, other := range l.drivers {
		for _, spec := range other.Secrets {
			ours := slices.ContainsFunc(driver.Secrets, func(own channels.Secret) bool { return own.Key() == spec.Key() })
			if !ours && keys.secret(spec.Keys...).given() {
				keys.secret(spec.Keys...).fail("only a %s connection has this; remove it", other.Title)
			}
		}
	}
	signup := keys.get("signup").signup(driver)
	c := l.newConnection(driver, func(spec channels.Secret) setting {
		value := keys.secret(spec.Keys...)
		if spec.ForSignup != "" && signup.On() {
			value.required(spec.ForSignup)
		}
		if spec.Required != "" && (spec.Unless == "" || !keys.secret(spec.Unless).given()) {
			value.required(spec.Required)
		}
		return value
	})
	c.APIURL, c.Signup = cmp.Or(keys.get("api_url").url(), c.APIURL), signup
	if most, hourly := read(keys.get("max_tenants"), 1000, parseCount), read(keys.get("signups_per_hour"), 60, parseCount); signup.On() {
		c.MaxTenants, c.SignupsPerHour = most, hourly
	}
	c.Templates = keys.get("templates").path()
	return c
}

func (s setting) signup(d channels.Driver) channels.Signup {
	signup := channels.Signup(s.choose("signup", []string{string(channels.SignupOpen), string(channels.SignupInvite), string(channels.SignupClosed)}))
	switch public := s.l.config.PublicURL; {
	case !signup.On():
	case d.SetupCommand == "":
		s.fail("a %s connection takes no sign-ups; remove this", d.Title)
	case public == "":
		s.fail("those who sign up need an address for the console and for MCP; set public_url at the top of the file")
	case strings.Count(public, "/") > len("//"):
		s.fail("the console needs a host of its own; remove the path from public_url")
	}
	return signup
}

// TakesSignups reports whether any connection does.
func (c Config) TakesSignups() bool {
	for _, connection := range c.Connections {
		if connection.Signup.On() {
			return true
		}
	}
	return false
}

// newConnection reads each of a driver's secrets from where find says it is.
func (l *loader) newConnection(d channels.Driver, find func(channels.Secret) setting) Connection {
	c := Connection{Type: Platform(d.Name)}
	c.Secrets, c.APIURL = map[string]secret.Text{}, l.variable(d.APIVariable()).url()
	for _, spec := range d.Secrets {
		if value := find(spec).connectionSecret(spec); !value.IsZero() {
			c.Secrets[spec.Key()] = value
		}
	}
	return c
}

func (s setting) connectionSecret(spec channels.Secret) secret.Text {
	get := s.token
	if spec.Verbatim {
		get = s.password
	}
	value := get()
	if spec.Check != nil && !value.IsZero() {
		if err := spec.Check(value.Reveal()); err != nil {
			s.fail("%v", err)
		}
	}
	return value
}

// Equal reports whether two connections have the same settings, so that a reload need not reconnect.
func (c Connection) Equal(other Connection) bool {
	return c.Type == other.Type && c.Settings.Equal(other.Settings)
}

// ChatTitles names the chats for a sentence, like "A, B or C".
func ChatTitles(drivers channels.Drivers) string {
	var titles []string
	for _, d := range drivers.Chats() {
		titles = append(titles, d.Title)
	}
	return Either(titles)
}

// Either joins choices for a sentence, like "a, b or c".
func Either(choices []string) string {
	if len(choices) < 2 {
		return strings.Join(choices, "")
	}
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
