package slack

import (
	"net/url"
	"regexp"
	"strings"

	api "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"messrelay/channels"
)

// mrkdwn has no escape for its own marks, so other people's words go only into
// rich text and plain text, in which Slack parses nothing.

const (
	// blankMark stands where Slack refuses an empty string.
	blankMark         = "–"
	notificationWidth = 300
	maxLinks          = 25
)

type span = api.RichTextSectionElement

var (
	bold   = &api.RichTextSectionTextStyle{Bold: true}
	italic = &api.RichTextSectionTextStyle{Italic: true}

	slackID = regexp.MustCompile(`^[A-Z0-9]+$`)
)

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// fit returns text, or a stand-in if it is blank, cut to a width.
func fit(text string, width int) string {
	if text = Limits().Cut(strings.TrimSpace(text), width); text == "" {
		return blankMark
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func plain(text string, width int) *api.TextBlockObject {
	return api.NewTextBlockObject(api.PlainTextType, fit(text, width), false, false)
}

// notification is the text that stands for a message's blocks on a lock screen.
func notification(text string) string {
	return slackutilsx.EscapeMessage(fit(text, notificationWidth))
}

func literal(text string, style *api.RichTextSectionTextStyle) span {
	return api.NewRichTextSectionTextElement(text, style)
}

// spans shows text as it is written, with each URL a link to itself.
func spans(text string, style *api.RichTextSectionTextStyle) []span {
	var out []span
	done := 0
	links := channels.Links(text)
	for _, at := range links[:min(len(links), maxLinks)] {
		link := text[at.Start:at.End]
		if _, err := url.Parse(link); err != nil {
			continue // Slack might refuse the whole message over it
		}
		if at.Start > done {
			out = append(out, literal(text[done:at.Start], style))
		}
		out = append(out, api.NewRichTextSectionLinkElement(link, "", style))
		done = at.End
	}
	if done < len(text) {
		out = append(out, literal(text[done:], style))
	}
	return out
}

func paragraph(text []span) api.Block {
	return api.NewRichTextBlock("", api.NewRichTextSection(text...))
}

// pings returns the block that notifies people, or none.
func pings(mentions []channels.Mention) []api.Block {
	var marks []string
	for _, m := range mentions {
		switch {
		case m.Kind == channels.MentionHere:
			marks = append(marks, "<!here>")
		case m.Kind == channels.MentionEveryone:
			// <!everyone> works only in the workspace's general channel.
			marks = append(marks, "<!channel>")
		case m.Kind == channels.MentionUser && slackID.MatchString(m.ID):
			marks = append(marks, "<@"+m.ID+">")
		case m.Kind == channels.MentionRole && slackID.MatchString(m.ID):
			marks = append(marks, "<!subteam^"+m.ID+">")
		}
	}
	if len(marks) == 0 {
		return nil
	}
	return []api.Block{api.NewSectionBlock(api.NewTextBlockObject(api.MarkdownType, strings.Join(marks, " "), false, true), nil, nil)}
}
