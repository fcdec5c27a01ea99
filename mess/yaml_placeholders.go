package mess

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"
)

// The Node tools write YAML 1.2, which allows characters that yaml.v3 refuses or takes for
// line ends. While it parses, they are moved into this private-use plane of Unicode.
const placeholderPlane = 0x100000

func isMisread(r rune) bool {
	return r >= 0x7F && r <= 0x9F || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == 0xFFFE || r == 0xFFFF
}

// leadingTab starts a block of text, where yaml.v3 takes it for indentation.
var leadingTab = regexp.MustCompile(`( [|>][+-]?\r?\n(?: *\r?\n)* +)\t`)

func withPlaceholders(data []byte) (_ []byte, changed bool) {
	if !utf8.Valid(data) {
		return data, false
	}
	size := len(data)
	if bytes.IndexByte(data, '\t') >= 0 {
		data = leadingTab.ReplaceAll(data, []byte("${1}"+string(rune(placeholderPlane+'\t'))))
	}
	if bytes.ContainsFunc(data, isMisread) {
		data = bytes.Map(func(r rune) rune {
			if isMisread(r) {
				return r + placeholderPlane
			}
			return r
		}, data)
	}
	return data, len(data) > size
}

func withoutPlaceholders(text string) string {
	return strings.Map(func(r rune) rune {
		if original := r - placeholderPlane; original == '\t' || isMisread(original) {
			return original
		}
		return r
	}, text)
}
