package slack

import (
	"unicode/utf16"

	"messrelay/channels"
)

// Limits is how much Slack takes.
func Limits() channels.Limits {
	return channels.Limits{
		Width:      width,
		Title:      250,
		Body:       2500,
		FieldName:  100,
		FieldValue: 1000,
		Footer:     300,
		Label:      75,
		// With a full menu and its buttons a card stays under 8,000, well short of
		// the undocumented size at which Slack refuses a message's blocks.
		Card:        5000,
		Remark:      2800,
		Fields:      20,
		MenuEntries: 25,
		Inputs:      25,
		Upload:      50 << 20,
	}
}

// Limits is how much Slack takes.
func (*Platform) Limits() channels.Limits { return Limits() }

// width counts UTF-16 units after escaping, the strictest way in which Slack might.
func width(text string) int {
	units := 0
	for _, r := range text {
		switch r {
		case '&':
			units += len("&amp;")
		case '<', '>':
			units += len("&lt;")
		default:
			units += utf16.RuneLen(r)
		}
	}
	return units
}
