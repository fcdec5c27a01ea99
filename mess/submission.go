package mess

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Submission is what a sender wrote, checked and sorted by where it goes.
type Submission struct {
	// Requests holds the first message's items for each new thread.
	Requests [][]Item
	Updates  []Update
	Queries  []Value
	Configs  []Value
}

// Update is a message for a thread that exists.
type Update struct {
	// Re is a ref, a message ref, the sender's id or "last". It may be empty.
	Re    string
	Items []Item
	// After counts the submission's requests that stand before it.
	After int
}

// ParseSubmission reads a message as models and people write it: YAML or JSON,
// with or without "MESS:", as a list or a lone map, perhaps in a code fence.
func ParseSubmission(text string, now time.Time, zone *time.Location) (Submission, error) {
	if len(text) > MaxBytes {
		return Submission{}, errTooManyBytes
	}
	if len(text) > MaxTextBytes && len(text)-inlineMediaBytes(text) > MaxTextBytes {
		return Submission{}, errTooMuchText
	}
	documents, err := ParseDocuments([]byte(unfence(text)))
	if err != nil {
		return Submission{}, err
	}
	var s Submission
	for _, document := range documents {
		if err := s.add(document.Value, now, zone); err != nil {
			return Submission{}, err
		}
	}
	if len(s.Requests)+len(s.Updates)+len(s.Queries)+len(s.Configs) == 0 {
		return Submission{}, errNoItems
	}
	if err := s.checkSize(); err != nil {
		return Submission{}, err
	}
	return s, nil
}

var errNoItems = refuse(Invalid, "the message has nothing to act on; send a list of items such as request, status, answer or cancel, as in: - request: {intent: Is the garage door closed?}")

var codeFence = regexp.MustCompile("(?s)^\uFEFF?\\s*(?:```+|~~~+)[\\w-]*[ \\t]*\\r?\\n(.*\\n)[ \\t]*(?:```+|~~~+)\\s*$")

func unfence(text string) string {
	if start := strings.TrimLeft(text, "\uFEFF \t\r\n"); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
		if match := codeFence.FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return text
}

func (s *Submission) add(document Value, now time.Time, zone *time.Location) error {
	items, re, err := splitItems(document)
	if err != nil {
		return err
	}
	var requests, version, unknown []Item
	var updates []Update
	for _, item := range items {
		// Results say ref, so models do. Beside a re it is a field of their own.
		if len(re) == 0 && slices.Contains([]Kind{AnswerKind, ReplyKind, CancelKind, StatusKind}, item.Kind) {
			item.Body = rename(respell(item.Body, "ref", "re"), "ref", "re")
		}
		if item.Body, err = tidyBody(item, now, zone); err != nil {
			return err
		}
		if max(len(re), len(item.Body.Get("re").Items())) > maxRequests {
			return refuse(OverLimit, "re may name at most %d threads; split the message", maxRequests)
		}
		switch item.Kind {
		case VersionKind:
			version = []Item{item}
		case RequestKind:
			requests = append(requests, item)
		case QueryKind:
			s.Queries = append(s.Queries, item.Body)
		case ConfigKind:
			s.Configs = append(s.Configs, item.Body)
		default:
			if slices.Contains(kinds, item.Kind) {
				updates = addressed(updates, item, re, len(s.Requests)+len(requests))
			} else {
				unknown = append(unknown, item)
			}
		}
	}

	if total := len(s.Requests) + len(requests); total > maxRequests {
		return refuse(OverLimit, "a batch holds at most %d requests, and this has %d; split it", maxRequests, total)
	}
	for _, item := range unknown {
		if field := requestField(string(item.Kind)); field != "" && len(requests) > 0 {
			return refuse(Invalid, "%.80q stands outside its request, where it would have no effect; indent it under request, as %s", item.Kind, field)
		}
	}
	for _, request := range requests {
		s.Requests = append(s.Requests, slices.Concat(version, []Item{request}, unknown))
	}
	if len(requests) > 0 {
		unknown = nil
	}
	for _, item := range unknown {
		if len(updates) > 0 || len(re) > 0 || !item.Body.Get("re").IsZero() {
			updates = addressed(updates, item, re, len(s.Requests))
		}
	}
	for _, update := range updates {
		s.Updates = append(s.Updates, Update{update.Re, slices.Concat(version, update.Items), update.After})
	}
	return nil
}

// splitItems returns a message's items, and the targets that it names for all of them.
func splitItems(document Value) (items []Item, re []string, err error) {
	document, _ = respell(document.Decoded(), "mess", "re").under("message", "messages", "items")
	if inner := document.Get("mess"); !inner.IsZero() {
		re, document = rename(document, "ref", "re").Get("re").Strings(), inner
	}
	for _, entry := range document.Decoded().Items() {
		if entry = entry.Decoded(); entry.Shape() != MapShape {
			if entry.IsZero() {
				continue
			}
			if strings.Contains(entry.Scalar(), ":\u00A0") {
				return nil, nil, refuse(Invalid, "an item reads as plain text; %s", noBreakFix)
			}
			return nil, nil, errNoItems
		}
		found, err := entryItems(entry)
		if err != nil {
			return nil, nil, err
		}
		for _, item := range found {
			if name := canonical(string(item.Kind)); name == "re" || name == "ref" && len(re) == 0 && len(found) > 1 && !(Message{Items: found}).Has(RequestKind) {
				re = item.Body.Strings()
			} else {
				items = append(items, item)
			}
		}
	}
	return items, re, nil
}

func fieldItems(entry Value) []Item {
	var items []Item
	for _, f := range entry.Fields() {
		kind := Kind(canonical(f.Key))
		if !slices.Contains(kinds, kind) {
			kind = Kind(f.Key)
		}
		items = append(items, Item{kind, f.Value})
	}
	return items
}

// addressed adds an item to the update for each of its targets. One that names
// none goes where the item before it went.
func addressed(updates []Update, item Item, fallback []string, after int) []Update {
	targets := item.Body.Get("re").Strings()
	if item.Kind != SuggestionKind { // Its targets are part of what it suggests.
		item.Body = item.Body.Without("re")
	}
	switch {
	case len(targets) > 0:
		if len(updates) == 1 && updates[0].Re == "" {
			updates[0].Re = strings.TrimSpace(targets[0])
		}
	case len(fallback) > 0:
		targets = fallback
	case len(updates) > 0:
		targets = []string{updates[len(updates)-1].Re}
	default:
		targets = []string{""}
	}
	for _, target := range targets {
		target = strings.TrimSpace(target)
		i := slices.IndexFunc(updates, func(u Update) bool { return u.Re == target && u.After == after })
		if i < 0 {
			i, updates = len(updates), append(updates, Update{Re: target, After: after})
		}
		updates[i].Items = append(updates[i].Items, item)
	}
	return updates
}
