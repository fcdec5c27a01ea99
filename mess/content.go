package mess

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Entry is one piece of a request's context, or of what a message says.
type Entry struct {
	// Kind is "text", a key of the protocol such as "image" or "location", or the
	// name of the field that the entry comes from.
	Kind string
	// Text is the entry for people to read. It is empty for an attachment.
	Text string
	// From is who wrote a quotation, if that is known.
	From string
	// File is the name of the thread's attachment, if the entry is one.
	File string
	// Value is what stood under the key.
	Value Value
}

// TextEntry is the Kind of plain words.
const TextEntry = "text"

const quoteEntry = "quote"

// Quotation makes the entry for words that a sender only passes on. from may be empty.
func Quotation(from, text string) Value {
	return Map(Field{quoteEntry, Map().WithText("from", from).With("text", Text(text))})
}

// quoted marks each line of a quotation, so that none can pass for the sender's own.
func (e Entry) quoted() Entry {
	if e.Kind == quoteEntry && e.Value.Get("text").Shape() == TextShape && len(e.Value.Without("from", "text").Fields()) == 0 {
		e.From = strings.Join(strings.Fields(e.Value.Get("from").Scalar()), " ")
		e.Text = "> " + lineEnds.ReplaceAllString(e.Value.Get("text").Scalar(), "\n> ")
	}
	return e
}

// labelledKinds are the entries, beside text, that a person's message may hold.
var labelledKinds = []string{quoteEntry, "table", "transcript", "poll", "sticker", "link", "caption", "error"}

// labelledWords puts such an entry in words, and gives "" for any other.
func labelledWords(f Field) string {
	if !slices.Contains(labelledKinds, f.Key) {
		return ""
	}
	return Words(Message{Items: []Item{ResponseItem(Map(f))}}.Content())
}

var lineEnds = regexp.MustCompile(`\r\n|[\n\v\f\r\x{85}\x{2028}\x{2029}]`)

func entries(list Value) []Entry {
	var all []Entry
	for _, item := range list.Items() {
		if item.Shape() != MapShape {
			all = appendEntry(all, TextEntry, item)
		}
		for _, f := range item.Fields() {
			all = appendEntry(all, f.Key, f.Value)
		}
	}
	return all
}

func appendEntry(all []Entry, kind string, v Value) []Entry {
	entry := Entry{Kind: kind, Text: v.String(), Value: v}
	switch {
	case isMediaKind(kind) && v.Get("file").Scalar() != "":
		entry.File, entry.Text = v.Get("file").Scalar(), ""
	case kind == "error" && v.Get("message").Scalar() != "":
		entry.Text = v.Get("message").Scalar()
	case strings.TrimSpace(entry.Text) == "":
		return all
	}
	return append(all, entry)
}

// spokenFields hold words. Other fields are shown under their names.
var spokenFields = []string{"message", "reason", "notes", "value", "text", "action"}

// silentFields are bookkeeping.
var silentFields = []string{"code", "re", "id", "executor", "completed_at", "expired_at", "confirm", "edited"}

// Content returns everything that m says, wherever the protocol and other
// tools put it. Words repeated in a second field are given once.
func (m Message) Content() []Entry {
	if m.Ignored {
		return nil
	}
	var all []Entry
	for _, item := range m.Items {
		if item.Kind == ApprovalKind && m.Vote != "" {
			continue
		}
		switch item.Kind {
		case VersionKind, AckKind, RequestKind:
		case StatusKind, ResponseKind, AnswerKind, ReplyKind, CancelKind, DeclineKind:
			all = append(all, bodyEntries(item.Body)...)
		default:
			all = appendEntry(all, string(item.Kind), item.Body)
		}
	}
	for i, e := range all {
		all[i] = e.quoted()
	}
	said := map[string]bool{}
	return slices.DeleteFunc(all, func(e Entry) bool {
		if e.Kind != TextEntry {
			return false
		}
		repeated := said[e.Text]
		said[e.Text] = true
		return repeated
	})
}

// ContentForPeople is Content without a confirmation that stands beside text,
// since a yes or no is sent both as a word and as a confirmation.
func (m Message) ContentForPeople() []Entry {
	content := m.Content()
	if !slices.ContainsFunc(content, func(e Entry) bool { return e.Kind == TextEntry }) {
		return content
	}
	return slices.DeleteFunc(content, func(e Entry) bool { return e.Kind == "confirmation" })
}

func bodyEntries(body Value) []Entry {
	if body.Shape() != MapShape {
		return entries(body)
	}
	var all []Entry
	for _, f := range body.Fields() {
		switch {
		case f.Key == "content" || f.Key == "context":
			all = append(all, entries(f.Value)...)
		case f.Key == "questions":
			for _, q := range f.Value.Items() {
				all = appendEntry(all, TextEntry, Text(cmp.Or(q.Get("question").Scalar(), q.String())))
				all = appendEntry(all, "options", q.Get("options"))
			}
		case slices.Contains(spokenFields, f.Key):
			all = appendEntry(all, TextEntry, f.Value)
		case !slices.Contains(silentFields, f.Key):
			all = appendEntry(all, f.Key, f.Value)
		}
	}
	return all
}

// Words joins the entries that are not attachments, one a line, each but plain
// text under its kind.
func Words(content []Entry) string {
	var lines []string
	for _, e := range content {
		switch {
		case e.File != "":
		case e.Kind == TextEntry:
			lines = append(lines, e.Text)
		default:
			label, gap := strings.ReplaceAll(e.Kind, "_", " "), " "
			if e.From != "" {
				label += " from " + e.From
			}
			if e.Kind == quoteEntry || strings.Contains(e.Text, "\n") {
				gap = "\n"
			}
			lines = append(lines, label+":"+gap+e.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// mapEntryLists returns the items with each context and content list replaced.
func mapEntryLists(items []Item, replace func(key string, list []Value) []Value) []Item {
	items = slices.Clone(items)
	for i, item := range items {
		if !slices.Contains(kinds, item.Kind) {
			continue
		}
		for _, key := range []string{"context", "content"} {
			if list := item.Body.Get(key).Items(); len(list) > 0 {
				items[i].Body = items[i].Body.With(key, List(replace(key, slices.Clone(list))...))
			}
		}
	}
	return items
}

// mapEntries returns the items with each entry of their context and content replaced.
func mapEntries(items []Item, replace func(entry Value) Value) []Item {
	return mapEntryLists(items, func(_ string, list []Value) []Value {
		for i, entry := range list {
			list[i] = replace(entry)
		}
		return list
	})
}
