package mess

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gabriel-vasile/mimetype"
)

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// fileReader turns the files that messages show into a thread's attachments.
type fileReader struct {
	beside func(name string) (Attachment, bool)
	// listed is what our writer said of the attachments, and scaled the hashes of their copies.
	listed []Attachment
	scaled map[string][]string
	// own is what it added to each message.
	own []Value

	// found holds the attachments by the name that the files use.
	found   map[string]Attachment
	decoded Decoded
}

func newFileReader(beside func(string) (Attachment, bool), listing Value) *fileReader {
	r := &fileReader{beside: beside, scaled: map[string][]string{}, found: map[string]Attachment{}}
	for _, v := range listing.Items() {
		a := Attachment{Name: v.Get("name").Scalar(), SHA256: v.Get("sha256").Scalar(), MIME: bareType(v.Get("mime").Scalar()), Size: v.Get("size").whole()}
		a.Given = v.Get("given_name").Scalar()
		if _, repeated := r.scaled[a.Name]; !repeated && isAttachmentName(a.Name) && sha256Hex.MatchString(a.SHA256) {
			r.listed, r.scaled[a.Name] = append(r.listed, a), v.Get("scaled").Strings()
		}
	}
	return r
}

func (r *fileReader) note(m Message, own Value) Message {
	r.own = append(r.own, own)
	return m
}

// resolve names the files that have a name before those that need one, so that the two cannot clash.
func (r *fileReader) resolve(t Thread) Decoded {
	inline := map[string]InlineFile{}
	var foreign []int
	for i, m := range t.Messages {
		t.Messages[i].Items = r.recognise(m.Items, r.own[i].Get("inline").Strings(), inline)
		// Restore the original items, unless someone has edited the version written for other tools.
		var original []Item
		for _, entry := range r.own[i].Get("original").Items() {
			for _, f := range entry.Fields() {
				original = append(original, Item{Kind(f.Key), f.Value})
			}
		}
		if len(original) > 0 && normalItems(original) == normalItems(m.Items) {
			t.Messages[i].Items = original
		} else {
			t.Messages[i], foreign = t.Messages[i].withTarget(), append(foreign, i)
		}
	}
	for _, listed := range r.listed {
		file := r.best(listed, inline[listed.Name])
		file.Given = listed.Given
		t, r.found[listed.Name] = t.keep(file)
	}
	for _, resolve := range []func(Thread, Value) (Thread, Value){r.external, r.inline} {
		for _, i := range foreign {
			items := mapEntries(t.Messages[i].Items, func(entry Value) Value {
				t, entry = resolve(t, entry)
				return entry
			})
			t.Messages[i].Items = items
		}
	}
	for i, m := range t.Messages {
		t.Messages[i] = m.parsed()
	}
	r.decoded.Thread = t
	return r.decoded
}

// recognise replaces the inline files that our writer put there, which have these names.
func (r *fileReader) recognise(items []Item, names []string, inline map[string]InlineFile) []Item {
	return mapEntries(items, func(entry Value) Value {
		if len(names) == 0 {
			return entry
		}
		file, ok := readInline(entry)
		for i, name := range names {
			j := slices.IndexFunc(r.listed, func(a Attachment) bool { return a.Name == name })
			if !ok || j < 0 || r.listed[j].SHA256 != file.SHA256 && !slices.Contains(r.scaled[name], file.SHA256) {
				continue
			}
			if inline[name].SHA256 != r.listed[j].SHA256 {
				inline[name] = file
			}
			names = slices.Delete(names, i, i+1)
			return withCaption(r.listed[j].Entry(), entry)
		}
		return entry
	})
}

// best finds the bytes of a listed attachment: inline, beside, or failing those its scaled copy.
func (r *fileReader) best(listed Attachment, inline InlineFile) Attachment {
	if inline.SHA256 != listed.SHA256 {
		if file, ok := r.open(listed.Name); ok && file.SHA256 == listed.SHA256 {
			return file
		}
		r.decoded.Missing = append(r.decoded.Missing, listed.Name)
	}
	if inline.SHA256 == "" {
		return listed
	}
	inline.Name = listed.Name
	r.decoded.Inline = append(r.decoded.Inline, inline)
	return inline.Attachment
}

func (r *fileReader) open(name string) (Attachment, bool) {
	if r.beside == nil || !isPlainName(name) {
		return Attachment{}, false
	}
	file, ok := r.beside(name)
	file.Name = name
	return file, ok
}

func (r *fileReader) external(t Thread, entry Value) (Thread, Value) {
	named, ok := externalFile(entry)
	if _, inline := inlineFile(entry); !ok || inline {
		return t, entry
	}
	file, seen := r.found[named.Name]
	if !seen {
		if beside, ok := r.open(named.Name); ok {
			t, file = t.keep(beside)
		} else {
			r.decoded.Missing = append(r.decoded.Missing, named.Name)
		}
		r.found[named.Name] = file
	}
	switch {
	case file.Name != "":
		return t, withCaption(file.Entry(), entry)
	case entry.Shape() == TextShape:
		return t, entry
	}
	return t, withCaption(named.description(), entry)
}

func (r *fileReader) inline(t Thread, entry Value) (Thread, Value) {
	file, ok := readInline(entry)
	if !ok {
		return t, entry
	}
	t, file.Attachment = t.keep(file.Attachment)
	r.decoded.Inline = append(r.decoded.Inline, file)
	return t, withCaption(file.Entry(), entry)
}

// readInline is false for what only looks like a file, which stays as it was written.
func readInline(entry Value) (InlineFile, bool) {
	given, ok := inlineFile(entry)
	if !ok {
		return InlineFile{}, false
	}
	data, err := io.ReadAll(given.Open())
	file := detect(data)
	file.Name = cmp.Or(given.Name, file.Name)
	return InlineFile{file, data}, err == nil
}

// detect describes bytes, under a name that is only their extension.
func detect(data []byte) Attachment {
	kind := mimetype.Detect(data)
	return Attachment{Name: kind.Extension(), SHA256: digest(data), MIME: bareType(kind.String()), Size: int64(len(data))}
}

func bareType(mime string) string {
	mime, _, _ = strings.Cut(mime, ";")
	return cmp.Or(strings.TrimSpace(mime), "application/octet-stream")
}
