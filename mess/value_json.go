package mess

import (
	"encoding/json"
	"errors"
)

// JSON has no way to spell a number 007, so such a literal travels as
// {"!plain": "007"}, and a map that looks like that as {"!map": {…}}.
const (
	plainMarker = "!plain"
	mapMarker   = "!map"
)

// MarshalJSON writes v so that UnmarshalJSON gives exactly v back.
func (v Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil, true), nil }

// PlainJSON writes v for other programs: a literal that JSON cannot spell
// becomes a string.
func (v Value) PlainJSON() json.RawMessage { return v.appendJSON(nil, false) }

func (v Value) appendJSON(b []byte, marked bool) []byte {
	switch v.shape {
	case TextShape:
		return appendJSONString(b, v.text)
	case LiteralShape:
		switch {
		case json.Valid([]byte(v.text)):
			return append(b, v.text...)
		case marked:
			return append(appendJSONString(append(b, `{"`+plainMarker+`":`...), v.text), '}')
		}
		return appendJSONString(b, v.text)
	case ListShape:
		b = append(b, '[')
		for i, item := range v.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendJSON(b, marked)
		}
		return append(b, ']')
	case MapShape:
		if marked && v.marker() != "" {
			return append(v.appendJSONFields(append(b, `{"`+mapMarker+`":`...), marked), '}')
		}
		return v.appendJSONFields(b, marked)
	}
	return append(b, "null"...)
}

func (v Value) appendJSONFields(b []byte, marked bool) []byte {
	b = append(b, '{')
	for i, f := range v.fields {
		if i > 0 {
			b = append(b, ',')
		}
		b = f.Value.appendJSON(append(appendJSONString(b, f.Key), ':'), marked)
	}
	return append(b, '}')
}

func appendJSONString(b []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return append(b, quoted...)
}

func (v Value) marker() string {
	if len(v.fields) == 1 && (v.fields[0].Key == plainMarker || v.fields[0].Key == mapMarker) {
		return v.fields[0].Key
	}
	return ""
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) error {
	if !json.Valid(data) {
		return errors.New("a value is not valid JSON")
	}
	// Marked maps take two levels, and what is stored has passed the limits once.
	read, err := readJSON(data, &budget{maxDepth: 4 * maxDepth, maxValues: len(data)})
	*v = read.unmark()
	return err
}

func (v Value) unmark() Value {
	switch v.marker() {
	case plainMarker:
		if spelling := v.fields[0].Value.text; isLiteral(spelling) {
			return literal(spelling)
		}
	case mapMarker:
		v = v.fields[0].Value
	}
	for i := range v.items {
		v.items[i] = v.items[i].unmark()
	}
	for i := range v.fields {
		v.fields[i].Value = v.fields[i].Value.unmark()
	}
	return v
}
