package inbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
)

const (
	// maxParts is ample for a form's fields, files and kept files.
	maxParts = 100
	// maxDrained is how much of a refused upload is read and dropped. A browser
	// that is still sending shows an error of its own instead of the refusal.
	maxDrained = 1 << 30
)

var errUnreadable = mess.Refuse(mess.Invalid, "The form did not arrive whole, so nothing was sent. Try again.")

// act does what a button or a form asks for. A refusal loses nothing: the script
// leaves the form as it is, and without it the page comes back filled in.
func (v visit) act() error {
	parts, err := v.MultipartReader()
	if err != nil {
		return errUnreadable
	}
	if !v.session.acceptsForm(firstField(parts, "token")) {
		return errForged
	}
	a := relay.Action{Ref: v.PathValue("ref"), Action: channels.Action(v.PathValue("action"))}
	notice, err := v.perform(parts, &a)
	switch {
	case err == nil && fromScript(v.Request):
		writeText(v.w, http.StatusOK, notice)
		return nil
	case err == nil:
		v.leaveNotice(notice)
		http.Redirect(v.w, v.Request, v.place().at(requestPath(a.Ref))+"#latest", http.StatusSeeOther)
		return nil
	}
	_, _ = io.CopyN(io.Discard, v.Body, maxDrained)
	if fromScript(v.Request) {
		return err
	}
	status, why := v.door.explain(v.Request, err)
	page, err := v.requestPage(draft{Form: string(a.Action), Refusal: why, Action: a})
	if err != nil {
		return err
	}
	v.door.render(v.w, status, "inbox", page)
	return nil
}

// firstField lets the token be checked before any file is stored.
func firstField(parts *multipart.Reader, name string) string {
	part, err := parts.NextPart()
	if err != nil || part.FormName() != name {
		return ""
	}
	value, _ := readField(part) // One that cannot be read is empty.
	return value
}

func (v visit) perform(parts *multipart.Reader, a *relay.Action) (notice string, err error) {
	if err := v.readForm(parts, a); err != nil {
		return "", err
	}
	if a.Action == channels.ActOption || v.URL.Query().Get("option") != "" {
		if a.Option, err = strconv.Atoi(v.URL.Query().Get("option")); err != nil {
			return "", errUnreadable
		}
	}
	if a.Key != "" {
		// A form that is sent again with other words is another action.
		content, err := json.Marshal(a)
		if err != nil {
			return "", errUnreadable
		}
		a.Key = auth.Digest(strings.Join([]string{v.session.formToken(), a.Ref, a.Key, string(content)}, "\n"))
	}
	outcome, err := v.exchange.Act(v.Context(), *a)
	return outcome.Notice, err
}

// readForm goes on past a part that is refused, so that the draft has the rest.
func (v visit) readForm(parts *multipart.Reader, a *relay.Action) error {
	var refused error
	for range maxParts {
		part, err := parts.NextPart()
		// A body that is cut short gives an error that only wraps io.EOF.
		if err == io.EOF {
			return refused
		}
		if err != nil {
			break
		}
		refused = cmp.Or(refused, v.readPart(part, a))
	}
	return cmp.Or(refused, errUnreadable)
}

func (v visit) readPart(part *multipart.Part, a *relay.Action) error {
	if part.FormName() == "file" {
		return v.upload(part, a)
	}
	value, err := readField(part)
	if err != nil || value == "" {
		return err
	}
	switch part.FormName() {
	case "key":
		a.Key = value
	case "text":
		a.Text = strings.ReplaceAll(value, "\r\n", "\n")
	case "kept":
		hash, name, _ := strings.Cut(value, " ")
		a.Files = append(a.Files, mess.Attachment{SHA256: hash, Name: name})
	case "location":
		if json.Unmarshal([]byte(value), &a.Location) != nil {
			return errUnreadable
		}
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
	return strings.ToValidUTF8(string(value), "\uFFFD"), nil
}

func (v visit) upload(part *multipart.Part, a *relay.Action) error {
	name := part.FileName()
	switch {
	case name == "": // An input in which nothing was chosen.
		return nil
	case len(a.Files) >= mess.MaxFiles:
		return mess.Refuse(mess.OverLimit, "One message can hold %d files. Send the rest in another.", mess.MaxFiles)
	}
	stored, err := v.exchange.Upload(v.Context(), name, part)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errUnreadable
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	a.Files = append(a.Files, stored)
	return nil
}
