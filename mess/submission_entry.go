package mess

import (
	"slices"
	"strings"
)

var kindKeys = Keys{Known: strings.Split(joinNames(kinds), ", ")}

// requestField returns the field of a request that a key is or resembles, or "".
func requestField(key string) string {
	field, _ := requestKeys.Match(key)
	return field
}

// entryItems reads one map of a message's list. The fields of a request may stand
// in it without the word request, or beside that for want of an indent.
func entryItems(entry Value) (items []Item, err error) {
	if slices.ContainsFunc(entry.Fields(), func(f Field) bool { return requestField(f.Key) == "intent" }) {
		entry = respell(entry, "request")
		body, err := withFields(entry.Get("request"), entry.Without("request").Fields())
		return []Item{{RequestKind, body}}, err
	}
	var beside []Field
	var requests []int
	for _, f := range entry.Fields() {
		known, certain := kindKeys.Match(f.Key)
		switch kind, many := Kind(known), isPlural(bare(f.Key), known); {
		case kind == RequestKind && certain:
			bodies := []Value{f.Value}
			if list := f.Value.Decoded(); many && list.Shape() == ListShape || len(list.Items()) > 1 && !list.isFlat() {
				bodies = list.Items()
			}
			for _, body := range bodies {
				requests, items = append(requests, len(items)), append(items, Item{kind, body})
			}
		case known != "" && (!certain || many):
			return nil, kindKeys.doubt(f.Key, known)
		case known != "":
			items = append(items, Item{kind, f.Value})
		case requestField(f.Key) != "":
			beside = append(beside, f)
		default:
			items = append(items, Item{Kind(f.Key), f.Value})
		}
	}
	if len(requests) != 1 || len(beside) == 0 {
		return append(items, fieldItems(Map(beside...))...), nil
	}
	request := &items[requests[0]]
	request.Body, err = withFields(request.Body, beside)
	return items, err
}

// withFields adds fields to a request's body.
func withFields(body Value, more []Field) (Value, error) {
	if body = body.Decoded(); body.Shape() == TextShape {
		body = Map(Field{"intent", body})
	}
	fields := slices.Concat(body.Fields(), more)
	if i := repeatedKey(fields); i >= 0 {
		return body, refuse(Invalid, "%.80q stands both in the request and beside it; keep one", fields[i].Key)
	}
	return Map(fields...), nil
}
