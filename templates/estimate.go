package templates

import (
	"time"
	"unicode"

	"messrelay/mess"
)

// Estimate is a headline cut around the time in it, for a page that shows each
// reader the time in their own zone.
type Estimate struct {
	Before, After string
	At            time.Time
}

// Estimate returns the zero value if the headline of m prints no estimate.
func (s *Set) Estimate(t mess.Thread, m mess.Message) Estimate {
	if s.message(m).ETA.IsZero() {
		return Estimate{}
	}
	// A piece lays the time out as it likes, so the time is found as the part that
	// changes with it.
	d := s.headline(t, m)
	at := d.Message.ETA
	d.Message.ETA = unlike(at)
	text, other := []rune(d.Headline), []rune(s.headlineOf(m, d))
	start, end := changedWords(text, other)
	if start == end {
		return Estimate{}
	}
	return Estimate{Before: string(text[:start]), After: string(text[end:]), At: at}
}

// unlike returns a time that differs from t in all that a layout can show.
func unlike(t time.Time) time.Time {
	_, offset := t.Zone()
	return time.Date(t.Year(), t.Month(), t.Day()+400, 23-t.Hour(), 59-t.Minute(), 59-t.Second(), 0, time.FixedZone("", offset+61*60))
}

// changedWords returns the span of text that differs from other, in whole words.
func changedWords(text, other []rune) (start, end int) {
	for start < min(len(text), len(other)) && text[start] == other[start] {
		start++
	}
	end = len(text)
	for i := len(other); end > start && i > start && text[end-1] == other[i-1]; i-- {
		end--
	}
	if start == end {
		return 0, 0
	}
	// Go prints times in ASCII, and some scripts put no space before them.
	inWord := func(r rune) bool { return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for start > 0 && inWord(text[start-1]) {
		start--
	}
	for end < len(text) && inWord(text[end]) {
		end++
	}
	return start, end
}
