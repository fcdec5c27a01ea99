package inbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"messrelay/internal/media"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// maxParts is ample for a form's fields, their picked options, and files.
const maxParts = 1000

var errUnreadable = mess.Refuse(mess.Invalid, "The form did not arrive whole, so nothing was sent. Try again.")

// formParts reads a posted form, in which only the closing boundary gives io.EOF.
func formParts(r *http.Request) (*multipart.Reader, error) {
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || parameters["boundary"] == "" {
		return nil, errUnreadable
	}
	return multipart.NewReader(io.MultiReader(r.Body, cutShort{}), parameters["boundary"]), nil
}

// cutShort follows a body, since multipart takes one that stops among a part's headers for a whole one.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// firstField lets the token be checked before any file is stored.
func firstField(parts *multipart.Reader, name string) string {
	part, err := parts.NextPart()
	if err != nil || part.FormName() != name {
		return ""
	}
	value, _ := readField(part) // One that cannot be read is empty.
	return value
}

// readForm goes on past a part that is refused, so that the draft has the rest.
func (v Visit) readForm(parts *multipart.Reader, d *draft) error {
	var refused error
	for range maxParts {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return refused
		}
		if err != nil {
			break
		}
		refused = cmp.Or(refused, v.readPart(part, d))
	}
	return cmp.Or(refused, errUnreadable)
}

func (v Visit) readPart(part *multipart.Part, d *draft) error {
	a := &d.Action
	if part.FormName() == "file" {
		return v.upload(part, a)
	}
	value, err := readField(part)
	if err != nil || value == "" {
		return err
	}
	switch name := part.FormName(); name {
	case "key":
		a.Key = value
	case "text", "duration":
		a.Text = value
	case "kept":
		hash, name, _ := strings.Cut(value, " ")
		a.Files = append(a.Files, mess.Attachment{SHA256: hash, Name: name})
	case "location":
		if json.Unmarshal([]byte(value), &a.Location) != nil {
			return errUnreadable
		}
	default:
		d.Fields[name] = append(d.Fields[name], value)
	}
	return nil
}

func readField(part *multipart.Part) (string, error) {
	value, err := io.ReadAll(io.LimitReader(part, mess.MaxTextBytes+1))
	switch {
	case err != nil:
		return "", errUnreadable
	case len(value) > mess.MaxTextBytes:
		return "", mess.Refuse(mess.OverLimit, "That text is over the limit of %d MiB. Send it as a file.", mess.MaxTextBytes>>20)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(value), "\uFFFD"), "\r\n", "\n"), nil
}

func (v Visit) upload(part *multipart.Part, a *requests.Action) error {
	name := part.FileName()
	switch {
	case name == "": // An input in which nothing was chosen.
		return nil
	case len(a.Files) >= mess.MaxFiles:
		return mess.Refuse(mess.OverLimit, "One message can hold %d files. Send the rest in another.", mess.MaxFiles)
	}
	var photo bytes.Buffer
	content, isPhoto := io.Reader(part), strings.HasPrefix(mime.TypeByExtension(path.Ext(name)), "image/")
	if isPhoto {
		content = io.TeeReader(part, &photo)
	}
	stored, err := ops.Upload.Call(v.Context(), v.exchange, requests.Upload{Name: name, Content: content})
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errUnreadable
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case isPhoto && media.CutShort(photo.Bytes()):
		return mess.Refuse(mess.Invalid, "Only part of %s arrived, so nothing was sent. Remove it, and take or pick it again.", name)
	}
	a.Files = append(a.Files, stored)
	return nil
}
