package channels

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"messrelay/internal/markdown"
)

// Limits is how much a platform takes, as measured by Width.
type Limits struct {
	// Width is the length of text once the adapter has escaped it. It never
	// shrinks when text grows.
	Width func(text string) int
	// Measure is Width for formatted text. If it is nil, the PlainText is measured.
	Measure func([]markdown.Block) int
	// Garbles, which may be nil, reports code that cannot be shown as one exact block.
	Garbles func(markdown.Code) bool

	Title, Body, FieldName, FieldValue, Footer, Label int
	// Card bounds title, body, fields and footer together.
	Card int
	// Remark leaves room for the mentions that stand before the text.
	Remark              int
	Fields, MenuEntries int
	// Inputs is how many one dialog holds, or 0 where there are no dialogs.
	Inputs int

	// Upload is the most bytes that the files of one message may have.
	Upload int64
	// Download, unless it is zero, is the most bytes of a file that the bot can fetch.
	Download int64
	// CardFiles is set if files can stand on the card itself.
	CardFiles bool
}

const ellipsis = "…"

// Cut shortens text to a width, between characters as a reader sees them, and
// marks the cut where there is room to.
func (l Limits) Cut(text string, width int) string {
	head, rest := l.take(text, width, characterLength)
	if rest == "" {
		return head
	}
	// The mark can change how the end is escaped, so measure it in place.
	for room := width - l.Width(ellipsis); room >= 0; room-- {
		head, _ = l.take(head, room, characterLength)
		if marked := strings.TrimRight(head, " \r\n") + ellipsis; l.Width(marked) <= width {
			return marked
		}
	}
	return ""
}

// Split divides text into remarks, none of them blank.
func (l Limits) Split(text string) []string {
	var remarks []string
	for text != "" {
		head, _ := l.take(text, l.Remark, characterLength)
		if head == "" {
			// One character piled with marks can be wider than the limit.
			head, _ = l.take(text, l.Remark, runeLength)
			head = text[:max(len(head), runeLength(text))]
		}
		text = text[len(head):]
		if strings.TrimSpace(head) != "" {
			remarks = append(remarks, head)
		}
	}
	return remarks
}

// take returns a start of text that fits, in whole units, ending at a line or
// word if one is near.
func (l Limits) take(text string, width int, unitLength func(string) int) (head, rest string) {
	// No rune is over four bytes, so more than this can never fit.
	window := text[:min(len(text), 4*max(width, 0)+4)]
	if len(window) == len(text) && l.Width(text) <= width {
		return text, ""
	}
	ends := boundaries(window, unitLength)
	end := l.lastFitting(text, ends, width)
	for _, gap := range []string{"\n", " "} {
		at := strings.LastIndex(text[:end], gap)
		if _, whole := slices.BinarySearch(ends, at+1); whole && at > end*3/4 {
			end = at + 1
			break
		}
	}
	return text[:end], text[end:]
}

func (l Limits) lastFitting(text string, ends []int, width int) int {
	fitting, _ := slices.BinarySearchFunc(ends, width, func(end, width int) int {
		if l.Width(text[:end]) <= width {
			return -1
		}
		return 1
	})
	if fitting == 0 {
		return 0
	}
	return ends[fitting-1]
}

func boundaries(text string, first func(string) int) []int {
	var ends []int
	for at := 0; at < len(text); {
		at += first(text[at:])
		ends = append(ends, at)
	}
	return ends
}

func characterLength(s string) int {
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(s, -1)
	return len(cluster)
}

func runeLength(s string) int {
	for i := range s {
		if i > 0 {
			return i
		}
	}
	return len(s)
}

// Fit cuts a card to the limits, and returns in full, as text, each part that
// it had to cut. Details that it cut are in the card's Uncut instead.
func (l Limits) Fit(card Card) (fitted Card, overflow string) {
	var whole []string
	room := l.Card
	fit := func(text string, width int) string {
		cut := l.Cut(text, min(width, room))
		room -= l.Width(cut)
		return cut
	}
	fitOrSpill := func(text string, width int) string {
		cut := fit(text, width)
		if cut != text {
			whole = append(whole, text)
		}
		return cut
	}

	card.Footer = fit(card.Footer, min(l.Footer, l.Card/8))
	card.Title = fitOrSpill(card.Title, l.Title)
	forBody := room / 2
	if len(card.Fields) == 0 {
		forBody = room
	}
	if len(card.Details) == 0 {
		card.Body = fitOrSpill(card.Body, min(l.Body, forBody))
	} else {
		// The share of details is fixed, so that a later field cuts none that were shown.
		if len(card.Fields) > 0 {
			forBody = l.Card * 2 / 3
		}
		forBody = min(l.Body, forBody, room) - len("\n\n")
		card.Body = fitOrSpill(card.Body, max(forBody/4, forBody-l.measure(card.Details)))
		shown, whole := l.FitDetails(card.Details, forBody-l.Width(card.Body), card.More)
		if !whole {
			card.Uncut = card.Details
		}
		card.Details, room = shown, room-l.measure(shown)-len("\n\n")
	}

	// The last fields say who holds the request and how it ended, so every field
	// gets its share and the surplus is dropped from the middle.
	fields := slices.Clone(card.Fields)
	if surplus := len(fields) - l.Fields; surplus > 0 {
		from := l.Fields / 2
		for _, f := range fields[from : from+surplus] {
			whole = append(whole, f.Name+": "+f.Value)
		}
		fields = slices.Delete(fields, from, from+surplus)
	}
	for i, f := range fields {
		share := max(room/(len(fields)-i), room-minFieldShare*(len(fields)-i-1))
		fields[i].Name = fit(f.Name, min(l.FieldName, share/2))
		fields[i].Value = fit(f.Value, min(l.FieldValue, share-l.Width(fields[i].Name)))
		if fields[i] != f {
			whole = append(whole, f.Name+": "+f.Value)
		}
	}
	card.Fields = fields

	card.Buttons = l.FitButtons(card.Buttons)
	card.Menu.Placeholder = l.Cut(card.Menu.Placeholder, l.Label)
	card.Menu.Entries = l.FitButtons(card.Menu.Entries[:min(len(card.Menu.Entries), l.MenuEntries)])
	return card, strings.Join(whole, "\n\n")
}

// minFieldShare is the width that a long field leaves for each one after it.
const minFieldShare = 120

// FitButtons cuts labels to the limit.
func (l Limits) FitButtons(buttons []Button) []Button {
	buttons = slices.Clone(buttons)
	for i := range buttons {
		buttons[i].Label = l.Cut(buttons[i].Label, l.Label)
	}
	return buttons
}
