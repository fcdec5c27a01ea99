package mess

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// tidyEntries makes a list of context or content, with each entry in the protocol's form.
func tidyEntries(body Value, key string) Value {
	given := body.Get(key)
	if given.IsZero() {
		return body
	}
	var list []Value
	for _, item := range given.unwrappedList(key).Items() {
		// Text that spells any other map may be there to be copied.
		if entry, known := protocolEntry(item.Decoded()); known {
			item = entry
		}
		if !item.IsZero() && (item.Shape() != TextShape || strings.TrimSpace(item.Scalar()) != "") {
			list = append(list, item)
		}
	}
	return withList(body, key, list)
}

// protocolEntry reads {type: url, url: …}, {label: Room, value: Hall} and their like.
func protocolEntry(v Value) (entry Value, known bool) {
	kind, rest := v.named("type", "kind", "label", "name", "key", "title")
	if kind == "" {
		return v, false
	}
	if media := strings.TrimSuffix(canonical(kind), "_url"); isMediaKind(media) && !rest.Get("data").IsZero() {
		return Map(Field{media, rest.Without("mimeType", "mime_type", "media_type")}), true
	}
	inner, alone := rest.under(canonical(kind), "value", "text", "content", "url", "uri", "description")
	if !alone || !rest.Get("type").IsZero() {
		return v, false
	}
	if inner, _ = inner.under("url"); kind == "image_url" {
		kind = "image"
	}
	if canonical(kind) == TextEntry {
		return inner, true
	}
	return Map(Field{kind, inner}), true
}

var hintNames = Keys{
	Known: []string{"text", "image", "video", "audio", "file", "location", "confirmation"},
	Other: map[string]string{
		"photo": "image", "photos": "image", "picture": "image", "pictures": "image", "string": "text",
		"yes_no": "confirmation", "yes_or_no": "confirmation", "boolean": "confirmation", "confirm": "confirmation",
	},
}

// tidyNeeds makes each of the hints or the capabilities a name, or a name with its detail.
func tidyNeeds(body Value, key string, names Keys, nameKeys ...string) Value {
	var list []Value
	add := func(name string, detail Value) {
		if known, certain := names.Match(name); certain {
			name = known
		}
		switch wanted, isFlag := detail.Truth(); {
		case isFlag && !wanted:
		case isFlag || detail.IsBlank():
			list = append(list, Text(name))
		default:
			list = append(list, Map(Field{name, detail}))
		}
	}
	for _, item := range body.Get(key).Names(key) {
		switch name, rest := item.named(nameKeys...); {
		case name != "":
			add(name, Text(rest.description()))
		case item.Shape() == MapShape:
			for _, f := range item.Fields() {
				add(f.Key, f.Value)
			}
		default:
			add(item.String(), Value{})
		}
	}
	return withList(body, key, list)
}

var optionLabels = []string{"label", "title", "name", "text", "option", "choice", "answer", "value", "description", "id", "key"}

// tidyOptions makes each option its words. What else a map says of one goes into the context.
func tidyOptions(body Value) (Value, error) {
	given := body.Get("options").unwrappedList("options")
	items := given.Items()
	if label, _ := given.named(optionLabels...); label == "" && given.Shape() == MapShape {
		items = nil
		for _, f := range given.Fields() {
			if slices.Contains(requestFields, canonical(f.Key)) {
				return body, refuse(Invalid, "options are answers to pick from; put %s beside them, not among them", f.Key)
			}
			items = append(items, Map(f))
		}
	} else if given.Shape() == TextShape {
		items = Texts(splitOptions(given.Scalar())...).Items()
	}

	var options []string
	context := slices.Clip(body.Get("context").Items())
	for _, item := range items {
		if item.IsZero() {
			continue
		}
		label, detail := readOption(item)
		if options = append(options, label); detail != "" {
			context = append(context, Text(label+": "+detail))
		}
	}
	return withList(withList(body, "context", context), "options", Texts(options...).Items()), checkOptions(options)
}

func readOption(item Value) (label, detail string) {
	if decoded := item.Decoded(); decoded.Shape() == MapShape {
		item = decoded
	}
	if label, rest := item.named(optionLabels...); label != "" {
		// A value of one word is the agent's code for the option, and tells a person nothing.
		if value := rest.Get("value").String(); !strings.Contains(value, " ") || value == label {
			rest = rest.Without("value")
		}
		return label, rest.Without("id", "key", "type").description()
	}
	if len(item.Fields()) != 1 {
		return cmp.Or(item.description(), item.String()), ""
	}
	f := item.Fields()[0]
	if inner, _ := f.Value.named(optionLabels[:4]...); inner != "" {
		return readOption(f.Value)
	}
	if _, isFlag := f.Value.Truth(); f.Value.Shape() != TextShape && (isFlag || f.Value.Scalar() == "") {
		return f.Key, f.Value.description()
	}
	return item.String(), ""
}

var (
	listMarker = regexp.MustCompile(`^(?:[-*•]|\d+[.)]) +`)
	// optionSeparators are tried in turn. A comma before a digit may be part of a number.
	optionSeparators = []string{"\n", "|", ";", ", ", ","}
	commaInNumber    = regexp.MustCompile(`\d,\d`)
)

// splitOptions reads options that came as one text.
func splitOptions(text string) (options []string) {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	i := slices.IndexFunc(optionSeparators, func(separator string) bool { return strings.Contains(text, separator) })
	if i < 0 || optionSeparators[i] == "," && len(commaInNumber.FindAllString(text, 2)) == 1 {
		return []string{text}
	}
	for option := range strings.SplitSeq(text, optionSeparators[i]) {
		if option = listMarker.ReplaceAllString(strings.TrimSpace(option), ""); option != "" {
			options = append(options, option)
		}
	}
	return options
}

func checkOptions(options []string) error {
	if len(options) > maxOptions {
		return refuse(OverLimit, "a request can offer at most %d options, and this has %d; offer fewer, or ask for text", maxOptions, len(options))
	}
	for i, option := range options {
		if strings.TrimSpace(option) == "" || slices.Index(options, option) < i {
			return refuse(Invalid, "option %d is empty or repeats another; give each its own words", i+1)
		}
	}
	return nil
}
