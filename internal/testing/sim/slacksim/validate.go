package slacksim

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// allowedMembers lists the keys of each kind of node, beside "type".
var allowedMembers = map[string]string{
	"plain_text": "text emoji",
	"mrkdwn":     "text verbatim",
	"option":     "text value description url",
	"confirm":    "title text confirm deny style",

	"section":   "block_id text fields accessory expand",
	"header":    "block_id text",
	"divider":   "block_id",
	"context":   "block_id elements",
	"actions":   "block_id elements",
	"rich_text": "block_id elements",
	"image":     "block_id image_url slack_file alt_text title",
	"input":     "block_id label element hint optional dispatch_action",

	"button":              "action_id text value url style confirm accessibility_label",
	"static_select":       "action_id options initial_option placeholder confirm focus_on_load",
	"radio_buttons":       "action_id options initial_option confirm focus_on_load",
	"checkboxes":          "action_id options initial_options confirm focus_on_load",
	"multi_static_select": "action_id options initial_options max_selected_items placeholder confirm focus_on_load",
	"number_input":        "action_id is_decimal_allowed initial_value min_value max_value placeholder focus_on_load dispatch_action_config",
	"datepicker":          "action_id initial_date placeholder confirm focus_on_load",
	"overflow":            "action_id options confirm",
	"plain_text_input":    "action_id placeholder initial_value multiline min_length max_length focus_on_load dispatch_action_config",
	"file_input":          "action_id filetypes max_files",

	"rich_text_section":      "elements",
	"rich_text_quote":        "elements border",
	"rich_text_preformatted": "elements border language",
	"rich_text_list":         "elements style indent offset border",
	"text":                   "text style",
	"link":                   "url text unsafe style",
	"emoji":                  "name unicode skin_tone style",
	"user":                   "user_id style",
	"usergroup":              "usergroup_id style",
	"channel":                "channel_id style",
	"broadcast":              "range style",
	"date":                   "timestamp format url fallback style",
}

const (
	plainOnly   = "plain_text"
	anyText     = "plain_text mrkdwn"
	clickables  = "button static_select radio_buttons checkboxes overflow"
	inputs      = "plain_text_input file_input number_input datepicker static_select multi_static_select radio_buttons checkboxes"
	richLeaves  = "text link emoji user usergroup channel broadcast date"
	richParts   = "rich_text_section rich_text_quote rich_text_preformatted rich_text_list"
	blockKinds  = "section header divider context actions rich_text image input"
	maxIDLength = 255
	unlimited   = 1 << 30
)

var maxOptions = map[string]int{"static_select": 100, "multi_static_select": 100, "radio_buttons": 10, "checkboxes": 10, "overflow": 5}

// checker collects what is wrong with Block Kit, each with its JSON pointer.
type checker struct {
	surface    string
	problems   []string
	textLength int
}

// checkBlocks checks the blocks of a "message", a "modal" or a "home" tab.
func checkBlocks(blocks []*node, surface string) *checker {
	c := &checker{surface: surface}
	most := 100
	if surface == "message" {
		most = 50
	}
	c.require(len(blocks) <= most, "/blocks", "has %d items, over %d", len(blocks), most)
	for i, block := range blocks {
		c.block(fmt.Sprintf("/blocks/%d", i), block)
	}
	c.unique("/blocks", blocks, func(n *node) string { return n.BlockID })
	return c
}

func (c *checker) require(ok bool, at, format string, args ...any) bool {
	if !ok {
		c.problems = append(c.problems, at+" "+fmt.Sprintf(format, args...))
	}
	return ok
}

func (c *checker) size(at, text string, least, most int) {
	n := length(text)
	c.require(n >= least, at, "is empty")
	c.require(n <= most, at, "has %d characters, over %d", n, most)
}

// is checks that n is there, is of one of the kinds, and has no stray members.
func (c *checker) is(at string, n *node, kinds string) bool {
	return c.require(n != nil, at, "is missing") &&
		c.require(slices.Contains(strings.Fields(kinds), n.Type), at, "has the type %q, not one of: %s", n.Type, kinds) &&
		c.members(at, n, n.Type)
}

