package slacksim

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"unicode/utf16"
)

// node is any Block Kit object: a block, an element, an option or a text.
type node struct {
	Type     string `json:"type,omitempty"`
	BlockID  string `json:"block_id,omitempty"`
	ActionID string `json:"action_id,omitempty"`

	Text        textMember `json:"text,omitzero"`
	Emoji       *bool      `json:"emoji,omitempty"`
	Verbatim    bool       `json:"verbatim,omitempty"`
	Title       *node      `json:"title,omitempty"`
	Label       *node      `json:"label,omitempty"`
	Hint        *node      `json:"hint,omitempty"`
	Placeholder *node      `json:"placeholder,omitempty"`
	Description *node      `json:"description,omitempty"`
	Confirm     *node      `json:"confirm,omitempty"`
	Deny        *node      `json:"deny,omitempty"`

	Fields    []*node         `json:"fields,omitempty"`
	Elements  []*node         `json:"elements,omitempty"`
	Options   []*node         `json:"options,omitempty"`
	Rows      json.RawMessage `json:"rows,omitempty"`
	Element   *node           `json:"element,omitempty"`
	Accessory *node           `json:"accessory,omitempty"`

	Value     string          `json:"value,omitempty"`
	URL       string          `json:"url,omitempty"`
	Style     json.RawMessage `json:"style,omitempty"`
	ImageURL  string          `json:"image_url,omitempty"`
	SlackFile json.RawMessage `json:"slack_file,omitempty"`
	AltText   string          `json:"alt_text,omitempty"`

	Optional     bool   `json:"optional,omitempty"`
	Multiline    bool   `json:"multiline,omitempty"`
	InitialValue string `json:"initial_value,omitempty"`
	MinLength    int    `json:"min_length,omitempty"`
	MaxLength    int    `json:"max_length,omitempty"`
	MaxFiles     *int   `json:"max_files,omitempty"`

	InitialDate    string  `json:"initial_date,omitempty"`
	InitialOption  *node   `json:"initial_option,omitempty"`
	InitialOptions []*node `json:"initial_options,omitempty"`
	Decimals       bool    `json:"is_decimal_allowed,omitempty"`
	MinValue       string  `json:"min_value,omitempty"`
	MaxValue       string  `json:"max_value,omitempty"`

	Indent int `json:"indent,omitempty"`
	Offset int `json:"offset,omitempty"`
	Border int `json:"border,omitempty"`

	UserID      string `json:"user_id,omitempty"`
	UsergroupID string `json:"usergroup_id,omitempty"`
	ChannelID   string `json:"channel_id,omitempty"`
	Range       string `json:"range,omitempty"`
	Name        string `json:"name,omitempty"`
	Unicode     string `json:"unicode,omitempty"`
	Timestamp   int64  `json:"timestamp,omitempty"`
	Format      string `json:"format,omitempty"`
	Fallback    string `json:"fallback,omitempty"`

	// members lists the keys that were sent, since Slack refuses stray ones.
	members []string
}

func (n *node) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	n.members = slices.Sorted(maps.Keys(members))
	type plain node
	return json.Unmarshal(data, (*plain)(n))
}

// textMember is "text": a string in texts and rich text, an object elsewhere.
type textMember struct {
	literal string
	object  *node
}

func (t *textMember) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &t.literal)
	}
	return json.Unmarshal(data, &t.object)
}

func (t textMember) MarshalJSON() ([]byte, error) {
	if t.object != nil {
		return json.Marshal(t.object)
	}
	return json.Marshal(t.literal)
}

// control is a button or a menu entry, with where it stands.
type control struct {
	label                  string
	block, element, option *node
}

func (n *node) interactive() []*node {
	switch {
	case n.Type == "actions":
		return n.Elements
	case n.Element != nil:
		return []*node{n.Element}
	case n.Accessory != nil && n.Accessory.Type != "image":
		return []*node{n.Accessory}
	}
	return nil
}

func controls(blocks []*node) []control {
	var all []control
	for _, block := range blocks {
		for _, element := range block.interactive() {
			if element.Type == "button" {
				all = append(all, control{element.Text.object.Text.literal, block, element, nil})
			}
			for _, option := range element.Options {
				all = append(all, control{option.Text.object.Text.literal, block, element, option})
			}
		}
	}
	return all
}

// assignIDs makes up the IDs that were left out, as Slack does.
func (s *Server) assignIDs(blocks []*node) {
	for _, block := range blocks {
		if block.BlockID == "" {
			block.BlockID = s.newID("b")
		}
		for _, element := range block.interactive() {
			if element.ActionID == "" {
				element.ActionID = s.newID("a")
			}
		}
	}
}

// length counts UTF-16 units, the strictest reading of Slack's "characters".
func length(text string) int { return len(utf16.Encode([]rune(text))) }

func cut(text string, units int) string {
	return string(utf16.Decode(utf16.Encode([]rune(text))[:units]))
}
