package discordsim

import (
	"cmp"
	"encoding/json"
	"slices"
)

const (
	actionRow    = 1
	button       = 2
	stringSelect = 3
	textInput    = 4
	section      = 9
	textDisplay  = 10
	thumbnail    = 11
	mediaGallery = 12
	fileDisplay  = 13
	separator    = 14
	container    = 17
	labelled     = 18
	fileUpload   = 19

	linkButton = 5
)

// component has the fields of every kind; Type says which apply.
type component struct {
	Type        int             `json:"type"`
	ID          int             `json:"id,omitempty"`
	CustomID    string          `json:"custom_id,omitempty"`
	Style       int             `json:"style,omitempty"`
	Label       string          `json:"label,omitempty"`
	Description string          `json:"description,omitempty"`
	Emoji       *emoji          `json:"emoji,omitempty"`
	URL         string          `json:"url,omitempty"`
	Disabled    bool            `json:"disabled,omitempty"`
	Placeholder string          `json:"placeholder,omitempty"`
	Options     []selectOption  `json:"options,omitempty"`
	MinValues   *int            `json:"min_values,omitempty"`
	MaxValues   *int            `json:"max_values,omitempty"`
	MinLength   int             `json:"min_length,omitempty"`
	MaxLength   *int            `json:"max_length,omitempty"`
	Required    *bool           `json:"required,omitempty"`
	Value       string          `json:"value,omitempty"`
	Content     string          `json:"content,omitempty"`
	Media       json.RawMessage `json:"media,omitempty"`
	Items       json.RawMessage `json:"items,omitempty"`
	File        json.RawMessage `json:"file,omitempty"`
	Components  []component     `json:"components,omitempty"`
	Component   *component      `json:"component,omitempty"`
	Accessory   *component      `json:"accessory,omitempty"`
}

type emoji struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

type selectOption struct {
	Label       string `json:"label"`
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
	Emoji       *emoji `json:"emoji,omitempty"`
	Default     bool   `json:"default,omitempty"`
}