func (c *checker) members(at string, n *node, kind string) bool {
	if !c.require(n != nil, at, "is missing") {
		return false
	}
	allowed := strings.Fields("type " + allowedMembers[kind])
	for _, key := range n.members {
		c.require(slices.Contains(allowed, key), at, "has the invalid additional property %q", key)
	}
	return true
}

func (c *checker) each(at string, items []*node, most int, check func(string, *node)) {
	c.require(len(items) > 0, at, "is empty")
	c.require(len(items) <= most, at, "has %d items, over %d", len(items), most)
	for i, item := range items {
		check(fmt.Sprintf("%s/%d", at, i), item)
	}
}

func (c *checker) unique(at string, items []*node, id func(*node) string) {
	seen := map[string]bool{}
	for _, item := range items {
		if item != nil && id(item) != "" {
			c.require(!seen[id(item)], at, "has %q twice", id(item))
			seen[id(item)] = true
		}
	}
}

func (c *checker) text(at string, n *node, kinds string, most int) {
	if c.is(at, n, kinds) {
		c.size(at+"/text", n.Text.literal, 1, most)
		c.textLength += length(n.Text.literal)
	}
}

func (c *checker) optionalText(at string, n *node, kinds string, most int) {
	if n != nil {
		c.text(at, n, kinds, most)
	}
}

func (c *checker) url(at, address string) {
	parsed, err := url.Parse(address)
	c.require(err == nil && parsed.Scheme != "", at, "is not a URL")
	c.size(at, address, 0, 3000)
}

func (c *checker) block(at string, n *node) {
	if !c.is(at, n, blockKinds) {
		return
	}
	c.size(at+"/block_id", n.BlockID, 0, maxIDLength)
	switch n.Type {
	case "section":
		c.section(at, n)
	case "header":
		c.text(at+"/text", n.Text.object, plainOnly, 150)
	case "context":
		c.each(at+"/elements", n.Elements, 10, func(at string, e *node) {
			if e != nil && e.Type == "image" {
				c.element(at, e, "image")
			} else {
				c.text(at, e, anyText, 3000)
			}
		})
	case "actions":
		c.each(at+"/elements", n.Elements, 25, func(at string, e *node) { c.element(at, e, clickables) })
		c.unique(at+"/elements", n.Elements, func(e *node) string { return e.ActionID })
	case "rich_text":
		c.richChildren(at, n, richParts)
	case "image":
		c.image(at, n)
	case "input":
		c.text(at+"/label", n.Label, plainOnly, 2000)
		c.optionalText(at+"/hint", n.Hint, plainOnly, 2000)
		c.element(at+"/element", n.Element, inputs)
	}
}

func (c *checker) section(at string, n *node) {
	hasFields := slices.Contains(n.members, "fields")
	if !hasFields || n.Text != (textMember{}) {
		c.text(at+"/text", n.Text.object, anyText, 3000)
	}
	if hasFields {
		c.each(at+"/fields", n.Fields, 10, func(at string, f *node) { c.text(at, f, anyText, 2000) })
	}
	if n.Accessory != nil {
		c.element(at+"/accessory", n.Accessory, clickables+" image")
	}
}

func (c *checker) image(at string, n *node) {
	c.size(at+"/alt_text", n.AltText, 1, 2000)
	c.optionalText(at+"/title", n.Title, plainOnly, 2000)
	if n.SlackFile == nil {
		c.url(at+"/image_url", n.ImageURL)
	}
}

