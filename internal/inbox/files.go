package inbox

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"messrelay/internal/media"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

var (
	// The types that are played in a page. None of them can hold a script.
	soundTypes = []string{"audio/mpeg", "audio/mp4", "audio/x-m4a", "audio/aac", "audio/ogg", "audio/wav", "audio/flac", "audio/webm"}
	filmTypes  = []string{"video/mp4", "video/x-m4v", "video/quicktime", "video/webm", "video/ogg"}

	pictureBounds = media.Bounds{Side: 1400, Bytes: 600 << 10}
	// fitting keeps a page of photos from being read into memory all at once.
	fitting sync.Mutex
)

// file is an attachment on a page.
type file struct {
	Name string
	Size int64
	// Shown is "image", "audio", "video", or empty for one that is only a download.
	Shown           string
	Media, Download string
}

func (v Visit) files(t mess.Thread, content []mess.Entry) []file {
	var all []file
	for _, entry := range content {
		if a, ok := t.Attachment(entry.File); ok {
			path, here := requestPath(string(t.Ref)), place{Tenant: v.place().Tenant}
			all = append(all, file{
				Name: a.GivenName(), Size: a.Size, Shown: shownAs(a),
				Media: here.at(path + "/media/" + url.PathEscape(a.Name)), Download: here.at(path + "/files/" + url.PathEscape(a.Name)),
			})
		}
	}
	return all
}

func isScaled(a mess.Attachment) bool { return a.Preview != "" || media.Decodes(a.MIME) }

func shownAs(a mess.Attachment) string {
	switch {
	case isScaled(a) || a.MIME == "image/avif": // Browsers decode that one, and we cannot.
		return "image"
	case slices.Contains(soundTypes, a.MIME):
		return "audio"
	case slices.Contains(filmTypes, a.MIME):
		return "video"
	}
	return ""
}

func (v Visit) attachment() (mess.Attachment, error) {
	view, err := ops.Get.Call(v.Context(), v.exchange, requests.Lookup{Ref: v.PathValue("ref")})
	if err != nil {
		return mess.Attachment{}, err
	}
	a, ok := view.WithWaiting().Attachment(v.PathValue("name"))
	if !ok {
		return a, mess.Refuse(mess.NotFound, "This request has no such file.")
	}
	return a, nil
}

func (v Visit) open(a mess.Attachment, preview bool) (io.ReadCloser, error) {
	return ops.Open.Call(v.Context(), v.exchange, requests.File{Ref: v.PathValue("ref"), Name: a.Name, Preview: preview})
}

// download gives the original, under a type that no browser runs or shows.
func (v Visit) download() error {
	a, err := v.attachment()
	if err != nil {
		return err
	}
	content, err := v.open(a, false)
	if err != nil {
		return err
	}
	defer content.Close()
	v.W.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": plaintext.Line(a.GivenName())}))
	v.serveFile(a, "application/octet-stream", content)
	return nil
}

func (v Visit) showMedia() error {
	a, err := v.attachment()
	switch {
	case err != nil:
		return err
	case shownAs(a) == "":
		return mess.Refuse(mess.NotFound, "This file can only be downloaded.")
	case v.Header.Get("If-None-Match") == entityTag(a):
		v.keepPrivately(a)
		v.W.WriteHeader(http.StatusNotModified)
		return nil
	}
	isPicture := isScaled(a)
	content, err := v.open(a, isPicture && a.Preview != "")
	if err != nil {
		return err
	}
	defer content.Close()
	if !isPicture {
		v.serveFile(a, a.MIME, content)
		return nil
	}
	picture, err := fit(content)
	if err != nil {
		return err
	}
	v.serveFile(a, picture.MIME, bytes.NewReader(picture.Data))
	return nil
}

func fit(content io.Reader) (media.Image, error) {
	fitting.Lock()
	defer fitting.Unlock()
	data, err := io.ReadAll(content)
	if err != nil {
		return media.Image{}, err
	}
	picture, err := media.Fit(data, pictureBounds)
	if err != nil {
		return picture, mess.Refuse(mess.Invalid, "This picture cannot be shown (%v). Download it instead.", err)
	}
	return picture, nil
}

func entityTag(a mess.Attachment) string { return `"` + a.SHA256 + `"` }

// keepPrivately makes a browser ask each time, so that signing out hides the file.
func (v Visit) keepPrivately(a mess.Attachment) {
	v.W.Header().Set("Cache-Control", "private, no-cache")
	v.W.Header().Set("ETag", entityTag(a))
}

func (v Visit) serveFile(a mess.Attachment, contentType string, content io.Reader) {
	v.keepPrivately(a)
	v.W.Header().Set("Content-Type", contentType)
	v.W.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	// Safari plays nothing from a server that does not serve ranges.
	if seeker, ok := content.(io.ReadSeeker); ok {
		http.ServeContent(v.W, v.Request, "", time.Time{}, seeker)
	} else if _, err := io.Copy(v.W, content); err != nil {
		panic(http.ErrAbortHandler)
	}
}
