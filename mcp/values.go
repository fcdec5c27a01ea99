package mcp

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

const maxNameBytes = 200

// token shows an identifier, which thread files can fill with anything. An
// empty one is null.
func token(s string) mess.Value {
	if s == "" {
		return mess.Value{}
	}
	return mess.Text(plaintext.Line(cut(s, maxNameBytes)))
}

// prose shows up to limit bytes of text. Empty text is null.
func prose(s string, limit int) mess.Value {
	if s == "" {
		return mess.Value{}
	}
	return mess.Text(plaintext.Clean(cut(s, limit)))
}

func proseList(texts []string) mess.Value {
	list := make([]mess.Value, len(texts))
	for i, text := range texts {
		list[i] = prose(text, maxProblemBytes)
	}
	return mess.List(first(list, maxProblems)...)
}

func cut(s string, limit int) string {
	kept := prefix(s, limit)
	if len(kept) == len(s) {
		return s
	}
	return fmt.Sprintf("%s… [cut: %d more bytes]", kept, len(s)-len(kept))
}

// prefix returns the whole characters in the first limit bytes of s.
func prefix(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

func moment(t time.Time) mess.Value {
	if t.IsZero() {
		return mess.Value{}
	}
	return mess.Time(t.Truncate(time.Second))
}

// first keeps n entries, and says how many it left out.
func first(entries []mess.Value, n int) []mess.Value {
	if len(entries) <= n {
		return entries
	}
	return append(entries[:n:n], sentence("and %d more", len(entries)-n))
}

func field(key string, v mess.Value) mess.Field { return mess.Field{Key: key, Value: v} }

// present makes a map of the fields that hold something.
func present(fields ...mess.Field) mess.Value { return extend(mess.Map(), fields...) }

// extend adds to a map the fields that hold something.
func extend(v mess.Value, fields ...mess.Field) mess.Value {
	if !slices.ContainsFunc(fields, func(f mess.Field) bool { return !isEmpty(f.Value) }) {
		return v
	}
	all := append(make([]mess.Field, 0, len(v.Fields())+len(fields)), v.Fields()...)
	for _, f := range fields {
		switch i := slices.IndexFunc(all, func(had mess.Field) bool { return had.Key == f.Key }); {
		case isEmpty(f.Value):
		case i >= 0:
			all[i] = f
		default:
			all = append(all, f)
		}
	}
	return mess.Map(all...)
}

func isEmpty(v mess.Value) bool {
	return v.IsZero() || v.Shape() == mess.ListShape && len(v.Items()) == 0
}

func sentence(format string, args ...any) mess.Value { return mess.Text(fmt.Sprintf(format, args...)) }