func (c *checker) element(at string, n *node, kinds string) {
	if !c.is(at, n, kinds) {
		return
	}
	c.size(at+"/action_id", n.ActionID, 0, maxIDLength)
	c.optionalText(at+"/placeholder", n.Placeholder, plainOnly, 150)
	if n.Confirm != nil {
		c.confirm(at+"/confirm", n.Confirm)
	}
	switch n.Type {
	case "image":
		c.image(at, n)
	case "button":
		c.text(at+"/text", n.Text.object, plainOnly, 75)
		c.size(at+"/value", n.Value, 0, 2000)
		c.require(slices.Contains([]string{"", `"primary"`, `"danger"`}, string(n.Style)), at+"/style", "is not primary or danger")
		if n.URL != "" {
			c.url(at+"/url", n.URL)
		}
	case "plain_text_input":
		c.require(n.MinLength >= 0 && max(n.MinLength, n.MaxLength) <= maxInputText, at, "has a length outside 0 to %d", maxInputText)
		c.size(at+"/initial_value", n.InitialValue, 0, maxInputText)
	case "number_input":
		c.require(c.surface == "modal", at, "works only in a modal")
		c.require(slices.Contains(n.members, "is_decimal_allowed"), at+"/is_decimal_allowed", "is missing")
		for _, number := range []string{n.InitialValue, n.MinValue, n.MaxValue} {
			c.require(number == "" || n.admits(number), at, "has %q, which it would not take", number)
		}
	case "datepicker":
		c.require(n.InitialDate == "" || isDate(n.InitialDate), at+"/initial_date", "is not YYYY-MM-DD")
	case "file_input":
		c.require(c.surface == "modal", at, "works only in a modal")
		c.require(n.MaxFiles == nil || *n.MaxFiles >= 1 && *n.MaxFiles <= maxInputFiles, at+"/max_files", "is not 1 to %d", maxInputFiles)
	default:
		c.options(at+"/options", n)
	}
}

func (c *checker) options(at string, menu *node) {
	kinds := plainOnly
	if menu.Type == "radio_buttons" || menu.Type == "checkboxes" {
		kinds = anyText
	}
	c.each(at, menu.Options, maxOptions[menu.Type], func(at string, o *node) {
		if c.members(at, o, "option") {
			c.text(at+"/text", o.Text.object, kinds, 75)
			c.optionalText(at+"/description", o.Description, kinds, 75)
			c.size(at+"/value", o.Value, 1, 75)
		}
	})
	c.unique(at, menu.Options, func(o *node) string { return o.Value })
	c.require(len(menu.InitialOptions) > 0 || !slices.Contains(menu.members, "initial_options"), at, "has empty initial_options")
	for _, initial := range menu.initialOptions() {
		c.require(slices.ContainsFunc(menu.Options, func(o *node) bool { return reflect.DeepEqual(o, initial) }), at, "lacks an exact match for an initial option")
	}
}

func (c *checker) confirm(at string, n *node) {
	c.members(at, n, "confirm")
	c.text(at+"/title", n.Title, plainOnly, 100)
	c.text(at+"/text", n.Text.object, anyText, 300)
	c.text(at+"/confirm", n.Confirm, plainOnly, 30)
	c.text(at+"/deny", n.Deny, plainOnly, 30)
}

func (c *checker) richChildren(at string, parent *node, kinds string) {
	c.each(at+"/elements", parent.Elements, unlimited, func(at string, n *node) {
		if c.is(at, n, kinds) {
			c.rich(at, n)
		}
	})
}

func (c *checker) rich(at string, n *node) {
	c.textLength += length(n.Text.literal)
	c.require(n.Indent >= 0 && n.Indent <= 8 && n.Offset >= 0 && n.Border >= 0 && n.Border <= 1, at, "has an indent, offset or border out of range")
	switch n.Type {
	case "rich_text_preformatted":
		c.richChildren(at, n, "text link")
	case "rich_text_list":
		c.require(string(n.Style) == `"bullet"` || string(n.Style) == `"ordered"`, at+"/style", "is not bullet or ordered")
		c.richChildren(at, n, "rich_text_section")
	case "rich_text_section", "rich_text_quote":
		c.richChildren(at, n, richLeaves)
	case "link":
		c.url(at+"/url", n.URL)
	case "broadcast":
		c.require(isBroadcast(n.Range), at+"/range", "is not here, channel or everyone")
	case "date":
		c.require(n.Timestamp != 0 && n.Format != "", at, "needs a timestamp and a format")
	default:
		// Each of the other kinds may hold just one of these, and must.
		c.require(n.Text.literal+n.Name+n.UserID+n.UsergroupID+n.ChannelID != "", at, "is empty")
	}
}
