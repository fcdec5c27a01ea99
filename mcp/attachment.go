package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"messrelay/internal/media"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// maxData stays under 1 MB in base64, beside its description.
const maxData = 700_000

var imageBounds = media.Bounds{Side: 1568, Bytes: maxData}

// attachment is a stored file on its way to the agent.
type attachment struct {
	mess.Attachment
	exchange ops.Conn
	ref      mess.Ref
	fence    fence
}

func (c *connection) readAttachment(ctx context.Context, at address) (resource, error) {
	view, err := ops.Get.Call(ctx, c.Exchange, requests.Lookup{Ref: at.ref})
	if err != nil {
		return resource{}, err
	}
	stored, found := view.Thread.Attachment(at.part)
	if !found {
		return resource{}, mess.Refuse(mess.NotFound, "%s has no attachment %q; mess_status with that ref lists the ones it has", at.ref, at.part)
	}
	a := attachment{stored, c.Exchange, view.Thread.Ref, c.newFence()}

	var obstacle string
	switch {
	case isText(a.mediaType()):
		r, err := a.textPage(ctx, at.cursor)
		if !errors.Is(err, plaintext.ErrNotText) {
			return r, err
		}
		obstacle = "This cannot be shown, as it is not UTF-8 text. To read it, ask for a copy saved as UTF-8 with mess_answer."
	case a.Kind() == "image":
		r, err := a.image(ctx)
		if !unshowable(err) {
			return r, err
		}
		obstacle = fmt.Sprintf("This cannot be shown, as %v. To see it, ask for a JPEG or a screenshot with mess_answer.", err)
	case a.Kind() == "video":
		obstacle = "A video cannot be shown. To see what is in it, ask for a photo with mess_answer."
	case a.Size <= maxData:
		r := described(a.description(a.mediaType()))
		r.dataType = a.mediaType()
		r.data, err = a.bytes(ctx, false)
		return r, err
	default:
		obstacle = "The file is too large for a result."
	}
	return a.aside(ctx, c.SaveDir, obstacle)
}

func (a attachment) mediaType() string {
	mediaType, _, _ := strings.Cut(a.MIME, ";")
	if mediaType = strings.TrimSpace(mediaType); !isPlainToken(mediaType) {
		return "application/octet-stream"
	}
	return mediaType
}

func (a attachment) description(mediaType string) mess.Value {
	return mess.Map(
		field("uri", a.fence.around(fromFile, contentURI(a.ref, a.Name))),
		field("mimeType", mess.Text(mediaType)),
		field("size", mess.Int(a.Size)),
	)
}

func (a attachment) open(ctx context.Context, preview bool) (io.ReadCloser, error) {
	return ops.Open.Call(ctx, a.exchange, requests.File{Ref: string(a.ref), Name: a.Name, Preview: preview})
}

func (a attachment) bytes(ctx context.Context, preview bool) ([]byte, error) {
	content, err := a.open(ctx, preview)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func unshowable(err error) bool {
	return errors.Is(err, media.ErrFormat) || errors.Is(err, media.ErrDamaged) || errors.Is(err, media.ErrTooLarge)
}

func (a attachment) image(ctx context.Context) (resource, error) {
	var note mess.Value
	fitted, err := a.fit(ctx, false)
	if unshowable(err) && a.Preview != "" {
		note = sentence("This is the chat's preview. The original, of type %s, cannot be shown.", a.mediaType())
		fitted, err = a.fit(ctx, true)
	}
	if err != nil {
		return resource{}, err
	}
	if fitted.HasMore && note.IsZero() {
		note = mess.Text("This is an animation, or has several pages. You may see only the first frame or page.")
	}
	r := described(extend(a.description(fitted.MIME),
		field("size", mess.Int(int64(len(fitted.Data)))),
		field("width", mess.Int(int64(fitted.Width))),
		field("height", mess.Int(int64(fitted.Height))),
		field("note", note),
	))
	r.data, r.dataType, r.isImage = fitted.Data, fitted.MIME, true
	return r, nil
}

func (a attachment) fit(ctx context.Context, preview bool) (media.Image, error) {
	data, err := a.bytes(ctx, preview)
	if err != nil {
		return media.Image{}, err
	}
	return media.Fit(data, imageBounds)
}

// aside describes a file that no result can carry, and saves it if there is a folder for that.
func (a attachment) aside(ctx context.Context, dir, obstacle string) (resource, error) {
	description := a.description(a.mediaType())
	if dir == "" {
		return described(description.With("message", sentence("%s The web inbox has the original.", obstacle))), nil
	}
	path, err := a.save(ctx, dir)
	if err != nil {
		return described(description.With("message", prose(fmt.Sprintf("%s Saving it failed: %v", obstacle, err), maxErrorBytes))), nil
	}
	return described(description.
		With("message", sentence("%s The original is saved at path.", obstacle)).
		With("path", a.fence.around(fromFile, mess.Text(path)))), nil
}

func (a attachment) save(ctx context.Context, dir string) (string, error) {
	const hashLength, nameLength = 12, 100
	name := plaintext.FileName(prefix(a.SHA256, hashLength)+"-"+a.Name[max(0, len(a.Name)-nameLength):], "_")
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	content, err := a.open(ctx, false)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	partial, err := os.CreateTemp(dir, ".saving-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, content)
	if err := errors.Join(err, partial.Close()); err != nil {
		return "", err
	}
	return path, os.Rename(partial.Name(), path)
}
