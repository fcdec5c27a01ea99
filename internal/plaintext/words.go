package plaintext

import (
	"strconv"
	"strings"
)

// Printable makes what a caller typed safe to repeat in an error.
func Printable(name string) string {
	const longest = 120
	if quoted := strconv.Quote(name[:min(len(name), longest)]); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

// Join is strings.Join for any type of string.
func Join[T ~string](items []T, between string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, between)
}
