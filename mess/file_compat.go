package mess

import (
	"cmp"
	"slices"
	"strings"
)

// forOtherTools respells items so that the other MESS tools show all that they
// say. Doing it twice changes nothing more, which identity depends on.
func forOtherTools(items []Item) []Item {
	items = oneOfEachKind(readItems(ItemList(items)))
	if cancel, ok := (Message{Items: items}).Find(CancelKind); ok {
		i := slices.IndexFunc(items, func(item Item) bool { return item.Kind == StatusKind })
		if i < 0 {
			i, items = len(items), append(items, StatusItem(Cancelled, ""))
		}
		if items[i].status() == Cancelled {
			items[i].Body = alsoSaying(items[i].Body, cancel.Get("reason").String())
		}
	}
	for i, item := range items {
		if item.Body.Shape() != MapShape {
			continue
		}
		body := item.Body
		switch item.Kind {
		case RequestKind:
			body = requestForOtherTools(body)
		case StatusKind:
			body = alsoSaying(body, body.Get("reason").String(), body.Get("action").String(), body.Get("consequences").String())
			for _, entry := range bodyEntries(Map(Field{"questions", body.Get("questions")})) {
				body = alsoSaying(body, Words([]Entry{entry}))
			}
		case ResponseKind:
			if values := body.Get("values"); values.Shape() == MapShape && body.Get("content").IsZero() {
				body = body.With("content", Texts(values.Outline())) // The web client shows only content.
			}
		case AnswerKind, ReplyKind:
			body = withWords(body, shorthands[item.Kind])
		}
		items[i].Body = body
	}
	return mapEntryLists(items, func(key string, list []Value) []Value {
		return plainEntries(list, key == "context")
	})
}

// oneOfEachKind folds items of a kind into the first, whose fields the later ones override.
func oneOfEachKind(items []Item) []Item {
	var folded []Item
	for _, item := range items {
		i := slices.IndexFunc(folded, func(other Item) bool { return other.Kind == item.Kind })
		switch {
		case i < 0:
			folded = append(folded, item)
		case item.Body.Shape() != MapShape:
			folded[i] = item
		default:
			for _, f := range item.Body.Fields() {
				if f.Key == "content" {
					f.Value = List(slices.Concat(folded[i].Body.Get(f.Key).Items(), f.Value.Items())...)
				}
				folded[i].Body = folded[i].Body.With(f.Key, f.Value)
			}
		}
	}
	return folded
}

// alsoSaying adds to a status's message those of the texts that it lacks.
func alsoSaying(status Value, texts ...string) Value {
	for _, text := range texts {
		if message := status.Get("message").String(); !strings.Contains(normalText(message), normalText(text)) {
			status = status.With("message", Text(strings.TrimSpace(message+"\n"+text)))
		}
	}
	return status
}

// withWords makes a string of the one field of an answer that the web client shows.
func withWords(body Value, field string) Value {
	if given := body.Get(field); given.Shape() == TextShape && strings.TrimSpace(given.Scalar()) != "" {
		return body
	}
	var words []string
	if confirm, given := body.Get("confirm").Truth(); given && confirm {
		words = append(words, "Yes, go ahead.")
	} else if given {
		words = append(words, "No, do not go ahead.")
	}
	words = append(words, Words(bodyEntries(body.Without("content", "context"))))
	return body.With(field, Text(cmp.Or(strings.TrimSpace(strings.Join(words, " ")), "See below.")))
}

func requestForOtherTools(body Value) Value {
	for _, key := range []string{"context", "response_hint", "requires"} {
		body = listify(body, key)
	}
	// The web client reads one name for them, and the notifier the other.
	if listed := body.Get("required_capabilities").Items(); len(listed) > 0 && len(body.Get("requires").Items()) == 0 {
		body = body.With("requires", List(listed...))
	}
	var ids []string
	for _, need := range needs(body.Get("requires"), strings.TrimSpace) {
		ids = append(ids, need.Name)
	}
	if len(ids) > 0 {
		body = body.With("required_capabilities", Texts(ids...))
	}
	return body
}

// plainEntries gives each entry one key, and makes strings of those that the
// web client would skip or fail on: in context, all but files.
func plainEntries(list []Value, context bool) []Value {
	var plain []Value
	for _, entry := range list {
		if entry.Shape() != MapShape {
			if text := entry.String(); strings.TrimSpace(text) != "" {
				plain = append(plain, Text(text))
			}
		}
		for _, f := range entry.Fields() {
			if f.Key == "location" {
				f.Value = withNumbers(f.Value, "lat", "lng", "accuracy")
			}
			placed := isNumber(f.Value.Get("lat")) && isNumber(f.Value.Get("lng"))
			skipped := f.Key == TextEntry || f.Key == "confirmation" || f.Key == "location" && !placed
			if words := labelledWords(f); words != "" && !context {
				plain = append(plain, Text(words))
			} else if single := Map(f); isMedia(single) || !context && !skipped {
				plain = append(plain, single)
			} else if text := Words(entries(single)); text != "" {
				plain = append(plain, Text(text))
			}
		}
	}
	return plain
}

func isNumber(v Value) bool {
	_, isTruth := v.Truth()
	return !isTruth && isLiteral(v.Scalar())
}

func withNumbers(v Value, keys ...string) Value {
	for _, key := range keys {
		if isNumber(v.Get(key)) {
			v = v.With(key, literal(v.Get(key).Scalar()))
		}
	}
	return v
}
