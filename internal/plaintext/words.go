package plaintext

import (
	"fmt"
	"slices"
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

// Lines joins the texts that are not blank, one a line.
func Lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.TrimSpace(text) == "" }), "\n")
}

// Count gives "1 thread" or "2 threads".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
