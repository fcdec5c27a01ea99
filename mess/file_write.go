package mess

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"
)

const (
	// GitHub's contents API, which the other tools use, serves no larger file.
	maxPartBytes = 1 << 20
	// maxInline is the longest data URI that they leave in place.
	maxInline = 768 << 10
	// ownKey holds what mess-relay adds to a document. Other tools carry it along unread.
	ownKey = "mess_relay"
)

// EncodeOptions give EncodeThread the bytes that a thread only names.
type EncodeOptions struct {
	// Read returns an attachment that is to stand inline. One for which it gives
	// fs.ErrNotExist, or any if Read is nil, is only described.
	Read func(Attachment) ([]byte, error)
	// Scale returns a JPEG or PNG of a photo in at most maxBytes, or nil if it
	// cannot. It should give the same bytes each time. It may be nil.
	Scale func(photo Attachment, maxBytes int) ([]byte, error)
	// MaxAttachment is the size past which a file is only described. Zero is no limit.
	MaxAttachment int64
	// Cards are listed for whoever has to rebuild a store from the file.
	Cards []Card
	// V1 makes a single file that holds every attachment inline.
	V1 bool
}

// Encoded is the contents of a thread's directory.
type Encoded struct {
	Parts []ThreadFile
	// Beside holds the attachments to be put in the directory under their names.
	Beside []Attachment
}

// EncodeThread writes a thread in MESSE-AF, in the shapes that the other MESS
// tools can carry on. DecodeThread gives the same thread back.
func EncodeThread(t Thread, o EncodeOptions) (Encoded, error) {
	if !safeRef.MatchString(string(t.Ref)) {
		return Encoded{}, refuse(Invalid, "the ref %q cannot be a file's name", t.Ref)
	}
	w := fileWriter{EncodeOptions: o, thread: t, inline: map[string]bool{}, beside: map[string]bool{}, gone: map[string]bool{}, copies: map[string][]string{}}
	documents := []string{""}
	for _, m := range t.Messages {
		document, err := w.message(m)
		if err != nil {
			return Encoded{}, err
		}
		if m.From.ID != t.Requestor {
			document = document.MapText(defuseTags)
		}
		documents = append(documents, document.YAML())
	}
	documents[0] = w.envelope().YAML()

	encoded := Encoded{Parts: w.parts(documents)}
	for _, a := range t.Attachments {
		if !isAttachmentName(a.Name) {
			return Encoded{}, refuse(Invalid, "the attachment %q of %s cannot be a file's name", a.Name, t.Ref)
		}
		if (w.beside[a.Name] || !w.inline[a.Name]) && !w.V1 && !w.described(a) {
			encoded.Beside = append(encoded.Beside, a)
		}
	}
	return encoded, nil
}

type fileWriter struct {
	EncodeOptions
	thread Thread
	// By attachment name: how it has been shown, whether its bytes are gone, and its scaled copies' hashes.
	inline, beside, gone map[string]bool
	copies               map[string][]string
}

func (w *fileWriter) described(a Attachment) bool {
	return w.Read == nil || w.gone[a.Name] || w.MaxAttachment > 0 && a.Size > w.MaxAttachment
}

func (w *fileWriter) parts(documents []string) []ThreadFile {
	const separator = "---\n"
	var parts []ThreadFile
	for i, document := range documents {
		last := len(parts) - 1
		// The request stays with the envelope, where the notifier looks for it.
		if i > 0 && (w.V1 || i == 1 || len(parts[last].Data)+len(separator)+len(document) <= maxPartBytes) {
			parts[last].Data = append(append(parts[last].Data, separator...), document...)
		} else {
			parts = append(parts, ThreadFile{PartName(len(parts), w.thread.Ref), []byte(document)})
		}
	}
	if w.V1 {
		parts[0].Name = string(w.thread.Ref) + partExtension
	}
	return parts
}

func (v Value) withTime(key string, t time.Time) Value {
	if t.IsZero() {
		return v
	}
	return v.With(key, Time(t))
}

// withFilled sets a key to a list or a map, unless that is empty.
func (v Value) withFilled(key string, value Value) Value {
	if !value.isBlock() {
		return v
	}
	return v.With(key, value)
}

func (w *fileWriter) envelope() Value {
	t := w.thread
	var history, files []Value
	for _, e := range t.History {
		history = append(history, Map().With("action", Text(e.Action)).withTime("at", e.At).With("by", Text(e.By)).
			WithText("ref", e.Ref).WithText("note", e.Note))
	}
	for _, a := range t.Attachments {
		files = append(files, Map().WithText("name", a.Name).WithText("given_name", a.Given).WithText("sha256", a.SHA256).WithText("mime", a.MIME).
			With("size", Int(a.Size)).withFilled("scaled", Texts(w.copies[a.Name]...)))
	}
	own := Map().WithText("origin", t.Origin).withFilled("cards", cardList(w.Cards)).withFilled("attachments", List(files...))
	if t.Confirmed {
		own = own.With("confirmed", Bool(true))
	}
	known := Map().WithText("ref", string(t.Ref)).WithText("client_id", t.ClientID).With("requestor", Text(t.Requestor)).
		With("executor", Value{}).WithText("executor", t.Executor.ID).WithText("status", string(t.Status)).
		withTime("created", t.Created).withTime("updated", t.Updated).withTime("expires", t.Expires).
		With("intent", Text(t.Intent)).WithText("priority", string(t.Priority)).With("history", List(history...))
	return Map(slices.Concat(known.Fields(), t.Extra.Without(envelopeKeys...).Fields())...).withFilled(ownKey, own)
}

