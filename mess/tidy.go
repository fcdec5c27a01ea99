package mess

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// shorthands name the field that an item's body means when it is no map.
var shorthands = map[Kind]string{
	StatusKind: "code", ResponseKind: "content", AnswerKind: "value", ReplyKind: "text", CancelKind: "reason", QueryKind: "type",
}

// itemKeys has the fields that mean something in those kinds of item.
var itemKeys = map[Kind]Keys{
	StatusKind:   {Known: []string{"code", "status", "re", "id", "message"}},
	ResponseKind: {Known: []string{"content", "context", "re", "id", "message"}},
	AnswerKind:   {Known: []string{"value", "confirm", "accept", "context", "re", "id", "message"}, Other: confirmNames("value")},
	ReplyKind:    {Known: []string{"text", "confirm", "accept", "answers", "reason", "context", "re", "id", "message"}, Other: confirmNames("text")},
	CancelKind:   {Known: []string{"reason", "re", "id", "message"}},
	QueryKind:    {Known: append([]string{"type", "filter"}, filterKeys.Known...), Other: filterKeys.Other},
}

func confirmNames(words string) map[string]string {
	return map[string]string{"answer": words, "confirmed": "confirm", "confirmation": "confirm"}
}

var filterKeys = Keys{Known: []string{"re", "status", "executor", "since", "tags", "cursor"}, Other: map[string]string{"ref": "re"}}

func tidyBody(item Item, now time.Time, zone *time.Location) (Value, error) {
	if item.Kind == RequestKind {
		return tidyRequest(item.Body, now, zone)
	}
	keys, known := itemKeys[item.Kind]
	if !known {
		return item.Body, nil
	}
	body, field := item.Body, shorthands[item.Kind]
	if decoded := body.Decoded(); !decoded.Get("re").IsZero() {
		body = decoded
	}
	switch body.Shape() {
	case MapShape:
	case NullShape:
		body = Map()
	default:
		body = Map(Field{field, body})
	}
	body, err := keys.Correct(body)
	if err != nil {
		return body, fmt.Errorf("%s: %w", item.Kind, err)
	}
	if re := body.Get("re").Decoded(); !re.IsZero() {
		body = body.With("re", re)
	}
	switch item.Kind {
	case StatusKind:
		code, err := ParseStatus(cmp.Or(body.Get("code").Prose("code"), body.Get("status").Prose("code")))
		return body.Without("status").With("code", Text(string(code))), err
	case QueryKind:
		return tidyQuery(body)
	case CancelKind:
		return body, nil
	case ResponseKind:
		body = tidyEntries(body, "content")
	default:
		if body, err = tidyTruth(tidyEntries(body, "context"), "confirm"); err != nil {
			return body, err
		}
	}
	if len(bodyEntries(body)) == 0 && body.Get("confirm").IsZero() {
		return body, refuse(Invalid, "the %s says nothing; give it a %s", item.Kind, field)
	}
	return body, nil
}

// tidyQuery gathers the filter's fields, which would filter nothing where they stand beside it.
func tidyQuery(body Value) (Value, error) {
	filter, err := filterKeys.Correct(body.Get("filter").Decoded())
	if err != nil {
		return body, fmt.Errorf("filter: %w", err)
	}
	body = body.With("filter", filter)
	for _, key := range filterKeys.Known {
		body = lower(body, key, "filter")
	}
	for _, key := range []string{"status", "tags"} {
		body = body.With("filter", withList(body.Get("filter"), key, body.Get("filter").Get(key).Names(key)))
	}
	return body, nil
}

// respell gives these keys their proper spelling, whatever their letter case.
func respell(v Value, keys ...string) Value {
	for _, f := range v.Fields() {
		if proper := canonical(f.Key); proper != f.Key && slices.Contains(keys, proper) {
			v = rename(v, f.Key, proper)
		}
	}
	return v
}

// rename changes a key in its place, unless the new one is taken.
func rename(v Value, from, to string) Value {
	i := v.index(from)
	if i < 0 || v.index(to) >= 0 {
		return v
	}
	fields := slices.Clone(v.fields)
	fields[i].Key = to
	return Map(fields...)
}

// listify makes a list of a field that holds one value, or a list in JSON text.
func listify(v Value, key string) Value {
	given := v.Get(key)
	if given.IsZero() || given.Shape() == ListShape {
		return v
	}
	if text := strings.TrimSpace(given.Scalar()); strings.HasPrefix(text, "[") && json.Valid([]byte(text)) {
		if list, err := readJSON([]byte(text), newBudget()); err == nil {
			return v.With(key, list)
		}
	}
	if given.Shape() == TextShape && strings.TrimSpace(given.Scalar()) == "" {
		return v.Without(key)
	}
	return v.With(key, List(given))
}

// tidyTruth makes a boolean of a field that says yes or no.
func tidyTruth(v Value, key string) (Value, error) {
	given := v.Get(key)
	if given.IsZero() {
		return v, nil
	}
	truth, ok := given.Decoded().Unwrapped(key).Flag()
	if !ok {
		return v, refuse(Invalid, "%s must be true or false, not %q", key, given.String())
	}
	return v.With(key, Bool(truth)), nil
}
