package config

import (
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/channels"
)

// driver returns the driver of a connection. If that has a mistake, it is the zero one.
func (l *loader) driver(connection string) channels.Driver {
	return l.drivers.Named(string(l.config.Connections[connection].Type))
}

// id reads an ID with one of a driver's parsers. The zero driver has none, and takes any.
func (s setting) id(parse func(string) (string, error)) string {
	if parse == nil {
		return s.text()
	}
	return read(s, "", parse)
}

// who reads user:ID, role:ID, an ID or a mention alone, here or everyone.
func (s setting) who(d channels.Driver) Who {
	var text string
	if s.is(yaml.MappingNode) && len(s.node.Content) == 2 {
		// A space after the colon makes a map of it.
		text = s.node.Content[0].Value + ":" + s.child("", s.node.Content[1]).text()
	} else {
		text = s.text()
	}
	if text == "" || d.UserID == nil {
		return Who{} // The mistake in the value, or in the connection, has been reported.
	}
	who, err := parseWho(d, text)
	if err != nil {
		s.fail("%v", err)
	}
	return who
}

func parseWho(d channels.Driver, text string) (who Who, err error) {
	kind, id, _ := strings.Cut(text, ":")
	switch strings.ToLower(strings.Trim(kind, "@<!> ")) {
	case "here":
		return Who{Kind: "here"}, nil
	case "everyone", "channel":
		return Who{Kind: "everyone"}, nil
	case "role", "group":
		if d.RoleID == nil {
			return who, fmt.Errorf("%s has no roles; write user:ID for each person", d.Title)
		}
		who.Kind = "role"
		who.ID, err = d.RoleID(clean(id))
	case "user":
		who.Kind = "user"
		who.ID, err = d.UserID(clean(id))
	default:
		who.Kind = "user"
		if who.ID, err = d.UserID(text); err != nil && d.RoleID != nil {
			who.Kind = "role"
			who.ID, err = d.RoleID(text)
		}
	}
	if err != nil {
		return who, fmt.Errorf("write user:ID or role:ID, where the ID %w", err)
	}
	return who, nil
}