// mayHold says what each kind of component may contain in a message.
var mayHold = map[int][]int{
	actionRow: {button, stringSelect},
	section:   {textDisplay, button, thumbnail},
	container: {actionRow, section, textDisplay, mediaGallery, fileDisplay, separator},
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

func (c *component) isRequired() bool { return valueOr(c.Required, true) }

func (c *component) children() []*component {
	var children []*component
	for i := range c.Components {
		children = append(children, &c.Components[i])
	}
	return slices.DeleteFunc(append(children, c.Component, c.Accessory), func(c *component) bool { return c == nil })
}

// flatten lists components and all that they hold, in reading order.
func flatten(components []component) []*component {
	var all []*component
	var visit func(*component)
	visit = func(c *component) {
		for _, child := range c.children() {
			all = append(all, child)
			visit(child)
		}
	}
	visit(&component{Components: components})
	return all
}

func numberComponents(components []component) {
	all, next := flatten(components), 1
	for _, c := range all {
		for ; c.ID == 0; next++ {
			if !slices.ContainsFunc(all, func(other *component) bool { return other.ID == next }) {
				c.ID = next
			}
		}
	}
}

func checkMessageComponents(components []component, v2 bool) *refusal {
	if !v2 {
		return cmp.Or(
			checkCount("components", len(components), 0, 5),
			checkComponents("components", components, []int{actionRow}, mayHold),
		)
	}
	all, text := flatten(components), ""
	for _, c := range all {
		text += c.Content
	}
	return cmp.Or(
		checkCount("components", len(all), 0, 40),
		checkText("components", text, 0, 4000),
		checkComponents("components", components, append([]int{container}, mayHold[container]...), mayHold),
	)
}

func checkComponents(path string, components []component, atTop []int, nesting map[int][]int) *refusal {
	seen := map[string]bool{}
	var check func(path string, parent *component, allowed []int) *refusal
	check = func(path string, parent *component, allowed []int) *refusal {
		for i, c := range parent.children() {
			here := at(path, i)
			if !slices.Contains(allowed, c.Type) {
				return invalid(here+".type", "must be one of %v, not %d", allowed, c.Type)
			}
			if c.CustomID != "" && seen[c.CustomID] {
				return invalid(here+".custom_id", "%q is used twice", c.CustomID)
			}
			seen[c.CustomID] = true
			if err := cmp.Or(c.check(here), check(here+".components", c, nesting[c.Type])); err != nil {
				return err
			}
		}
		return nil
	}
	return check(path, &component{Components: components}, atTop)
}

func (c *component) check(path string) *refusal {
	customID := checkText(path+".custom_id", c.CustomID, 1, 100)
	switch c.Type {
	case actionRow:
		most := 5
		if slices.ContainsFunc(c.Components, func(c component) bool { return c.Type != button }) {
			most = 1
		}
		return checkCount(path+".components", len(c.Components), 1, most)
	case button:
		return c.checkButton(path, customID)
	case stringSelect:
		return cmp.Or(customID, c.checkSelect(path))
	case textInput:
		return cmp.Or(customID,
			checkCount(path+".style", c.Style, 1, 2),
			checkText(path+".label", c.Label, 0, 45),
			checkText(path+".placeholder", c.Placeholder, 0, 100),
			checkText(path+".value", c.Value, 0, 4000),
			checkCount(path+".min_length", c.MinLength, 0, 4000),
			checkCount(path+".max_length", valueOr(c.MaxLength, 4000), max(c.MinLength, 1), 4000))
	case labelled:
		return cmp.Or(
			checkText(path+".label", c.Label, 1, 45),
			checkText(path+".description", c.Description, 0, 100),
			checkCount(path+".component", len(c.children()), 1, 1))
	case fileUpload:
		return cmp.Or(customID, c.checkValues(path, 10))
	case textDisplay:
		return checkText(path+".content", c.Content, 1, 4000)
	}
	return nil
}

func (c *component) checkButton(path string, customID *refusal) *refusal {
	target := customID
	switch {
	case c.URL != "" && c.CustomID != "":
		return invalid(path, "a button has a custom_id or a url, never both")
	case c.Label == "" && c.Emoji == nil:
		return invalid(path+".label", "is required")
	case c.Style == linkButton:
		target = cmp.Or(checkText(path+".url", c.URL, 1, 512), checkURL(path+".url", c.URL, 512, "discord"))
	}
	return cmp.Or(checkCount(path+".style", c.Style, 1, 5), target, checkText(path+".label", c.Label, 0, 80), c.Emoji.check(path))
}

func (c *component) checkSelect(path string) *refusal {
	seen, defaults := map[string]bool{}, 0
	for i, o := range c.Options {
		if o.Default {
			defaults++
		}
		here := at(path+".options", i)
		if seen[o.Value] {
			return invalid(here+".value", "%q is used twice", o.Value)
		}
		seen[o.Value] = true
		if err := cmp.Or(
			checkText(here+".label", o.Label, 1, 100),
			checkText(here+".value", o.Value, 1, 100),
			checkText(here+".description", o.Description, 0, 100),
			o.Emoji.check(here),
		); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkCount(path+".options", len(c.Options), 1, 25),
		checkText(path+".placeholder", c.Placeholder, 0, 150),
		c.checkValues(path, len(c.Options)),
		checkCount(path+".options.default", defaults, 0, valueOr(c.MaxValues, 1)),
	)
}

func (c *component) checkValues(path string, most int) *refusal {
	least := valueOr(c.MinValues, 1)
	return cmp.Or(
		checkCount(path+".min_values", least, 0, most),
		checkCount(path+".max_values", valueOr(c.MaxValues, 1), max(least, 1), most),
	)
}

func (e *emoji) check(path string) *refusal {
	if e != nil && e.ID == "" && !isEmoji(e.Name) {
		return invalid(path+".emoji.name", "%q is not an emoji", e.Name)
	}
	return nil
}
