package slack

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/slack-go/slack/slackutilsx"

	"messrelay/channels"
	"messrelay/internal/plaintext"
)

// block is any Block Kit object in a message that we read.
type block struct {
	Type string `json:"type"`
	// Text is a string in a leaf, and an object elsewhere. So is Style, the other way round.
	Text      json.RawMessage `json:"text"`
	Style     json.RawMessage `json:"style"`
	Value     json.RawMessage `json:"value"`
	Elements  []block         `json:"elements"`
	Fields    []block         `json:"fields"`
	Rows      [][]block       `json:"rows"`
	Accessory *block          `json:"accessory"`
	Indent    int             `json:"indent"`
	Offset    int             `json:"offset"`
	Border    int             `json:"border"`

	URL       string `json:"url"`
	User      string `json:"user_id"`
	Group     string `json:"usergroup_id"`
	Channel   string `json:"channel_id"`
	Range     string `json:"range"`
	Name      string `json:"name"`
	Fallback  string `json:"fallback"`
	Timestamp int64  `json:"timestamp"`

	AltText   string `json:"alt_text"`
	ImageURL  string `json:"image_url"`
	VideoURL  string `json:"video_url"`
	SlackFile struct {
		ID  string `json:"id"`
		URL string `json:"url"`
	} `json:"slack_file"`
}

// readBlocks returns the words in a message's blocks, in Slack's markup, and adds the rest as parts.
func (s *said) readBlocks(c content) (words string) {
	for _, b := range c.Blocks {
		switch b.Type {
		case "divider":
		case "rich_text", "section", "header", "markdown":
			words = plaintext.Lines(words, b.markup())
			if b.Accessory != nil {
				s.readBlocks(content{Blocks: []block{*b.Accessory}})
			}
		case "context":
			// Small print is the app's, such as "Sent with …".
			s.add(channels.Quote, c.App.Name, s.decode(b.markup()))
		case "table":
			s.add(channels.Table, "", s.table(b.Rows))
		case "image", "video":
			if kept := b.SlackFile; kept.ID+kept.URL != "" {
				s.files = append(s.files, channels.File{Name: cmp.Or(b.AltText, b.Type), Source: url.Values{"id": {kept.ID}, "url": {kept.URL}}.Encode()})
			} else {
				s.add(channels.Link, "", plaintext.Lines(b.AltText, b.ImageURL, b.VideoURL))
			}
		case "call":
			s.unreadable("a call")
		case "file":
			s.unreadable("a file kept outside Slack")
		default:
			s.unreadable("a part of the message that only Slack can show")
		}
	}
	return words
}

var cellEscapes = strings.NewReplacer("\n", " ", "|", `\|`)

func (s *said) table(rows [][]block) string {
	var table []string
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, cellEscapes.Replace(s.decode(cell.markup())))
		}
		table = append(table, strings.Join(cells, " | "))
	}
	return strings.Join(table, "\n")
}

// markup writes a block as Slack does in a message's text.
func (b block) markup() string {
	var inner []string
	for _, group := range [][]block{b.Fields, b.Elements} {
		for _, element := range group {
			inner = append(inner, element.markup())
		}
	}
	switch b.Type {
	case "rich_text_section":
		return strings.TrimSuffix(strings.Join(inner, ""), "\n")
	case "rich_text_quote":
		return quoted(strings.Join(inner, ""))
	case "rich_text_preformatted":
		return b.bordered("```" + strings.Join(inner, "") + "```")
	case "rich_text_list":
		for i := range inner {
			bullet := "• "
			if string(b.Style) == `"ordered"` {
				bullet = strconv.Itoa(b.Offset+i+1) + ". "
			}
			inner[i] = strings.Repeat("    ", min(max(b.Indent, 0), 8)) + bullet + inner[i]
		}
		return b.bordered(plaintext.Lines(inner...))
	}
	if len(inner) == 0 {
		return b.styled(b.leaf())
	}
	return plaintext.Lines(b.leaf(), plaintext.Lines(inner...))
}

func quoted(text string) string { return "&gt; " + strings.ReplaceAll(text, "\n", "\n&gt; ") }

// bordered marks a list or code that stands inside a quotation.
func (b block) bordered(markup string) string {
	if b.Border > 0 {
		return quoted(markup)
	}
	return markup
}

func (b block) leaf() string {
	var text string
	if json.Unmarshal(b.Text, &text) != nil {
		if object := (block{}); decode(b.Text, &object) == nil {
			return object.markup()
		}
	}
	escape := slackutilsx.EscapeMessage
	switch {
	case b.Type == "mrkdwn":
		return text
	case b.Type == "emoji":
		return ":" + b.Name + ":"
	case b.URL != "":
		return "<" + escape(b.URL) + "|" + escape(text) + ">"
	case b.Type == "user":
		return "<@" + b.User + ">"
	case b.Type == "usergroup":
		return "<!subteam^" + b.Group + ">"
	case b.Type == "channel":
		return "<#" + b.Channel + ">"
	case b.Type == "broadcast":
		return "<!" + b.Range + ">"
	case b.Type == "date" && b.Fallback == "":
		return timeOf(strconv.FormatInt(b.Timestamp, 10)).UTC().Format("2006-01-02 15:04 UTC")
	}
	return escape(cmp.Or(text, b.Fallback, strings.Trim(string(b.Value), `"`)))
}

// styled keeps the styles that change what words mean.
func (b block) styled(text string) string {
	var style struct{ Strike, Code bool }
	_ = json.Unmarshal(b.Style, &style) // most have none
	if style.Code {
		text = "`" + text + "`"
	}
	if style.Strike {
		text = "~" + text + "~"
	}
	return text
}
