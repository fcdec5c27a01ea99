package mess

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Filled is what one reply or dialog says about a form.
type Filled struct {
	// Values holds the good values by name, and Problems says what is wrong with the others.
	Values   Value
	Problems []Problem
	// Rest is what a typed reply says beside the fields.
	Rest string
	// Unread names the lines of a typed reply that look like values, but were taken for none.
	Unread []Problem
}

// Problem is a value that cannot be taken. Fix holds nothing that was typed, but for digits.
type Problem struct {
	Input Input
	Fix   string
}

// Read checks values that are given by name or label, as a dialog or a robot gives them.
// Empty ones count as not given. now is in the writer's zone.
func (f Form) Read(given []Field, now time.Time) Filled {
	filled := Filled{Values: Map()}
	byInput := map[int][]Value{}
	for _, field := range given {
		if i := f.find(field.Key); i < 0 {
			name := fmt.Sprintf("%.80s", field.Key)
			filled.Problems = append(filled.Problems, Problem{Input{Name: name, Label: name}, "there is no such field; the fields are " + f.names()})
		} else if field.Value.Shape() == ListShape || strings.TrimSpace(field.Value.String()) != "" {
			byInput[i] = append(byInput[i], field.Value)
		}
	}
	for i, in := range f {
		if value, err := in.readAgreeing(byInput[i], now); err != nil {
			filled.Problems = append(filled.Problems, Problem{in, err.Error()})
		} else if !value.IsZero() {
			filled.Values = filled.Values.With(in.Name, value)
		}
	}
	return filled
}

// readAgreeing reads a field that may have been given any number of times.
func (in Input) readAgreeing(given []Value, now time.Time) (value Value, err error) {
	for i, one := range given {
		earlier := value
		if value, err = in.Read(one, now); err != nil {
			return value, err
		}
		if i > 0 && earlier.String() != value.String() {
			return value, refuse(Ambiguous, "it is given twice; give it once")
		}
	}
	return value, nil
}

// maxReplyLines bounds the work that a pasted text makes. Further lines go with the last.
const maxReplyLines = 500

var (
	// nameEnd follows a field's name, perhaps inside the emphasis around it.
	nameEnd = regexp.MustCompile("[?？]?[*_`]*[ \t]*(?:[:：=]|[?？])(?:[*_`]+(?:[ \t]|$))?[ \t]*")
	// nextOnLine may come before another field on the same line.
	nextOnLine = regexp.MustCompile(`[,;，；]\s*|\.\s+`)
)

// ReadReply reads lines of "name: value". A text or a list of choices goes on over the
// lines below it. If the form has only one field, the reply need not name it.
func (f Form) ReadReply(text string, now time.Time) Filled {
	var given []Field
	var rest, texts []string
	goesOn := false
	for _, line := range lineEnds.Split(unfence(strings.TrimPrefix(text, "\uFEFF")), maxReplyLines) {
		switch fields := f.fieldsOn(line); {
		case len(fields) > 0:
			given = append(given, fields...)
			last := given[len(given)-1]
			kind := f[f.find(last.Key)].Type
			goesOn = kind == TextInput || last.Value.Scalar() == ""
		case goesOn:
			last := &given[len(given)-1]
			last.Value, texts = Text(last.Value.Scalar()+"\n"+line), append(texts, line)
		default:
			rest = append(rest, line)
		}
	}
	if len(f) == 1 && len(given) == 0 {
		given, rest = []Field{{f[0].Name, Text(strings.Join(rest, "\n"))}}, nil
	}
	filled := f.Read(given, now)
	filled.Rest = strings.TrimSpace(strings.Join(rest, "\n"))
	if left := slices.DeleteFunc(slices.Clone(f), func(in Input) bool {
		return slices.ContainsFunc(given, func(g Field) bool { return g.Key == in.Name })
	}); len(left) > 0 {
		filled.Unread = left.unread(rest, texts, len(given) > 0)
	}
	return filled
}

var (
	anyName = regexp.MustCompile(`^([^:：=]{1,40})[:：=].*[^?？]$`)
	// otherColons are those of a link or a time of day.
	otherColons = regexp.MustCompile(`://|\d:\d\d`)
)

// unread finds the lines that may have been meant for one of these fields. Within a text,
// only a misspelt name is. A name without a colon is only beside other values.
func (f Form) unread(remarks, texts []string, besideValues bool) (problems []Problem) {
	names := Keys{Closed: true}
	for _, in := range f {
		names.Known = append(names.Known, in.Name, in.Label)
	}
	for i, line := range slices.Concat(remarks, texts) {
		line = otherColons.ReplaceAllString(listMarker.ReplaceAllString(strings.TrimSpace(line), ""), "")
		name, _, _ := strings.Cut(line, " ")
		suspect := i < len(remarks) && besideValues && f.find(name) >= 0
		if match := anyName.FindStringSubmatch(line); match != nil {
			name = undecorated(match[1])
			near, _ := names.Match(name)
			suspect = bare(name) != "" && (i < len(remarks) || near != "")
		}
		if suspect && len(problems) < maxInputs {
			fix := "that was not read as a value; write name: value for any of " + f.names() + ", or !done if it was a remark"
			problems = append(problems, Problem{Input{Name: name, Label: name}, fix})
		}
	}
	return problems
}

// NamedIn reports whether a typed reply gives any field by its name or label.
func (f Form) NamedIn(text string) bool {
	return slices.ContainsFunc(lineEnds.Split(text, maxReplyLines), func(line string) bool {
		return slices.ContainsFunc(f.fieldsOn(line), func(given Field) bool { return !given.Value.IsBlank() })
	})
}

// fieldsOn returns the fields on a line that starts with one.
func (f Form) fieldsOn(line string) (fields []Field) {
	name, value := f.cutName(listMarker.ReplaceAllString(strings.TrimSpace(line), ""))
	for name != "" {
		own, nextName, nextValue := value, "", ""
		for _, gap := range nextOnLine.FindAllStringIndex(value, maxOptions) {
			if nextName, nextValue = f.cutName(value[gap[1]:]); nextName != "" && len(fields) < maxInputs {
				own = value[:gap[0]]
				break
			}
			nextName = ""
		}
		fields = append(fields, Field{name, Text(own)})
		name, value = nextName, nextValue
	}
	return fields
}

// cutName returns the name of the field that a text starts with, and what follows.
// A label may hold a colon itself, so the longest that fits is taken.
func (f Form) cutName(text string) (name, value string) {
	const longestName, mostMarks = 400, 4
	for _, end := range slices.Backward(nameEnd.FindAllStringIndex(text[:min(len(text), longestName)], mostMarks)) {
		// Marks alone, as in "note: :)", are part of the value.
		start := strings.TrimRight(text[:end[0]], " ")
		if i := f.find(start); i >= 0 && !strings.HasSuffix(start, ":") {
			return f[i].Name, text[end[1]:]
		}
	}
	return "", ""
}
