// Package secret holds tokens so that they cannot be printed by accident.
package secret

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
)

const mask = "[secret]"

// Text is a token, or a URL that works as one. It is masked in formatting,
// logs, JSON and YAML; only Reveal gives it out. The zero value is unset.
type Text struct {
	// Behind a pointer, because fmt prints unexported fields of other structs
	// without asking their methods.
	value *string
}

// New wraps value. An empty one gives the zero Text.
func New(value string) Text {
	if value == "" {
		return Text{}
	}
	return Text{&value}
}

// Reveal returns the secret, for the one place that sends it.
func (t Text) Reveal() string {
	if t.value == nil {
		return ""
	}
	return *t.value
}

// IsZero reports whether the secret is unset.
func (t Text) IsZero() bool { return t.value == nil }

// Equal reports whether two secrets are the same. It is not constant-time.
func (t Text) Equal(other Text) bool { return t.Reveal() == other.Reveal() }

// Format implements fmt.Formatter.
func (Text) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, mask) }

// LogValue implements slog.LogValuer.
func (Text) LogValue() slog.Value { return slog.StringValue(mask) }

// MarshalText implements encoding.TextMarshaler.
func (Text) MarshalText() ([]byte, error) { return []byte(mask), nil }

// Redact masks the given secrets in text that came from elsewhere.
func Redact(text string, secrets ...Text) string {
	// The longest go first, so that one that holds another is masked whole.
	longestFirst := func(a, b Text) int { return len(b.Reveal()) - len(a.Reveal()) }
	for _, s := range slices.SortedFunc(slices.Values(secrets), longestFirst) {
		if !s.IsZero() {
			text = strings.ReplaceAll(text, s.Reveal(), mask)
		}
	}
	return text
}
