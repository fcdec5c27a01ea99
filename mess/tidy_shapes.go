package mess

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads a value in the shapes that models and their clients give it.

// pythonStart is how Python prints a list or a map of strings.
var pythonStart = regexp.MustCompile(`^[\[{][\s\[{]*'`)

// Decoded returns the list or the map that a text spells, or else v.
func (v Value) Decoded() Value {
	text := strings.TrimSpace(v.Scalar())
	isJSON := (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && json.Valid([]byte(text))
	if isJSON || pythonStart.MatchString(text) {
		if documents, err := ParseDocuments([]byte(text)); err == nil && len(documents) == 1 && documents[0].Value.depth() <= decodedDepth {
			return documents[0].Value
		}
	}
	return v
}

// decodedDepth leaves room, within a message's nesting, for where the text stood.
const decodedDepth = 16

func (v Value) depth() (deepest int) {
	for _, item := range v.items {
		deepest = max(deepest, 1+item.depth())
	}
	for _, f := range v.fields {
		deepest = max(deepest, 1+f.Value.depth())
	}
	return deepest
}

// isFlat reports whether v is a scalar or a list of them.
func (v Value) isFlat() bool { return len(v.fields) == 0 && v.depth() <= 1 }

// Unwrapped returns the one value in a list, or in a map such as {type: text, text: …}
// or {key: …}. Anything else it returns as it is.
func (v Value) Unwrapped(key string) Value {
	if len(v.items) == 1 {
		return v.items[0].Unwrapped(key)
	}
	if inner, wrapped := v.under(key, "value", "text", "content"); wrapped {
		return inner.Unwrapped(key)
	}
	return v
}

// under returns what a map holds, if it has nothing but one of the keys and perhaps a type.
func (v Value) under(keys ...string) (Value, bool) {
	if len(v.fields) > 2 {
		return v, false
	}
	if fields := v.Without("type").Fields(); len(fields) == 1 && slices.Contains(keys, canonical(fields[0].Key)) {
		return fields[0].Value, true
	}
	return v, false
}

// Prose returns a value that should have been text as text.
func (v Value) Prose(key string) string {
	if v = v.Unwrapped(key); v.Shape() != ListShape {
		return v.Outline()
	}
	lines := make([]string, len(v.items))
	for i, item := range v.items {
		lines[i] = item.Unwrapped(key).Outline()
	}
	return strings.Join(lines, "\n")
}

// Flag is Truth for a field, which may also hold 1 or 0.
func (v Value) Flag() (truth, ok bool) {
	if digit := strings.TrimSpace(v.Scalar()); digit == "1" || digit == "0" {
		return digit == "1", true
	}
	return v.Truth()
}

// IsBlank reports whether v is empty, or a client's word for nothing.
func (v Value) IsBlank() bool {
	return len(v.items)+len(v.fields) == 0 && slices.Contains([]string{"", "null", "undefined", "None"}, strings.TrimSpace(v.text))
}

// unwrappedList returns the list in a text or a wrapper, or else the lone value.
func (v Value) unwrappedList(key string) Value {
	v = v.Decoded()
	if len(v.items) == 1 {
		if inner := v.items[0].Decoded(); inner.Shape() == ListShape {
			return inner.unwrappedList(key)
		}
	}
	if inner, wrapped := v.under(key, "items", "item", "values", "value"); wrapped && inner.Decoded().Shape() == ListShape {
		return inner.unwrappedList(key)
	}
	var items []Value
	for i, f := range v.fields {
		if f.Key != strconv.Itoa(i) {
			return v
		}
		items = append(items, f.Value)
	}
	if v.Shape() == MapShape {
		return List(items...)
	}
	return v
}

var nameSeparators = regexp.MustCompile(`\s*[,;|\n]\s*`)

// Names returns a list of single words, which may have come as one text.
func (v Value) Names(key string) (names []Value) {
	for _, item := range v.unwrappedList(key).Items() {
		words := nameSeparators.Split(strings.Trim(item.Scalar(), "[] \n"), -1)
		if item.Shape() == TextShape && !strings.Contains(strings.Join(words, ""), " ") {
			names = append(names, Texts(words...).Items()...)
		} else {
			names = append(names, item.Decoded())
		}
	}
	return slices.DeleteFunc(names, Value.IsBlank)
}

// named splits a map such as {label: Red, description: Warm} into the text under
// the first of the keys that it has, and the rest.
func (v Value) named(keys ...string) (name string, rest Value) {
	v = respell(v, keys...)
	for _, key := range keys {
		if name := strings.TrimSpace(v.Get(key).Scalar()); name != "" {
			return name, v.Without(key)
		}
	}
	return "", v
}

// description is what is left of a named map, as words.
func (v Value) description() string {
	var parts []string
	for _, f := range v.fields {
		switch text := f.Value.String(); {
		case text == "":
		case slices.Contains([]string{"description", "detail", "details", "text", "value", "hint", "label"}, canonical(f.Key)):
			parts = append(parts, text)
		default:
			parts = append(parts, strings.ReplaceAll(f.Key, "_", " ")+" "+text)
		}
	}
	return strings.Join(parts, ", ")
}

// withList returns the map with a list set, or without the key if that is empty.
func withList(v Value, key string, items []Value) Value {
	if len(items) == 0 {
		return v.Without(key)
	}
	return v.With(key, List(items...))
}
