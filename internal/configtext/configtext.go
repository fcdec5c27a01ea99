// Package configtext holds the rules for how a config file may be spelled, which
// package config reads it by and init edits it by.
package configtext

import (
	"regexp"
	"strings"

	"messrelay/internal/plaintext"
)

// Reference matches ${NAME}, with the variable's name as its group.
var Reference = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

var (
	pasted    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "", "\u200B", "", "\u00A0", " ", "\x1A", "")
	codeFence = regexp.MustCompile("(?m)^```\\w* *$")
	keyBreaks = strings.NewReplacer("_", "", "-", "", " ", "")
)

// Tidy undoes what editors and web pages do to text: other line ends, no-break
// spaces and invisible marks.
func Tidy(text string) string { return pasted.Replace(text) }

// YAML returns a file's text, tidied and without the code fences of a pasted example.
func YAML(data []byte) string { return codeFence.ReplaceAllString(Tidy(plaintext.Decode(data)), "") }

// FoldKey makes public_url, Public-URL and publicUrl the same.
func FoldKey(key string) string { return keyBreaks.Replace(strings.ToLower(key)) }
