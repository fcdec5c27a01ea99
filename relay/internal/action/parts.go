package action

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
)

// A line such as ">5 kg" or ">= 3" is a comparison, and quotes nobody.
var quotedLine = regexp.MustCompile(`^[\s\p{Zs}]*[>＞](?: |$|([^=\p{Nd}]))`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n")

// splitQuotes takes the block quotes out of what a person typed.
func splitQuotes(text string) (own string, quotes []channels.Part) {
	var ownLines, quoted []string
	endQuote := func() {
		if words := strings.TrimSpace(strings.Join(quoted, "\n")); words != "" {
			quotes = append(quotes, channels.Part{Kind: channels.Quote, Text: words})
		}
		quoted = nil
	}
	inCode, toTheEnd := false, false
	for line := range strings.SplitSeq(lineEnds.Replace(text), "\n") {
		switch mark := quotedLine.FindStringSubmatch(line); {
		case toTheEnd:
			quoted = append(quoted, line)
		case mark == nil || inCode:
			endQuote()
			ownLines, inCode = append(ownLines, line), inCode != (strings.Count(line, "```")%2 == 1)
		case strings.HasPrefix(line, ">>> "):
			quoted, toTheEnd = append(quoted, line[len(">>> "):]), true
		default:
			quoted = append(quoted, mark[1]+line[len(mark[0]):])
		}
	}
	endQuote()
	return strings.TrimSpace(strings.Join(ownLines, "\n")), quotes
}

// Unread names the parts of a message that could not be passed on.
func Unread(parts []channels.Part) []string {
	var names []string
	for _, part := range parts {
		if part.Kind == channels.Unreadable {
			names = append(names, part.Text)
		}
	}
	return names
}

// PartsInWords is what the agent reads of a message's parts.
func PartsInWords(parts []channels.Part) string {
	return mess.Words(mess.Message{Items: []mess.Item{mess.ResponseItem(partEntries(parts)...)}}.Content())
}

func partEntries(parts []channels.Part) []mess.Value {
	var entries []mess.Value
	for _, part := range parts {
		switch part.Kind {
		case channels.Unreadable:
			entries = append(entries, errorEntry("unreadable", "The message also held "+cmp.Or(part.Text, "something")+", which could not be read."))
		case channels.Quote:
			entries = append(entries, mess.Quotation(part.From, part.Text))
		default:
			entries = append(entries, mess.Map().With(string(part.Kind), mess.Text(part.Text)))
		}
	}
	return entries
}

func errorEntry(code, message string) mess.Value {
	return mess.Map().With("error", mess.Map().WithText("code", code).WithText("message", message))
}

func (in Input) hasPart(kinds ...channels.PartKind) bool {
	return slices.ContainsFunc(in.Parts, func(p channels.Part) bool { return slices.Contains(kinds, p.Kind) })
}

// isPartial reports whether some of the message did not reach us.
func (in Input) isPartial() bool { return len(in.Lost) > 0 || in.hasPart(channels.Unreadable) }

// hasOwnAnswer reports whether a reply holds more than a quotation, a sticker, a poll or a preview.
func (in Input) hasOwnAnswer() bool {
	if own, _ := splitQuotes(in.Text); own != "" || !in.Location.IsZero() {
		return true
	}
	// The rest of a forwarded message comes with it.
	return !in.hasPart(channels.Quote) && (len(in.Files) > 0 || in.hasPart(channels.Table))
}
