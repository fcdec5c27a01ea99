package preview

import (
	"strings"

	"messrelay/channels"
	"messrelay/internal/terminal"
)

var tones = map[channels.Tone]terminal.Style{
	channels.ToneOpen:    terminal.Link,
	channels.ToneUrgent:  terminal.Bad,
	channels.ToneClaimed: terminal.Warn,
	channels.ToneDone:    terminal.Good,
	channels.ToneClosed:  terminal.Dim,
}

// Draw prints the card as its readers would see it.
func (c Card) Draw(out *terminal.Screen) {
	card := c.fitted
	part := func(style terminal.Style, label, text string) {
		for line := range strings.Lines(text) {
			out.Line(tones[card.Tone].Of("│ "), terminal.Bold.Of(label), style.Of(strings.TrimSuffix(line, "\n")))
			label = terminal.Pad("", min(len(label), 2))
		}
	}
	out.Line(terminal.Dim.Of(c.Platform + ": " + c.Name))
	part(terminal.Bold, "", card.Title)
	part(terminal.Plain, "", channels.PlainText(card.Blocks()))
	for _, field := range card.Fields {
		part(terminal.Plain, field.Name+": ", field.Value)
	}
	part(terminal.Dim, "", card.Footer)
	if len(card.Menu.Entries) > 0 {
		part(terminal.Plain, card.Menu.Placeholder+" ▾ ", labels(card.Menu.Entries))
	}
	part(terminal.Plain, "", labels(card.Buttons))
	if c.Overflow != "" {
		out.Line(terminal.Dim.Of("In its thread: "), terminal.Plain.Of(c.Overflow))
	}
}

func labels(buttons []channels.Button) string {
	var all []string
	for _, button := range buttons {
		all = append(all, "["+button.Label+"]")
	}
	return strings.Join(all, " ")
}
