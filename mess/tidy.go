package mess

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// shorthands name the field that an item's body means when it is no map.
var shorthands = map[Kind]string{
	StatusKind: "code", ResponseKind: "content", AnswerKind: "value", ReplyKind: "text", CancelKind: "reason", QueryKind: "type",
}

func tidyBody(item Item, now time.Time, zone *time.Location) (Value, error) {
	if item.Kind == RequestKind {
		return tidyRequest(item.Body, now, zone)
	}
	field, known := shorthands[item.Kind]
	if !known {
		return item.Body, nil
	}
	body := respell(item.Body, field, "re", "id", "message", "confirm", "accept", "filter")
	switch body.Shape() {
	case MapShape:
	case NullShape:
		body = Map()
	default:
		body = Map(Field{field, body})
	}
	switch item.Kind {
	case StatusKind:
		code, err := ParseStatus(cmp.Or(body.Get("code").String(), body.Get("status").String()))
		return body.Without("status").With("code", Text(string(code))), err
	case ResponseKind:
		body = listify(body, "content")
	case ReplyKind, AnswerKind:
		var err error
		if body, err = tidyTruth(listify(body, "context"), "confirm"); err != nil {
			return body, err
		}
	}
	if item.Kind != CancelKind && item.Kind != QueryKind && len(bodyEntries(body)) == 0 && body.Get("confirm").IsZero() {
		return body, refuse(Invalid, "the %s says nothing; give it a %s", item.Kind, field)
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
	truth, ok := given.Truth()
	if !ok {
		return v, refuse(Invalid, "%s must be true or false, not %q", key, given.String())
	}
	return v.With(key, Bool(truth)), nil
}
