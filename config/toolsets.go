package config

import (
	"fmt"
	"slices"
	"strings"
)

// Toolset is a group of MCP tools.
type Toolset string

// The toolsets.
const (
	MessTools     Toolset = "mess"
	NotifyTools   Toolset = "notify"
	DeliveryTools Toolset = "delivery"
	MailTools     Toolset = "mail"
)

// DefaultToolsets are those that a client gets unless it names some.
func DefaultToolsets() []Toolset { return []Toolset{MessTools, NotifyTools, DeliveryTools} }

// ParseToolsets reads names that commas or spaces divide.
func ParseToolsets(text string) ([]Toolset, error) {
	var sets []Toolset
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		set := Toolset(name)
		if set != MailTools && !slices.Contains(DefaultToolsets(), set) {
			return nil, fmt.Errorf("%.40q is not a toolset; list some of mess, notify, delivery and mail", name)
		}
		sets = append(sets, set)
	}
	return sets, nil
}
