package mess

import (
	"encoding/base64"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Inline is a file that stands in a message as a data URI.
type Inline struct {
	// Name is the sender's, if they gave one.
	Name string
	uri  string
}

// Open returns the file's bytes. Reading fails if they are badly encoded.
func (i Inline) Open() io.Reader {
	header, data, _ := strings.Cut(i.uri, ",")
	if strings.HasSuffix(header, ";base64") {
		data = strings.Map(standardBase64, data)
		return base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(data))
	}
	if text, err := url.PathUnescape(data); err == nil {
		data = text
	}
	return strings.NewReader(data)
}

func standardBase64(r rune) rune {
	switch r {
	case '=', ' ', '\t':
		return -1
	case '-':
		return '+'
	case '_':
		return '/'
	}
	return r
}

// ReplaceInline returns the items with each inline file replaced by the entry
// that replace returns for it. It visits them in the same order every time.
func ReplaceInline(items []Item, replace func(Inline) (Value, error)) ([]Item, error) {
	items = slices.Clone(items)
	for i := range items {
		for _, key := range []string{"context", "content"} {
			list := slices.Clone(items[i].Body.Get(key).Items())
			for j, entry := range list {
				file, ok := inlineFile(entry)
				if !ok {
					continue
				}
				replacement, err := replace(file)
				if err != nil {
					return nil, err
				}
				// A caption may stand beside the file, or with its data.
				for _, f := range besideFile(entry) {
					replacement = replacement.With(f.Key, f.Value)
				}
				list[j] = replacement
				items[i].Body = items[i].Body.With(key, List(list...))
			}
		}
	}
	return items, nil
}

var mediaFields = []string{"data", "uri", "name", "type", "mime", "size"}

func besideFile(entry Value) []Field {
	if entry.Shape() != MapShape {
		return nil
	}
	beside := entry.Without(mediaKinds...).Fields()
	for _, kind := range mediaKinds {
		beside = append(beside, entry.Get(kind).Without(slices.Concat(mediaFields, mediaKinds)...).Fields()...)
	}
	return beside
}

func inlineFile(entry Value) (Inline, bool) {
	if isDataURI(entry.Scalar()) {
		return Inline{uri: entry.Scalar()}, true
	}
	for _, kind := range mediaKinds {
		v := entry.Get(kind)
		name := v.Get("name").Scalar()
		for _, uri := range []string{v.Scalar(), v.Get("data").Scalar(), v.Get("uri").Scalar()} {
			if isDataURI(uri) {
				return Inline{name, uri}, true
			}
		}
		if data := v.Get("data").Scalar(); data != "" {
			return Inline{name, "data:;base64," + data}, true
		}
	}
	return Inline{}, false
}

// isDataURI does not take a sentence that starts with "data: " for one.
func isDataURI(s string) bool {
	rest, ok := strings.CutPrefix(s, "data:")
	header, _, found := strings.Cut(rest, ",")
	return ok && found && !strings.Contains(header, " ") && (strings.Contains(header, "/") || header == ";base64")
}

// inlineMediaBytes counts the base64 in unparsed text.
func inlineMediaBytes(text string) int {
	total := 0
	for {
		_, after, found := strings.Cut(text, ";base64,")
		if !found {
			return total
		}
		text = strings.TrimLeft(after, `ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_-\`)
		total += len(after) - len(text)
	}
}
