package mess

import (
	"slices"
	"strconv"
	"strings"
)

// Value is an immutable piece of YAML or JSON. Maps keep their order, and
// numbers their spelling. The zero Value is null, and every method accepts it.
type Value struct {
	shape  Shape
	text   string
	items  []Value
	fields []Field
	// fence holds the comment lines that YAML puts around this value.
	fence *[2]string
}

// Shape is what a Value is.
type Shape uint8

// The shapes. A literal is a number or a boolean.
const (
	NullShape Shape = iota
	TextShape
	LiteralShape
	ListShape
	MapShape
)

// Field is an entry of a map.
type Field struct {
	Key   string
	Value Value
}

// Text makes a string. Bytes that are not UTF-8 become U+FFFD.
func Text(s string) Value {
	return Value{shape: TextShape, text: strings.ToValidUTF8(s, "\uFFFD")}
}

// Int makes a whole number.
func Int(n int64) Value { return literal(strconv.FormatInt(n, 10)) }

// Float makes a number, which must be finite.
func Float(f float64) Value { return literal(strconv.FormatFloat(f, 'f', -1, 64)) }

// Bool makes a boolean.
func Bool(b bool) Value { return literal(strconv.FormatBool(b)) }

func literal(spelling string) Value { return Value{shape: LiteralShape, text: spelling} }

// List makes a list.
func List(items ...Value) Value {
	if len(items) == 0 {
		items = nil
	}
	return Value{shape: ListShape, items: items}
}

// Texts makes a list of strings.
func Texts(texts ...string) Value {
	var items []Value
	for _, s := range texts {
		items = append(items, Text(s))
	}
	return List(items...)
}

// Map makes a map. Its keys must differ.
func Map(fields ...Field) Value {
	if len(fields) == 0 {
		fields = nil
	}
	return Value{shape: MapShape, fields: fields}
}

// Shape says what v is.
func (v Value) Shape() Shape { return v.shape }

// IsZero reports whether v is null.
func (v Value) IsZero() bool { return v.shape == NullShape }

// Scalar returns a string, or a literal as it was written, or else "".
func (v Value) Scalar() string { return v.text }

// Items returns a list's items. Any other value but null counts as a list of itself.
func (v Value) Items() []Value {
	if v.shape == ListShape || v.shape == NullShape {
		return v.items
	}
	return []Value{v}
}

// Fields returns a map's entries, which the caller must not change.
func (v Value) Fields() []Field { return v.fields }

// Get returns the value under a key, or null.
func (v Value) Get(key string) Value {
	if i := v.index(key); i >= 0 {
		return v.fields[i].Value
	}
	return Value{}
}

func (v Value) index(key string) int {
	for i := range v.fields { // IndexFunc would copy each field.
		if v.fields[i].Key == key {
			return i
		}
	}
	return -1
}

// With returns the map with a key set, in its old place if it had one.
func (v Value) With(key string, value Value) Value {
	fields := slices.Clone(v.fields)
	if i := v.index(key); i >= 0 {
		fields[i].Value = value
	} else {
		fields = append(fields, Field{key, value})
	}
	return Map(fields...)
}

// WithText is With for a string, and does nothing if that is empty.
func (v Value) WithText(key, text string) Value {
	if text == "" {
		return v
	}
	return v.With(key, Text(text))
}

// Without returns the map without these keys.
func (v Value) Without(keys ...string) Value {
	if v.shape != MapShape {
		return v
	}
	return Map(slices.DeleteFunc(slices.Clone(v.fields), func(f Field) bool {
		return slices.Contains(keys, f.Key)
	})...)
}

// Truth reads a boolean in any of the ways that people spell one.
func (v Value) Truth() (truth, ok bool) {
	switch strings.ToLower(strings.TrimSpace(v.text)) {
	case "true", "yes", "y", "on":
		return true, true
	case "false", "no", "n", "off":
		return false, true
	}
	return false, false
}

// MapText returns v with every string and key replaced.
func (v Value) MapText(replace func(string) string) Value {
	if v.shape == TextShape {
		v.text = replace(v.text)
	}
	v.items = slices.Clone(v.items)
	for i, item := range v.items {
		v.items[i] = item.MapText(replace)
	}
	fields := v.fields
	v.fields = nil
	taken := make(map[string]bool, len(fields))
	for _, f := range fields {
		key := replace(f.Key)
		for taken[key] {
			key += "_"
		}
		taken[key] = true
		v.fields = append(v.fields, Field{key, f.Value.MapText(replace)})
	}
	return v
}

// Between returns v with a one-line comment above and below it in YAML.
func (v Value) Between(above, below string) Value {
	v.fence = &[2]string{above, below}
	return v
}

// String puts v on one line for people to read.
func (v Value) String() string {
	var parts []string
	for _, item := range v.items {
		parts = append(parts, item.nested())
	}
	for _, f := range v.fields {
		parts = append(parts, f.Key+": "+f.Value.nested())
	}
	return v.text + strings.Join(parts, ", ")
}

// Strings returns the String of each of the Items.
func (v Value) Strings() []string {
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, item.String())
	}
	return texts
}

func (v Value) nested() string {
	if len(v.items)+len(v.fields) > 1 {
		return "(" + v.String() + ")"
	}
	return v.String()
}

// repeatedKey returns the index of the first key that repeats another, or -1.
func repeatedKey(fields []Field) int {
	seen := make(map[string]bool)
	for i, f := range fields {
		if seen[f.Key] {
			return i
		}
		seen[f.Key] = true
	}
	return -1
}
