package mess

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Attachment is a file of a thread. Its bytes are kept apart, under their hash.
type Attachment struct {
	// Name is the sender's until the file is attached, and then the thread's.
	Name string `json:"name"`
	// Given is the sender's name for an attached file, if Name does not hold it whole.
	Given  string `json:"given_name,omitempty"`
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

var threadName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^att-\d{1,9}-[\pL\pM\pN_.-]*[\pL\pM\pN_-]$`) })

// isAttachmentName reports whether name is like those that Attach gives, which are safe on any file system.
func isAttachmentName(name string) bool { return len(name) <= 230 && threadName().MatchString(name) }

// GivenName is what the sender called the file. It is for reading, and no path.
func (a Attachment) GivenName() string {
	return cmp.Or(a.Given, attachmentPrefix.ReplaceAllString(a.Name, ""))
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
		highest = max(highest, serial(a.Name))
	}
	extension := path.Ext(file.Name)
	if slug(extension) == "" {
		extension = ""
	}
	stem := strings.TrimSuffix(file.Name, extension)
	short := cmp.Or(safeStem(stem), file.Kind()) + "." + cmp.Or(slug(extension), "bin")
	if given := []rune(strings.ToValidUTF8(file.Name, "")); file.Given == "" && stem != "" && file.Name != short {
		file.Given = string(given[:min(len(given), maxGivenName)])
	}
	file.Name = fmt.Sprintf("att-%03d-%s-%s", highest+1, file.Kind(), short)
	t.Attachments = append(slices.Clip(t.Attachments), file)
	return t, file.Entry()
}

const maxGivenName = 255

// accented matches a Latin letter with its accents, which are hard to type in a shell.
var accented = regexp.MustCompile(`([a-z])\p{Mn}+`)

// safeStem keeps the letters and digits of a name, in any script. They are composed
// and in lower case, so that no disk takes two names for one.
func safeStem(name string) string {
	name = accented.ReplaceAllString(strings.ToLower(norm.NFKD.String(name)), "$1")
	words := strings.FieldsFunc(norm.NFC.String(name), func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	})
	joined := []rune(strings.Join(words, "-"))
	return strings.TrimRight(string(joined[:min(len(joined), maxSlug)]), "-")
}
