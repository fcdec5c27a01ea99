package mess

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Read returns a value of the field's type, or a refusal that says what to write instead.
// A text is read as people write. A literal, such as a platform's number input or a robot
// gives, is exact. now is in the writer's zone.
func (in Input) Read(given Value, now time.Time) (v Value, err error) {
	text := strings.TrimSpace(given.Scalar())
	if in.Type != ChoicesInput && text == "" {
		return Value{}, refuse(Invalid, "give one value")
	}
	measure, unit := "", ""
	switch in.Type {
	case TextInput:
		v, measure, unit = Text(text), strconv.Itoa(utf8.RuneCountInString(text)), " characters"
	case NumberInput, IntegerInput:
		measure, err = in.readNumber(given)
		v = literal(measure)
	case DateInput:
		measure, err = readDate(text, now)
		v = Text(measure)
	case BooleanInput:
		return readBoolean(text)
	case ChoiceInput:
		if i := in.option(text); i >= 0 {
			return Text(in.Options[i]), nil
		}
		return Value{}, refuse(Invalid, "pick one of: %s", joinNames(in.Options))
	case ChoicesInput:
		v, err = in.readChoices(given)
		measure, unit = strconv.Itoa(len(v.Items())), " of the options"
	}
	switch {
	case err != nil:
		return Value{}, err
	case in.Min != "" && in.compare(measure, in.Min) < 0:
		return Value{}, refuse(Invalid, "the least allowed is %s%s", in.Min, unit)
	case in.Max != "" && in.compare(measure, in.Max) > 0:
		return Value{}, refuse(Invalid, "the most allowed is %s%s", in.Max, unit)
	}
	return v, nil
}

// compare orders two dates or numbers in their stored spelling.
func (in Input) compare(a, b string) int {
	if in.Type == DateInput {
		return strings.Compare(a, b)
	}
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y)
}

// undecorated leaves out the emphasis, quotes and final stop that people put around a word.
func undecorated(text string) string {
	return strings.TrimRight(strings.Trim(text, " \t*_`\"“”"), " .!。*_`\"“”")
}

var truthWords = map[string]bool{
	"yeah": true, "yep": true, "yup": true, "👍": true, "✅": true, "✔": true, "✓": true,
	"nope": false, "nah": false, "👎": false, "❌": false,
}

func readBoolean(text string) (Value, error) {
	word := strings.ToLower(strings.TrimRight(undecorated(text), "\uFE0F🏻🏼🏽🏾🏿"))
	truth, ok := Text(word).Flag()
	if !ok {
		truth, ok = truthWords[word]
	}
	if !ok {
		return Value{}, refuse(Invalid, "write yes or no")
	}
	return Bool(truth), nil
}

// option finds an option by its words, or else by its place in the list, and gives -1 for none.
func (in Input) option(text string) int {
	for _, typed := range []string{strings.TrimSpace(text), undecorated(text)} {
		if i := slices.Index(in.Options, typed); i >= 0 {
			return i
		}
		alike := slices.DeleteFunc(slices.Clone(in.Options), func(option string) bool { return !SameName(option, typed) })
		if len(alike) == 1 {
			return slices.Index(in.Options, alike[0])
		}
	}
	startsWithDigit := func(option string) bool {
		return number.MatchString(option) || strings.IndexAny(option, "0123456789") == 0
	}
	if n, err := strconv.Atoi(undecorated(text)); err == nil && n >= 1 && n <= len(in.Options) && !slices.ContainsFunc(in.Options, startsWithDigit) {
		return n - 1
	}
	return -1
}

var choiceSeparator = regexp.MustCompile(`(?i)\s*[,;\n，、]\s*(?:and\s+|[-*•]\s+)?|\s+(?:and|&|\+)\s+`)

// readChoices returns the picked options in the form's order.
func (in Input) readChoices(given Value) (Value, error) {
	picked := make([]bool, len(in.Options))
	for _, item := range given.Items() {
		rest := listMarker.ReplaceAllString(strings.TrimSpace(item.String()), "")
		if in.option(item.String()) >= 0 {
			rest = item.String()
		} else if strings.EqualFold(undecorated(rest), "none") && in.option(rest) < 0 {
			continue
		}
		if len(choiceSeparator.FindAllStringIndex(rest, 4*maxOptions)) == 4*maxOptions {
			return Value{}, refuse(OverLimit, "name each option once")
		}
		for rest != "" {
			// An option may itself hold a separator, so the longest that fits is taken.
			ends := append(choiceSeparator.FindAllStringIndex(rest, maxOptions), []int{len(rest), len(rest)})
			slices.Reverse(ends)
			i := slices.IndexFunc(ends, func(end []int) bool { return in.option(rest[:end[0]]) >= 0 })
			if i < 0 {
				return Value{}, refuse(Invalid, "pick from these, with commas between: %s", joinNames(in.Options))
			}
			picked[in.option(rest[:ends[i][0]])], rest = true, rest[ends[i][1]:]
		}
	}
	var options []string
	for i, option := range in.Options {
		if picked[i] {
			options = append(options, option)
		}
	}
	if len(options) == 0 && in.Required && in.Min == "" {
		return Value{}, refuse(Invalid, "pick at least one of: %s", joinNames(in.Options))
	}
	return Texts(options...), nil
}