func (w *fileWriter) message(m Message) (Value, error) {
	lookalike := false
	items := mapEntries(forOtherTools(m.Items), func(entry Value) Value {
		if file, ok := w.thread.Attachment(attachmentOf(entry)); ok {
			return file.Entry()
		}
		lookalike = lookalike || isMedia(entry)
		return entry
	})
	// Twice the text, since the original may be kept as well.
	uris, err := w.inlineFiles(items, maxPartBytes-2*len(ItemList(items).YAML())-32<<10)
	if err != nil {
		return Value{}, err
	}
	external := func(entry Value) int {
		if name := attachmentOf(entry); name != "" && uris[name] == "" {
			return 1
		}
		return 0
	}
	items = mapEntryLists(items, func(key string, list []Value) []Value {
		if key == "content" {
			slices.SortStableFunc(list, func(a, b Value) int { return external(a) - external(b) })
		}
		return list
	})

	var inline []string
	written := mapEntryLists(items, func(key string, list []Value) []Value {
		for i, entry := range list {
			file, ok := w.thread.Attachment(attachmentOf(entry))
			switch uri := uris[file.Name]; {
			case !ok:
			case uri != "" && (key == "content" || w.V1):
				list[i], inline = inlineEntry(file, uri), append(inline, file.Name)
			case key == "context" || w.described(file):
				list[i], w.beside[file.Name] = file.description(), true
			default:
				// Under image, it would stop the other tools from updating the thread.
				list[i] = Map(Field{"file", file.Entry().Get(file.Kind()).With("name", Text(file.Name))})
				w.beside[file.Name] = true
			}
		}
		return list
	})

	own := Map().WithText("id", m.ID).WithText("name", m.From.Name).withTime("typed_after", m.TypedAfter).withFilled("inline", Texts(inline...))
	if m.Overruled {
		own = own.With("overruled", Bool(true))
	}
	if read := (Message{Re: m.Re, Items: items}).withTarget(); lookalike || !reflect.DeepEqual(read.Items, m.Items) {
		own = own.With("original", ItemList(m.Items))
	}
	own = withTermKeys(own, m)
	known := Map().With("from", Text(m.From.ID)).withTime("received", m.Received).WithText("channel", m.Channel).WithText("re", m.Re)
	if m.Has(RequestKind) {
		known = known.withFilled(ownKey, own) // Its list comes last, since people type replies at the end of it.
	}
	known = known.With("MESS", ItemList(written))
	return Map(slices.Concat(known.Fields(), m.Extra.Without(messageKeys...).Without("MESS").Fields())...).withFilled(ownKey, own), nil
}

// inlineFiles shares a message's room among its files, and returns data URIs by name.
func (w *fileWriter) inlineFiles(items []Item, room int) (map[string]string, error) {
	files := w.thread.filesOf(mapEntryLists(items, func(key string, list []Value) []Value {
		if key == "context" && !w.V1 {
			return nil
		}
		return list
	}))
	files = slices.DeleteFunc(files, func(a Attachment) bool {
		return a.Kind() != "image" && (w.described(a) || !w.V1 && dataURILength(a.MIME, a.Size) > maxInline)
	})
	slices.SortStableFunc(files, func(a, b Attachment) int { return cmp.Compare(a.Size, b.Size) })
	uris := map[string]string{}
	for i, file := range files {
		if uris[file.Name] == "" {
			uri, err := w.dataURI(file, min(maxInline, room/(len(files)-i)))
			if errors.Is(err, fs.ErrNotExist) {
				w.gone[file.Name] = true
			} else if err != nil {
				return nil, fmt.Errorf("attachment %s: %w", file.Name, err)
			}
			uris[file.Name] = uri
		}
		room -= len(uris[file.Name])
	}
	return uris, nil
}

func (w *fileWriter) dataURI(file Attachment, room int) (string, error) {
	fits := w.V1 || dataURILength(file.MIME, file.Size) <= room
	viewable := file.Kind() != "image" || w.V1 || IsWebImage(file.MIME)
	if maxBytes := (room - dataURILength("image/jpeg", 0)) / 4 * 3; (!fits || !viewable || w.described(file)) && file.Kind() == "image" && w.Scale != nil && maxBytes > 0 {
		data, err := w.Scale(file, maxBytes)
		if err != nil {
			return "", err
		}
		if len(data) > 0 && len(data) <= maxBytes {
			if sum := digest(data); !slices.Contains(w.copies[file.Name], sum) {
				w.copies[file.Name] = append(w.copies[file.Name], sum)
			}
			w.beside[file.Name] = true
			return newDataURI(detect(data).MIME, data), nil
		}
	}
	if !fits || w.described(file) {
		return "", nil
	}
	data, err := w.Read(file)
	if err != nil {
		return "", err
	}
	w.inline[file.Name] = true
	return newDataURI(file.MIME, data), nil
}

func newDataURI(mime string, data []byte) string {
	return "data:" + bareType(mime) + ";base64," + base64.StdEncoding.EncodeToString(data)
}

func dataURILength(mime string, size int64) int {
	return len(newDataURI(mime, nil)) + base64.StdEncoding.EncodedLen(int(min(size, 1<<30)))
}

func inlineEntry(file Attachment, uri string) Value {
	mime := bareType(uri[len("data:"):])
	if kind := (Attachment{MIME: mime}).Kind(); kind == "audio" || IsWebImage(mime) {
		return Map(Field{kind, Text(uri)})
	}
	return Map(Field{"file", Map().WithText("name", file.Name).WithText("type", mime).With("size", Int(file.Size)).WithText("data", uri)})
}
