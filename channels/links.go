package channels

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Span is where a link stands in a text, in bytes.
type Span struct{ Start, End int }

// Links finds the web addresses in prose. Each ends where a reader sees it end.
func Links(text string) []Span {
	var links []Span
	for done := 0; ; {
		at := linkStart.FindStringSubmatchIndex(text[done:])
		if at == nil {
			return links
		}
		start, host := done+at[0], done+at[3]
		done = host + len(strings.TrimRight(text[host:host+addressLength(text[host:])], ".,;:!?'*~"))
		if done > host {
			links = append(links, Span{start, done})
		}
	}
}

var (
	linkStart = regexp.MustCompile(`((?i:https?)://)[\pL\pN\[]`)
	// Square brackets belong to an address only around an IPv6 host, or as in a[0]=1.
	ipv6Host  = regexp.MustCompile(`^\[[0-9A-Fa-f:.]+\]`)
	subscript = regexp.MustCompile(`^(?:\[\w*\])+[=&/:]`)
	// goesOn matches letters that more of an address follows, as in 2024年报告.pdf.
	goesOn = regexp.MustCompile(`^[\pL\pM]+(?:[/_=&]|\.[A-Za-z])`)

	// unspaced are the scripts whose words may touch a link.
	unspaced = []*unicode.RangeTable{
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
	}
)

// joiners stand inside the titles of pages, as in Michelson–Morley.
const joiners = "–·・’\u200c\u200d"

// maxBracketed keeps a text full of open brackets from being read once for each.
const maxBracketed = 1000

// addressLength measures the address that text starts with, from its host on.
func addressLength(text string) int {
	var open []int // where each round bracket that is not closed yet stands
	var last rune
	inUnspaced := false // whether this part of the address is in such a script
	i := len(ipv6Host.FindString(text))
scan:
	for i < len(text) && (len(open) == 0 || i-open[0] < maxBracketed) {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '(':
			open = append(open, i)
		case r == ')' && len(open) > 0:
			open = open[:len(open)-1]
		case r == '[' && subscript.MatchString(text[i:]):
			size = len(subscript.FindString(text[i:]))
		case r == 'h' && (last >= utf8.RuneSelf || last == ',' || last == ';') && startsLink(text[i:]):
			break scan
		case r < utf8.RuneSelf:
			if r <= ' ' || strings.ContainsRune("<>[]\\|\")`\x7f", r) {
				break scan
			}
			inUnspaced = inUnspaced && !strings.ContainsRune("/?#&=", r)
		case strings.ContainsRune(joiners, r):
			if next, _ := utf8.DecodeRuneInString(text[i+size:]); !isWordPart(last) || !isWordPart(next) {
				break scan
			}
		case !isWordPart(r), r == 'を': // A particle, and part of no word.
			break scan
		case unicode.In(r, unspaced...):
			if !inUnspaced && i > 0 && !strings.ContainsRune("/#=_-+", last) && !goesOn.MatchString(text[i:]) && !endsHost(text[:i]) {
				break scan
			}
			inUnspaced = true
		}
		last, i = r, i+size
	}
	if len(open) > 0 {
		return open[0]
	}
	return i
}

func startsLink(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// endsHost reports whether what follows must be a host's last label, as in example.中国.
func endsHost(before string) bool {
	return strings.IndexAny(before, "./") == len(before)-1
}

func isWordPart(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) }
