package mess

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// WantsOnly reports whether this kind of response was asked for, and no other.
// A question with neither hints nor options wants text.
func (r Request) WantsOnly(hint string) bool {
	if len(r.Hints) == 0 {
		return hint == TextEntry && len(r.Options) == 0 && IsQuestion(r.Intent)
	}
	return !slices.ContainsFunc(r.Hints, func(n Need) bool { return n.Name != hint })
}

var number = regexp.MustCompile(`^[-+−]?\p{Sc}?\p{Nd}[\p{Nd}.,]* ?[%\p{Sc}]?$`)

// OptionsAreNumbers reports whether an option could be mistaken for another's place in the list.
func (r Request) OptionsAreNumbers() bool { return slices.ContainsFunc(r.Options, number.MatchString) }

// QuestionMarks end a question. The last is the Greek one, which keyboards type as a semicolon.
const QuestionMarks = "?？﹖︖؟⸮፧᥅꘏‽⁇⁈⁉❓❔\u037e"

var (
	// aside is a remark in brackets at the end, such as "(in kWh)".
	aside = regexp.MustCompile(`(\S)\s*[(（][^()（）]*[)）]$`)
	// Greek asks with a semicolon, Armenian marks the word that is in question, and Spanish opens with "¿".
	askedOtherwise = regexp.MustCompile(`\p{Greek}\p{Greek};$|՞[^։:\n]*[։:]?$|^¿[^?\n]*$`)
)

// IsQuestion reports whether text ends in a question, by the marks of any script.
func IsQuestion(text string) bool {
	text = aside.ReplaceAllString(strings.TrimSpace(text), "$1")
	text = strings.TrimRightFunc(text, func(r rune) bool {
		decorates := strings.ContainsRune("!！*_", r) || unicode.In(r, unicode.White_Space, unicode.So, unicode.Sk, unicode.Cf, unicode.Variation_Selector)
		return decorates && !strings.ContainsRune(QuestionMarks, r)
	})
	last, _ := utf8.DecodeLastRuneInString(text)
	return text != "" && strings.ContainsRune(QuestionMarks, last) || askedOtherwise.MatchString(text)
}
