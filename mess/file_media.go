package mess

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A description stands for a file where only a string may, or where its bytes are not at hand.
var description = regexp.MustCompile(`^\[attachment ([^:\n]*): [^\n]*\]$`)

func (a Attachment) description() Value {
	oneLine := strings.NewReplacer(":", "_", "\n", " ")
	return Text(fmt.Sprintf("[attachment %s: %s, %d bytes]", oneLine.Replace(a.Name), oneLine.Replace(cmp.Or(a.MIME, "file")), a.Size))
}

// attachmentOf returns the name in an entry as a thread holds it, or "".
func attachmentOf(entry Value) string {
	for _, kind := range mediaKinds {
		if name := entry.Get(kind).Get("file").Scalar(); name != "" {
			return name
		}
	}
	return ""
}

// externalFile reads every way of naming a file beside a thread. Whatever
// path was given, only its last part counts.
func externalFile(entry Value) (Attachment, bool) {
	if found := description.FindStringSubmatch(entry.Scalar()); found != nil {
		return Attachment{Name: found[1]}, true
	}
	for _, kind := range mediaKinds {
		v := entry.Get(kind)
		if name := cmp.Or(v.Get("file").Scalar(), v.Get("path").Scalar()); name != "" {
			return Attachment{Name: path.Base(strings.ReplaceAll(name, `\`, "/")), MIME: v.Get("mime").Scalar(), Size: v.Get("size").whole()}, true
		}
	}
	return Attachment{}, false
}

func isMedia(entry Value) bool {
	_, inline := inlineFile(entry)
	_, external := externalFile(entry)
	return inline || external
}

// withCaption gives an entry the words that stood beside the file in the one it replaces.
func withCaption(entry, replaced Value) Value {
	for _, f := range Map(besideFile(replaced)...).Without("path").Fields() {
		if entry.Shape() == TextShape {
			entry = Map(Field{TextEntry, entry})
		}
		entry = entry.With(f.Key, f.Value)
	}
	return entry
}

// filesOf returns the attachments that items show, in order.
func (t Thread) filesOf(items []Item) []Attachment {
	var files []Attachment
	mapEntries(items, func(entry Value) Value {
		if file, ok := t.Attachment(attachmentOf(entry)); ok {
			files = append(files, file)
		}
		return entry
	})
	return files
}

var attachmentPrefix = regexp.MustCompile(`^att-\d+-(?:(?:image|audio|video|file)-)?`)

// keep attaches a file under the name that it has, if that is safe and free.
func (t Thread) keep(file Attachment) (Thread, Attachment) {
	i := slices.IndexFunc(t.Attachments, func(a Attachment) bool { return strings.EqualFold(a.Name, file.Name) })
	switch {
	case i >= 0 && t.Attachments[i].SHA256 == file.SHA256:
		return t, t.Attachments[i]
	case i < 0 && isAttachmentName(file.Name):
		t.Attachments = append(slices.Clip(t.Attachments), file)
	default:
		file.Name = attachmentPrefix.ReplaceAllString(file.Name, "")
		t, _ = t.Attach(file)
	}
	return t, t.Attachments[len(t.Attachments)-1]
}
