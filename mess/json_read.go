package mess

import (
	"bytes"
	"encoding/json"
)

// readJSON reads valid JSON token by token, which keeps the order of keys and the
// spelling of numbers.
func readJSON(data []byte, left *budget) (Value, error) {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	return fromTokens(tokens, left, 0)
}

func fromTokens(tokens *json.Decoder, left *budget, depth int) (Value, error) {
	if err := left.spend(depth); err != nil {
		return Value{}, err
	}
	token, err := tokens.Token()
	switch token := token.(type) {
	case string:
		return Text(token), nil
	case json.Number:
		return literal(token.String()), nil
	case bool:
		return Bool(token), nil
	case json.Delim:
		if token == '[' {
			return fromArray(tokens, left, depth)
		}
		return fromObject(tokens, left, depth)
	}
	return Value{}, err
}

func fromArray(tokens *json.Decoder, left *budget, depth int) (Value, error) {
	var items []Value
	for tokens.More() {
		item, err := fromTokens(tokens, left, depth+1)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	_, err := tokens.Token()
	return List(items...), err
}

func fromObject(tokens *json.Decoder, left *budget, depth int) (Value, error) {
	var fields []Field
	for tokens.More() {
		key, err := tokens.Token()
		if err != nil {
			return Value{}, err
		}
		value, err := fromTokens(tokens, left, depth+1)
		if err != nil {
			return Value{}, err
		}
		fields = append(fields, Field{key.(string), value})
	}
	if i := repeatedKey(fields); i >= 0 {
		return Value{}, refuse(Invalid, "the key %q stands twice in one object; keep one", fields[i].Key)
	}
	_, err := tokens.Token()
	return Map(fields...), err
}
