package mess

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Attachment is a file of a thread. Its bytes are kept apart, under their hash.
type Attachment struct {
	// Name is the sender's until the file is attached, and then the thread's.
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// MIME is judged by the bytes.
	MIME string `json:"mime"`
	Size int64  `json:"size"`
	// Preview is the hash of a JPEG or PNG of an image that models cannot read.
	Preview string `json:"preview,omitempty"`
}

var mediaKinds = []string{"image", "audio", "video", "file"}

func isMediaKind(kind string) bool { return slices.Contains(mediaKinds, kind) }

// IsWebImage says whether browsers, models and the other MESS tools can all show an image of this type.
func IsWebImage(mime string) bool {
	return slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, mime)
}

// Kind is "image", "audio", "video" or "file".
func (a Attachment) Kind() string {
	if kind, _, _ := strings.Cut(a.MIME, "/"); isMediaKind(kind) {
		return kind
	}
	return "file"
}

// Entry returns what stands for the attachment in context or content.
func (a Attachment) Entry() Value {
	return Map(Field{a.Kind(), Map(Field{"file", Text(a.Name)}, Field{"mime", Text(a.MIME)}, Field{"size", Int(a.Size)})})
}

// Attachment finds a file by its name.
func (t Thread) Attachment(name string) (Attachment, bool) {
	i := slices.IndexFunc(t.Attachments, func(a Attachment) bool { return a.Name == name })
	if i < 0 {
		return Attachment{}, false
	}
	return t.Attachments[i], true
}

// Attach gives a file its name in the thread, and returns the entry that a
// message shows it by.
func (t Thread) Attach(file Attachment) (Thread, Value) {
	highest := 0
	for _, a := range t.Attachments {
		digits, _, _ := strings.Cut(strings.TrimPrefix(a.Name, "att-"), "-")
		serial, _ := strconv.Atoi(digits)
		highest = max(highest, serial)
	}
	extension := path.Ext(file.Name)
	stem := cmp.Or(slug(strings.TrimSuffix(file.Name, extension)), file.Kind())
	file.Name = fmt.Sprintf("att-%03d-%s-%s.%s", highest+1, file.Kind(), stem, cmp.Or(slug(extension), "bin"))
	t.Attachments = append(slices.Clip(t.Attachments), file)
	return t, file.Entry()
}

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
