package mess

import (
	"slices"
	"strings"
	"unicode"
)

// asksYesOrNo reports whether a confirm would answer a person's question, and not
// give or refuse a go-ahead.
func (t Thread) asksYesOrNo() bool {
	if t.Status.NeedsAgent() {
		return t.Status == NeedsInput
	}
	last := t.Messages[len(t.Messages)-1]
	return last.From.ID != t.Requestor && strings.ContainsAny(Words(last.Content()), "?？؟")
}

// inWords turns an item's confirm into a yes or a no. That is what is stored, so no
// reader of the thread's file, in whatever order it merges, takes it for a go-ahead.
func inWords(item Item) Item {
	word := "No"
	if yes, _ := item.confirm(); yes {
		word = "Yes"
	}
	var lines []string
	for _, key := range spokenFields {
		if text := strings.TrimSpace(item.Body.Get(key).String()); text != "" && !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	words := strings.Join(lines, "\n")
	switch rest := strings.TrimLeftFunc(words, unicode.IsLetter); {
	case words == "":
		words = word
	// "No ladder is needed" does not say no by itself.
	case !strings.EqualFold(strings.TrimSuffix(words, rest), word) || strings.HasPrefix(rest, " "):
		words = word + ". " + words
	}
	return Item{AnswerKind, item.Body.Without(spokenFields...).Without("confirm").With("value", Text(words))}
}
