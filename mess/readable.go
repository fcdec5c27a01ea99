package mess

import (
	"slices"
	"strings"
)

// Readable returns the entries with their structured values laid out for people.
func Readable(content []Entry) []Entry {
	content = slices.Clone(content)
	for i, e := range content {
		// A location reads best on one line, and an entry with words of its own keeps them.
		if e.Kind != "location" && e.Text == e.Value.String() {
			content[i].Text = e.Value.Outline()
		}
	}
	return content
}

// Outline lays v out for people: a line for each field, and a list where commas would not do.
func (v Value) Outline() string {
	var lines []string
	for _, f := range v.fields {
		if text := f.Value.Outline(); text != "" {
			lines = append(lines, labelled(f.Key, text, f.Value.shape == MapShape))
		}
	}
	if v.shape == ListShape && slices.ContainsFunc(v.items, Value.needsOwnLine) {
		for _, item := range v.items {
			if text := item.Outline(); text != "" {
				lines = append(lines, "• "+strings.ReplaceAll(text, "\n", "\n"+indent))
			}
		}
	} else if v.shape != MapShape {
		return v.String()
	}
	return strings.Join(lines, "\n")
}

const indent = "  "

func (v Value) needsOwnLine() bool {
	return v.shape == MapShape || v.shape == ListShape || strings.ContainsAny(v.text, ",\n")
}

func labelled(key, text string, below bool) string {
	label := strings.ReplaceAll(key, "_", " ") + ":"
	if below || strings.Contains(text, "\n") {
		return label + "\n" + indent + strings.ReplaceAll(text, "\n", "\n"+indent)
	}
	return label + " " + text
}
