package channels_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"messrelay/channels"
)

const (
	family = "👨‍👩‍👧‍👦"
	seeds  = 300
)

// small has the proportions of a real platform's limits. Its escapes make some
// characters wider than others.
var small = channels.Limits{
	Width: func(text string) int {
		return len(utf16.Encode([]rune(text))) + 4*strings.Count(text, "&")
	},
	Title: 40, Body: 300, FieldName: 30, FieldValue: 150, Footer: 60, Label: 20,
	Card: 700, Remark: 50, Fields: 6, MenuEntries: 3,
}

func TestCut(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{"", 5, ""},
		{"exact", 5, "exact"},
		{"abcdef", 5, "abcd…"},
		{"close the garage door", 19, "close the garage…"},
		{"a&b&c", 8, "a&b…"},
		{"ok " + family + "!!", 13, "ok…"},
		{family + family, 11, "…"},
		{"🇵🇹🇧🇷", 7, "🇵🇹…"},
		{"&&", 3, "…"},
		{"&", 3, "…"},
		{"abc", 1, "…"},
		{"abc", 0, ""},
		{"abc", -7, ""},
	} {
		if got := small.Cut(c.text, c.width); got != c.want {
			t.Errorf("Cut(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

func TestSplit(t *testing.T) {
	line := strings.Repeat("a", 40) + "\n"
	for text, want := range map[string][]string{
		"":                                   nil,
		"\n\t\n":                             nil,
		"short":                              {"short"},
		line + "two words that do not fit":   {line, "two words that do not fit"},
		"a" + strings.Repeat(" ", 120) + "b": {"a" + strings.Repeat(" ", 49), strings.Repeat(" ", 21) + "b"},
	} {
		if got := small.Split(text); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestACharacterWiderThanARemarkIsSplitBetweenItsMarks(t *testing.T) {
	text := "e" + strings.Repeat("\u0301", 120)
	remarks := small.Split(text)
	if len(remarks) != 3 || strings.Join(remarks, "") != text || !utf8.ValidString(remarks[0]) {
		t.Errorf("got %q", remarks)
	}
}

func TestFitLeavesASmallCardAlone(t *testing.T) {
	card := channels.Card{Title: "Door?", Body: "Closed?", Footer: "001", Fields: []channels.Field{{Name: "From", Value: "agent"}}}
	if fitted, overflow := small.Fit(card); !reflect.DeepEqual(fitted, card) || overflow != "" {
		t.Errorf("got %+v and %q", fitted, overflow)
	}
}

func TestFitDropsFieldsFromTheMiddle(t *testing.T) {
	var card channels.Card
	for _, name := range strings.Split("abcdefgh", "") {
		card.Fields = append(card.Fields, channels.Field{Name: name, Value: "1"})
	}
	fitted, overflow := small.Fit(card)
	if want := slices.Concat(card.Fields[:3], card.Fields[5:]); !slices.Equal(fitted.Fields, want) || overflow != "d: 1\n\ne: 1" {
		t.Errorf("got %+v and %q", fitted.Fields, overflow)
	}
}

// texts mixes words with characters of several code points, none wider than a family.
var texts = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"a", "door", " ", " \u0301", "\n", "\r\n", "&", "閉", "𝕏", "e\u0301", "🇵🇹", "👍🏽", "क्षि", family}
	unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
	return strings.Repeat(unit, rapid.SampledFrom([]int{1, 1, 3, 40}).Draw(t, "times"))
})

func characters(text string) (all []string) {
	for g := uniseg.NewGraphemes(text); g.Next(); {
		all = append(all, g.Str())
	}
	return all
}

func TestACutFitsAndEndsBetweenCharacters(t *testing.T) {
	for seed := range seeds * 3 {
		text, width := texts.Example(seed), seed%70
		cut := small.Cut(text, width)
		if small.Width(cut) > width || (cut == text) != (small.Width(text) <= width) {
			t.Fatalf("Cut(%q, %d) = %q", text, width, cut)
		}
		kept := characters(strings.TrimSuffix(cut, "…"))
		if !slices.Equal(kept, characters(text)[:len(kept)]) {
			t.Fatalf("Cut(%q, %d) = %q splits a character", text, width, cut)
		}
	}
}

func TestRemarksFitAndHoldEveryCharacterWhole(t *testing.T) {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	for seed := range seeds {
		text := texts.Example(seed)
		var got []string
		for _, remark := range small.Split(text) {
			if blank(remark) || small.Width(remark) > small.Remark {
				t.Fatalf("Split(%q) gave %q", text, remark)
			}
			got = append(got, characters(remark)...)
		}
		if !slices.Equal(slices.DeleteFunc(got, blank), slices.DeleteFunc(characters(text), blank)) {
			t.Fatalf("Split(%q) = %q", text, small.Split(text))
		}
	}
}

var cards = rapid.Custom(func(t *rapid.T) channels.Card {
	text := func() string { return texts.Draw(t, "text") }
	card := channels.Card{Title: text(), Body: text(), Footer: text(), Menu: channels.Menu{Placeholder: text()}}
	for range rapid.IntRange(0, 9).Draw(t, "fields") {
		card.Fields = append(card.Fields, channels.Field{Name: text(), Value: text()})
		card.Buttons = append(card.Buttons, channels.Button{Label: text()})
	}
	card.Menu.Entries = card.Buttons
	return card
})

func TestAFittedCardFitsAndItsOverflowHoldsTheRest(t *testing.T) {
	for seed := range seeds {
		card := cards.Example(seed)
		fitted, overflow := small.Fit(card)
		within := func(what string, size, limit int) int {
			if size > limit {
				t.Fatalf("seed %d: %s is %d, over %d", seed, what, size, limit)
			}
			return size
		}
		total := within("title", small.Width(fitted.Title), small.Title) +
			within("body", small.Width(fitted.Body), small.Body) +
			within("footer", small.Width(fitted.Footer), small.Footer)
		for _, f := range fitted.Fields {
			total += within("name", small.Width(f.Name), small.FieldName) + within("value", small.Width(f.Value), small.FieldValue)
		}
		within("card", total, small.Card)
		within("fields", len(fitted.Fields), small.Fields)
		within("entries", len(fitted.Menu.Entries), small.MenuEntries)
		within("placeholder", small.Width(fitted.Menu.Placeholder), small.Label)
		for _, b := range slices.Concat(fitted.Buttons, fitted.Menu.Entries) {
			within("label", small.Width(b.Label), small.Label)
		}

		kept := func(shown bool, text string) {
			if !shown && !strings.Contains(overflow, text) {
				t.Fatalf("seed %d: %q is lost", seed, text)
			}
		}
		kept(fitted.Title == card.Title, card.Title)
		kept(fitted.Body == card.Body, card.Body)
		for _, f := range card.Fields {
			kept(slices.Contains(fitted.Fields, f), f.Name+": "+f.Value)
		}
		if !reflect.DeepEqual(card, cards.Example(seed)) {
			t.Fatalf("seed %d: Fit changed its argument", seed)
		}
	}
}
