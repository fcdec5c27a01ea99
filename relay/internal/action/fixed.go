package action

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/templates"
)

// fixedAnswer reads a whole message as one of the answers that the card has buttons for.
func fixedAnswer(r mess.Request, text string, words *templates.Set) (channels.Choice, bool) {
	if i := optionTyped(r, text); i >= 0 {
		return Option(i), true
	}
	if !hasFixedAnswers(r) {
		return channels.Choice{}, false
	}
	yes, no := words.YesAndNo()
	said := yesOrNo(text, yes, no)
	if said == "" {
		return channels.Choice{}, false
	}
	// The options may be a yes and a no themselves.
	var meant []int
	for i, option := range r.Options {
		if yesOrNo(option, yes, no) == said {
			meant = append(meant, i)
		}
	}
	if len(meant) == 1 {
		return Option(meant[0]), true
	}
	return channels.Choice{Action: said}, wantsYesOrNo(r)
}

// yesOrNo takes one word from the lists, any of their emoji, or both.
func yesOrNo(text string, yes, no []string) channels.Action {
	said := pieces(text)
	among := func(list []string) bool {
		listed := make([]string, len(list))
		for i, word := range list {
			listed[i] = bare(word)
		}
		return !slices.ContainsFunc(said, func(piece string) bool { return !slices.Contains(listed, piece) })
	}
	switch agrees := among(yes); {
	case agrees == among(no):
		return ""
	case agrees:
		return channels.ActYes
	}
	return channels.ActNo
}

// pieces are each emoji of a text, and its words as one.
func pieces(text string) []string {
	var all []string
	words := strings.Map(func(r rune) rune {
		if !unicode.Is(unicode.So, r) {
			return r
		}
		all = append(all, string(r))
		return ' '
	}, bare(text))
	if words = bare(words); words != "" {
		all = append(all, words)
	}
	return all
}

// bare is text without what people vary: case, width, spacing, skin tone, emphasis and
// the punctuation around it. A question mark stays, as "yes?" is no yes.
func bare(text string) string {
	const keycap, lightestSkin, darkestSkin = '\u20e3', '🏻', '🏿'
	text = strings.Map(func(r rune) rune {
		if r == keycap || r >= lightestSkin && r <= darkestSkin || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(text)))
	return strings.TrimFunc(strings.Join(strings.Fields(text), " "), func(r rune) bool {
		return strings.ContainsRune(" ¡*_`", r) || unicode.Is(unicode.Terminal_Punctuation, r) && !strings.ContainsRune(mess.QuestionMarks+";", r)
	})
}

// optionNamed finds the one option with these words, or gives -1.
func optionNamed(r mess.Request, text string) int {
	if i := slices.Index(r.Options, text); i >= 0 || len(r.Options) == 0 {
		return i
	}
	found, said := -1, bare(text)
	for i, option := range r.Options {
		if said != "" && (said == bare(option) || said == bare(strconv.Itoa(i+1)+". "+option)) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	// ".5" is not the option "5".
	if found >= 0 && r.OptionsAreNumbers() && strings.IndexAny(text, ".,") == 0 {
		return -1
	}
	return found
}

var (
	listNumber    = regexp.MustCompile(`^[#(]?(\p{Nd}{1,4})\)?$`)
	leadingNumber = regexp.MustCompile(`^\d+`)
)

// place reads a number in the digits of any script, or gives 0.
func place(text string) int {
	n := 0
	if match := listNumber.FindStringSubmatch(bare(text)); match != nil {
		for _, digit := range match[1] {
			// Unicode keeps each script's digits together, from zero up.
			zero := digit
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			n = n*10 + int(digit-zero)%10
		}
	}
	return n
}

// optionTyped reads a whole reply as an option's words or number, or gives -1.
func optionTyped(r mess.Request, text string) int {
	if i := optionNamed(r, text); i >= 0 || len(r.Options) == 0 {
		return i
	}
	n := place(text)
	if n < 1 || n > len(r.Options) || r.OptionsAreNumbers() {
		return -1
	}
	// Under "2 kg" and "5 kg", a 2 could mean either.
	startsWithIt := func(option string) bool { return leadingNumber.FindString(option) == strconv.Itoa(n) }
	if !startsWithIt(r.Options[n-1]) && slices.ContainsFunc(r.Options, startsWithIt) {
		return -1
	}
	return n - 1
}

// optionNumber reads what follows "!option": an option's words, or its place counted from 1.
func optionNumber(r mess.Request, text string) int {
	if i := optionNamed(r, text); i >= 0 {
		return i
	}
	return place(text) - 1
}
