package slack

import (
	"encoding/json"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

const (
	rowWidth = 200
	// footerWidth has room for a refusal with its fix.
	footerWidth = 1000
	// listingBytes keeps a listing within one message and one Socket Mode ack.
	listingBytes = 7500
	maxSections  = 40
)

// renderListing shares the room among the sections, so that a long one hides no other.
func renderListing(list channels.Listing) payload {
	sections := list.Sections[:min(len(list.Sections), maxSections)]
	var blocks []api.Block
	room := listingBytes
	for i, section := range sections {
		text := []span{literal(fit(section.Title, Limits().FieldName), bold)}
		share := room / (len(sections) - i)
		for _, row := range section.Rows {
			line := renderRow(row)
			if encodedSize(text)+encodedSize(line) > share {
				text = append(text, literal("\n…", nil))
				break
			}
			text = append(text, line...)
		}
		room -= encodedSize(text)
		blocks = append(blocks, paragraph(text))
	}
	footer := fit(list.Footer, footerWidth)
	return payload{Text: notification(footer), Blocks: append(blocks, renderFooter(footer))}
}

func renderRow(row channels.Row) []span {
	text := "\n• " + fit(row.Text, rowWidth)
	if row.URL == "" {
		return []span{literal(text, nil)}
	}
	return []span{literal(text+" ", nil), api.NewRichTextSectionLinkElement(row.URL, "→", bold)}
}

func encodedSize(text []span) int {
	encoded, _ := json.Marshal(text) // spans hold only strings and numbers
	return len(encoded)
}
