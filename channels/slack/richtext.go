package slack

import (
	"slices"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/internal/markdown"
)

// formatted returns the block that shows formatted text, or none if that is empty.
func formatted(blocks []markdown.Block) []api.Block {
	var parts []api.RichTextElement
	for i, block := range blocks {
		// Slack starts each part on a new line, but leaves no gap between two of prose.
		if i > 0 && isProse(blocks[i-1]) && isProse(block) && len(parts) > 0 {
			if last, ok := parts[len(parts)-1].(*api.RichTextSection); ok {
				last.Elements = slices.Concat(last.Elements, []span{literal("\n\n", nil)}, prose(block))
				continue
			}
		}
		parts = append(parts, nesting{}.parts(block)...)
	}
	if len(parts) == 0 {
		return nil
	}
	return []api.Block{api.NewRichTextBlock("", parts...)}
}

// nesting is where a block stands. Rich text is flat: a list has an indent, and what is
// quoted has a border.
type nesting struct{ indent, border int }

const maxIndent = 8

func (n nesting) parts(blocks ...markdown.Block) (parts []api.RichTextElement) {
	for _, block := range blocks {
		switch b := block.(type) {
		case markdown.Code:
			if b.Text != "" {
				parts = append(parts, &api.RichTextPreformatted{Type: api.RTEPreformatted, Elements: []span{literal(b.Text, nil)}, Border: n.border})
			}
		case markdown.Table:
			parts = append(parts, n.parts(channels.Aligned(b))...)
		case markdown.Quote:
			parts = append(parts, nesting{n.indent, 1}.parts(b...)...)
		case markdown.List:
			parts = append(parts, n.list(b)...)
		default:
			if text := prose(b); len(text) > 0 && n.border > 0 {
				parts = append(parts, &api.RichTextQuote{Type: api.RTEQuote, Elements: text})
			} else if len(text) > 0 {
				parts = append(parts, api.NewRichTextSection(text...))
			}
		}
	}
	return parts
}

// list starts anew after an item with more than one paragraph, as an item can hold no more.
func (n nesting) list(list markdown.List) (parts []api.RichTextElement) {
	var open *api.RichTextList
	for i, item := range list.Items {
		if open == nil {
			open = api.NewRichTextList(api.RTEListBullet, min(n.indent, maxIndent))
			if open.Border = n.border; list.Numbered {
				open.Style, open.Offset = api.RTEListOrdered, max(list.Start+i-1, 0)
			}
			parts = append(parts, open)
		}
		text := []span{literal(" ", nil)}
		if len(item) > 0 && len(prose(item[0])) > 0 {
			text, item = prose(item[0]), item[1:]
		}
		open.Elements = append(open.Elements, api.NewRichTextSection(text...))
		if len(item) > 0 {
			parts, open = append(parts, nesting{n.indent + 1, n.border}.parts(item...)...), nil
		}
	}
	return parts
}

func isProse(block markdown.Block) bool { return len(prose(block)) > 0 }

// prose returns the text of a paragraph, heading or rule, and nothing for other blocks.
func prose(block markdown.Block) (text []span) {
	switch b := block.(type) {
	case markdown.Rule:
		return []span{literal(channels.Rule, nil)}
	case markdown.Heading:
		return prose(channels.Emboldened(b))
	case markdown.Paragraph:
		for _, s := range b {
			if s.Style.Has(markdown.Mono) {
				text = append(text, literal(s.Text, styleOf(s.Style)))
			} else {
				text = append(text, spans(s.Text, styleOf(s.Style))...)
			}
		}
	}
	return text
}

func styleOf(s markdown.Style) *api.RichTextSectionTextStyle {
	if s&^markdown.Link == 0 {
		return nil
	}
	return &api.RichTextSectionTextStyle{
		Bold: s.Has(markdown.Bold), Italic: s.Has(markdown.Italic), Strike: s.Has(markdown.Struck), Code: s.Has(markdown.Mono),
	}
}
