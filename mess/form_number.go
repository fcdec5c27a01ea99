package mess

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// maxDigits keeps a number within what every YAML reader takes for one.
const maxDigits = 18

var (
	// amount has a sign, a currency, another place for the sign, the digits and a unit.
	amount = regexp.MustCompile(`^([-+]?)(\p{Sc}?) ?([-+]?)([.,]?\d(?:[\d.,' ]*\d)?) ?(\D*)$`)
	// grouped matches 1,042,000 and India's 10,42,000, with any mark between the groups.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}(?:\D\d{3})+$|^[1-9]\d?(?:,\d\d)+,\d{3}$`)
	digits  = regexp.MustCompile(`^\d*$`)
	marks   = strings.NewReplacer(".", "", ",", "", "'", "", " ", "")
)

// Number makes the exact value of what a platform's number input gave, such as 1.042.
func Number(spelling string) Value {
	if spelling = strings.TrimSpace(spelling); isLiteral(spelling) {
		return literal(spelling)
	}
	return Text(spelling)
}

// readNumber returns a number spelled like -1042.5.
func (in Input) readNumber(given Value) (string, error) {
	text, exact := plainDigits(undecorated(given.Scalar())), given.Shape() == LiteralShape
	if f, err := strconv.ParseFloat(text, 64); exact && err == nil && strings.ContainsAny(text, "eE") {
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	bad := refuse(Invalid, "write a number alone, like 1042.5")
	if in.Type == IntegerInput {
		bad = refuse(Invalid, "write a whole number alone, like 1042")
	}
	match := amount.FindStringSubmatch(text)
	if match == nil || match[1] != "" && match[3] != "" || !in.names(match[2]) || !in.names(match[5]) {
		return "", bad
	}
	sign, whole, fraction := strings.Trim(match[1]+match[3], "+"), match[4], ""

	// The last point or comma starts the fraction, unless it only groups thousands.
	if at := strings.LastIndexAny(whole, ".,"); at >= 0 {
		groups := !exact && grouped.MatchString(whole) && oneMark(whole)
		if groups && in.Type == NumberInput && strings.Count(whole, whole[at:at+1]) == 1 {
			return "", refuse(Ambiguous, "that can be read in two ways; write %s%s or %[1]s%[3]s.%[4]s0", sign, marks.Replace(whole), whole[:at], whole[at+1:])
		}
		if !groups && strings.Contains(whole[:at], whole[at:at+1]) {
			return "", bad
		}
		if !groups {
			whole, fraction = whole[:at], whole[at+1:]
		}
	}
	if !digits.MatchString(fraction) || !digits.MatchString(whole) && (!grouped.MatchString(whole) || !oneMark(whole)) {
		return "", bad
	}
	whole, fraction = cmp.Or(strings.TrimLeft(marks.Replace(whole), "0"), "0"), strings.TrimRight(fraction, "0")
	switch {
	case len(whole) > maxDigits || len(fraction) > 2*maxDigits:
		return "", refuse(Invalid, "write a number of at most %d digits", maxDigits)
	case fraction != "" && in.Type == IntegerInput:
		return "", bad
	case fraction != "":
		return sign + whole + "." + fraction, nil
	case whole == "0":
		return whole, nil
	}
	return sign + whole, nil
}

// oneMark reports whether all that stands between a number's digits is the same.
func oneMark(number string) bool {
	between := slices.DeleteFunc([]rune(number), unicode.IsDigit)
	return len(slices.Compact(between)) <= 1
}

// names reports whether a unit is empty, or one that the field asks for, as "Reading (kWh)"
// does. Any other, such as the k of 5k, could change what the number means.
func (in Input) names(unit string) bool {
	words := strings.FieldsFunc(in.Label+" "+in.Name, func(r rune) bool { return strings.ContainsRune(" _()[],:?", r) })
	return unit == "" || slices.ContainsFunc(words, func(word string) bool { return SameName(word, unit) })
}

// plainDigits respells other scripts' digits, signs and spaces in ASCII.
func plainDigits(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			zero := r
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		case unicode.IsSpace(r):
			return ' '
		case r == '−' || r == '–':
			return '-'
		case r == '’' || r == '٬':
			return '\''
		case r == '٫':
			return '.'
		}
		return r
	}, width.Fold.String(text))
}
