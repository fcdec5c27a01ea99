package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func photo(t *testing.T, width, height int) []byte {
	t.Helper()
	var out bytes.Buffer
	picture := &image.Gray{Pix: noise(width * height), Stride: width, Rect: image.Rect(0, 0, width, height)}
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

var heic = []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic and then pixels")

// sent has a person send a file, and returns its URI as the agent is told it.
func sent(w *world, a *agent, name string, data []byte) string {
	w.t.Helper()
	ref := a.ask("Send " + name)
	w.attach(ref, name, data)
	r := a.call("mess_status", args{"ref": ref})
	uri := r.Attachments[0].Resource
	r.expect(r.Answer[0].Files[0] == uri && strings.Count(r.text, "resource: "+uri) == 2, "the URI in the answer and in its message")
	return uri
}

func TestPhotosComeAsImagesWithinTheLimits(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	r := a.call("mess_fetch", args{"uri": sent(w, a, "large.jpg", photo(t, 2000, 1000))})
	got := r.Content[1].(*sdk.ImageContent)
	header, err := jpeg.DecodeConfig(bytes.NewReader(got.Data))
	whole, _ := json.Marshal(r.CallToolResult)
	if err != nil || header.Width > 1568 || header.Width != 2*header.Height || len(got.Data) > 700_000 || len(whole) >= 1_000_000 {
		t.Errorf("%d by %d, %d bytes in a result of %d, %v", header.Width, header.Height, len(got.Data), len(whole), err)
	}

	small := photo(t, 40, 30)
	uri := sent(w, a, "small.png", small)
	byMessage := strings.Replace(uri, "/att-", "/response-001/att-", 1)
	for _, uri := range []string{uri, byMessage} {
		r = a.call("mess_fetch", args{"uri": uri})
		got = r.Content[1].(*sdk.ImageContent)
		r.expect(bytes.Equal(got.Data, small) && got.MIMEType == "image/jpeg" && r.MIMEType == "image/jpeg", "the photo unchanged, typed by its bytes")
		read, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		if err != nil || !bytes.Equal(read.Contents[0].Blob, small) {
			t.Errorf("reading %s: %v", uri, err)
		}
	}
}

func TestWhatCannotBeShownIsDescribedAndSaved(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	for name, data := range map[string][]byte{
		"phone.png":   heic,
		"damaged.jpg": photo(t, 200, 200)[:2000],
		"clip.mp4":    []byte("\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom and then frames"),
		"../big.pdf":  append([]byte("%PDF-1.4\n"), noise(800_000)...),
	} {
		r := a.call("mess_fetch", args{"uri": sent(w, a, name, data)})
		saved, _ := os.ReadFile(r.Path)
		r.expect(len(r.Content) == 1 && r.Message != "" && filepath.Dir(r.Path) == w.saveDir && bytes.Equal(saved, data), name+" described and saved")
	}
}

// previewed gives every attachment a preview, as a chat would.
type previewed struct {
	doctored
	preview []byte
}

func (p previewed) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if f, ok := in.(*requests.File); ok && f.Preview {
		return new(io.NopCloser(bytes.NewReader(p.preview))), nil
	}
	return p.doctored.Do(ctx, op, in)
}

func TestPreviewStandsInForHEIC(t *testing.T) {
	w := newWorld(t)
	o, preview := w.options(), photo(t, 40, 30)
	o.Exchange = previewed{doctored{o.Exchange, func(v *requests.View) {
		file := v.Thread.Attachments[0]
		file.Preview = "hash"
		v.Thread.Attachments = append(v.Thread.Attachments[:0:0], file)
	}}, preview}
	a := dial(t, o, "")
	r := a.call("mess_fetch", args{"uri": sent(w, a, "phone.heic", heic)})
	r.expect(bytes.Equal(r.Content[1].(*sdk.ImageContent).Data, preview) && strings.Contains(r.Note, "image/heic"), "the preview, named as such")
}

func TestSmallFileComesAsABlob(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	data := append([]byte("%PDF-1.4\n"), noise(1000)...)
	r := a.call("mess_fetch", args{"uri": sent(w, a, "bill.pdf", data)})
	blob := r.Content[1].(*sdk.EmbeddedResource).Resource
	r.expect(bytes.Equal(blob.Blob, data) && blob.MIMEType == "application/pdf", "the file")
}

func TestTextInAnotherEncodingIsNotGuessedAt(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	r := a.call("mess_fetch", args{"uri": sent(w, a, "latin.txt", []byte("caf\xe9 au lait"))})
	r.expect(r.Text == "" && strings.Contains(r.Message, "saved as UTF-8"), "the cause and the fix")
}

func TestTextFilesAreFencedAndPaged(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	lines, unbroken := strings.Repeat("foreign \"語\"\tline\n", 3000), strings.Repeat("語", 20_000)
	for name, c := range map[string]struct{ data, want string }{
		"lines.txt":    {lines, lines},
		"unbroken.txt": {unbroken, unbroken},
		"notepad.txt":  {"\xff\xfeh\x00\xe9\x00\r\x00\n\x00", "hé\n"},
		"data.json":    {`{"foreign": true}`, `{"foreign": true}`},
	} {
		var got string
		for _, page := range a.pages("mess_fetch", args{"uri": sent(w, a, name, []byte(c.data))}) {
			outside, _ := page.unfenced()
			page.expect(len(page.Content) == 1 && !strings.Contains(outside, "foreign"), "fenced text")
			got += page.Text
		}
		if got != c.want {
			t.Errorf("%s: got %d bytes starting %.20q, want %d", name, len(got), got, len(c.want))
		}
	}
}
