package mess

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// Keys lists the keys that a map may have. It catches misspellings of them, which would
// otherwise pass for the sender's own keys and have no effect.
type Keys struct {
	Known []string
	// Other maps what else a known key is called to that key.
	Other map[string]string
	// Closed is set where a sender can have no keys of its own.
	Closed bool
}

// Correct returns the map with its keys spelled properly. It refuses a key that
// may or may not be a known one, and two spellings of one that disagree.
func (k Keys) Correct(v Value) (Value, error) {
	if v.Shape() != MapShape {
		return v, nil
	}
	var fields []Field
	places := map[string]int{}
	for _, f := range v.Fields() {
		known, certain := k.Match(f.Key)
		switch i, repeated := places[known]; {
		case known == "":
			fields = append(fields, f)
		case f.Value.IsZero():
		case !certain:
			return v, k.doubt(f.Key, known)
		case !repeated:
			places[known], fields = len(fields), append(fields, Field{known, f.Value})
		case fields[i].Value.String() != f.Value.String():
			return v, refuse(Invalid, "%s is given twice, in two spellings; keep one", known)
		}
	}
	return Map(fields...), nil
}

func (k Keys) doubt(given, known string) error {
	if k.Closed {
		return refuse(Invalid, "%.80q is not known; did you mean %s?", given, known)
	}
	return refuse(Invalid, "%.80q is not known; did you mean %s? If it is a field of your own, give it a name less like that", given, known)
}

// Match returns the known key that a key is or resembles, or "".
func (k Keys) Match(given string) (known string, certain bool) {
	if slices.Contains(k.Known, given) {
		return given, true
	}
	typed, best := bare(given), unlike
	consider := func(name, meant string) {
		switch l := k.likeness(typed, name); {
		case l > best:
			known, best, certain = meant, l, l > doubtful
		case l == best && meant != known:
			certain = false
		}
	}
	for _, name := range k.Known {
		consider(name, name)
	}
	for name, meant := range k.Other {
		if bare(name) == typed && slices.Contains(k.Known, meant) {
			consider(name, meant)
		}
	}
	return known, certain
}

// bare leaves out letter case and separators.
func bare(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(key))
}

type likeness int

const (
	unlike likeness = iota
	doubtful
	mistyped
	plural
	identical
)

func (k Keys) likeness(typed, key string) likeness {
	known := bare(key)
	switch {
	case typed == known:
		return identical
	case len(known) > len("id") && (isPlural(typed, known) || isPlural(known, typed)):
		return plural
	case strings.Contains(key, "_") && strings.HasPrefix(typed, known):
		return doubtful
	case len(known) < len("wait") || len(typed) > len(known)+2 || typed == "content" && !k.Closed:
		// Every short word is near another, and "content" is not a typo of "context".
		return unlike
	case isSwap(typed, known):
		return mistyped
	}
	// The shorter a key, the likelier that a changed letter makes another word.
	switch edits := levenshtein.ComputeDistance(typed, known); {
	case edits == 1 && (k.Closed || len(known) >= 10 || len(known) >= 6 && len(typed) != len(known)):
		return mistyped
	case edits == 1 && len(known) >= 6, edits == 2 && len(known) >= 8:
		return doubtful
	}
	return unlike
}

func isPlural(many, one string) bool {
	return many == one+"s" || many == one+"es" || many == strings.TrimSuffix(one, "y")+"ies"
}

// isSwap reports whether two words differ only in the order of two neighbouring letters.
func isSwap(a, b string) bool {
	for i := 1; i < len(a) && len(a) == len(b); i++ {
		if a[i-1] != b[i-1] {
			return a[i-1] == b[i] && a[i] == b[i-1] && a[i+1:] == b[i+1:]
		}
	}
	return false
}
