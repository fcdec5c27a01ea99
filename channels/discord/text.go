package discord

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// code matches the spans in which Discord shows all markup as it was typed.
const code = "```(?s:.+?)```|``(?s:.+?)``|`[^`]+`"

var (
	// widget matches what Discord's apps draw in place of its markup: the kind and an ID
	// or a time, a link without a preview, or a page of the server.
	widget = regexp.MustCompile(code + `|\\?<(?:(@!?|@&|#|t:|a?:\w+:|/[^:<>]+:)(-?\d+)(?::[a-zA-Z])?|(https?://[^\s<>]+)|id:([a-z-]+)(?::\d+)?)>`)
	// longQuote matches the mark that makes all the rest of a message a quotation.
	longQuote = regexp.MustCompile(code + `|(?m:^( *>>> ))`)

	firstMention = regexp.MustCompile(`^\s*<@([!&]?)(\d+)>[,:]?`)
	lastMention  = regexp.MustCompile(`(?:^|[^\\])(<@([!&]?)(\d+)>)\s*$`)
)

// readable is text of a message as its author saw it.
func (p *Platform) readable(ctx context.Context, text string, c content, guild string) string {
	return widget.ReplaceAllStringFunc(quoteEachLine(text), func(markup string) string {
		if strings.HasPrefix(markup, `\`) {
			return markup[1:]
		}
		match := widget.FindStringSubmatch(markup)
		switch kind, id, link, page := match[1], match[2], match[3], match[4]; {
		case page != "":
			return "#" + page
		case kind == "":
			return cmp.Or(link, markup)
		case kind == "@&":
			return "@" + cmp.Or(p.role(ctx, guild, id).Name, id)
		case kind[0] == '@':
			return "@" + cmp.Or(c.nameOf(id), id)
		case kind == "#":
			// A channel that the bot cannot see keeps its number.
			named, _ := p.room(ctx, id)
			return "#" + cmp.Or(named.name, id)
		case kind == "t:":
			seconds, _ := strconv.ParseInt(id, 10, 64)
			return time.Unix(seconds, 0).UTC().Format(time.RFC3339)
		case kind[0] == '/':
			return strings.TrimSuffix(kind, ":")
		default:
			return strings.TrimPrefix(kind, "a") // a custom emoji, perhaps animated
		}
	})
}

func quoteEachLine(text string) string {
	for _, match := range longQuote.FindAllStringSubmatchIndex(text, -1) {
		if start, end := match[2], match[3]; start >= 0 {
			return text[:start] + "> " + strings.ReplaceAll(text[end:], "\n", "\n> ")
		}
	}
	return text
}

func (c content) nameOf(user string) string {
	for _, m := range c.Mentions {
		if m.ID == user {
			return personOf(m.User, m.Member).Name
		}
	}
	return ""
}

// namesBot reports whether a mention, whose sign is & for a role, means the bot.
func (p *Platform) namesBot(ctx context.Context, guild, bot, sign, id string) bool {
	return id == bot || sign == "&" && p.role(ctx, guild, id).Tags.Bot == bot
}

// withoutBot drops a mention of the bot from the start and the end of a text.
func (p *Platform) withoutBot(ctx context.Context, text, guild, bot string) string {
	if m := firstMention.FindStringSubmatch(text); m != nil && p.namesBot(ctx, guild, bot, m[1], m[2]) {
		text = strings.TrimSpace(text[len(m[0]):])
	}
	if m := lastMention.FindStringSubmatch(text); m != nil && p.namesBot(ctx, guild, bot, m[2], m[3]) {
		text = strings.TrimRight(text[:strings.LastIndex(text, m[1])], ", \n")
	}
	return text
}

// isToBot reads the text too, since a role that a person may not ping is not among
// a message's mentions.
func (p *Platform) isToBot(ctx context.Context, m message, in room, bot string) bool {
	roles := slices.Clone(m.MentionedRoles)
	for _, match := range widget.FindAllStringSubmatch(m.Text, -1) {
		if match[1] == "@&" && match[0][0] != '\\' {
			roles = append(roles, match[2])
		}
	}
	return in.isDirect() || slices.ContainsFunc(m.Mentions, func(who mentioned) bool { return who.ID == bot }) ||
		slices.ContainsFunc(roles, func(id string) bool { return p.namesBot(ctx, in.guild, bot, "&", id) })
}
