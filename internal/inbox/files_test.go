package inbox

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/store"
)

func picture(width, height int) []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, height)))
	return encoded.Bytes()
}

func (p page) pictureSize() image.Point {
	p.by.t.Helper()
	header, _, err := image.DecodeConfig(strings.NewReader(p.is(http.StatusOK).body))
	p.by.must(err)
	return image.Pt(header.Width, header.Height)
}

func TestPhotosAreScaledAndOriginalsKept(t *testing.T) {
	s := newRig(t)
	ana, original := s.signedIn("ana"), picture(2800, 1400)
	shown := ana.get(s.ask("intent: Show me, response_hint: [image]")).reply(upload("door.png", original)).has("Done by ana")

	scaled := ana.get(shown.find(`<img src="(/requests/[^"]+)"`))
	if size := scaled.pictureSize(); size != image.Pt(1400, 700) {
		t.Errorf("the page's copy is %v", size)
	}
	ana.get(scaled.url.Path, "If-None-Match", scaled.header.Get("ETag")).is(http.StatusNotModified)
	if ana.get(shown.find(`href="([^"]+)" download`)).body != string(original) {
		t.Error("the download is not the original")
	}
}

func TestAHEICPhotoShowsThroughItsPreview(t *testing.T) {
	s := newRig(t)
	ana, path := s.signedIn("ana"), s.ask("intent: Show me")
	ana.get(path).reply(upload("door.heic", []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"))).has("door.heic").lacks(`<img src="/requests`)

	// Only a chat gives a preview.
	preview, _, err := s.db.PutBlob(t.Context(), "home", bytes.NewReader(picture(40, 30)))
	s.must(err)
	ref := s.thread(path).Ref
	_, err = s.db.Commit(t.Context(), "home", store.Write{Refs: []mess.Ref{ref}, Decide: func(now store.Snapshot) (store.Change, error) {
		r := now.Records[ref]
		r.Thread.Attachments = slices.Clone(r.Thread.Attachments)
		r.Thread.Attachments[0].Preview = preview
		return store.Change{Put: []store.Record{r}}, nil
	}})
	s.must(err)
	if size := ana.get(ana.get(path).find(`<img src="(/requests/[^"]+)"`)).pictureSize(); size != image.Pt(40, 30) {
		t.Errorf("the page shows a picture of %v", size)
	}
}

func TestSoundAndFilmPlayInRanges(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	shown := ana.get(s.ask("intent: Record it")).reply(
		upload("hum.wav", []byte("RIFF\x24\x00\x00\x00WAVEfmt ")), upload("drip.mp4", []byte("\x00\x00\x00\x18ftypisom\x00\x00\x00\x00isomiso2")))
	for element, want := range map[string]string{"audio": "audio/wav", "video": "video/mp4"} {
		got := ana.get(shown.find("<"+element+` src="([^"]+)"`), "Range", "bytes=0-3").is(http.StatusPartialContent)
		if got.header.Get("Content-Type") != want || len(got.body) != 4 {
			t.Errorf("%s came as %d bytes of %s", element, len(got.body), got.header.Get("Content-Type"))
		}
	}
}

func TestUploadsAreNeverActiveContent(t *testing.T) {
	s := newRig(t)
	ana, path := s.signedIn("ana"), s.ask("intent: Send the files")
	ana.get(path).reply(
		upload("page.html", []byte("<!doctype html><script>go()</script>")),
		upload("page.jpg", []byte("<html><script>go()</script></html>")),
		upload("logo.svg", []byte(`<svg xmlns="http://www.w3.org/2000/svg" onload="go()"/>`)),
		upload("code.js", []byte("go()")),
		upload("both.gif", []byte("GIF89a<script>go()</script>")),
	)
	files := s.thread(path).Attachments
	if len(files) != 5 {
		t.Fatalf("%d files were stored", len(files))
	}
	for _, f := range files {
		if shown := ana.get(path + "/media/" + f.Name).lacks("go()"); shown.status == http.StatusOK {
			t.Errorf("%s is shown in the page", f.Name)
		}
		h := ana.get(path + "/files/" + f.Name).has("go()").header
		if h.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") ||
			h.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s is served with %v", f.Name, h)
		}
	}
}
