package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"messrelay/internal/testing/sim"
)

// atHome is the path of a file in the folder where commands run.
func (w *world) atHome(name string) string { return filepath.Join(filepath.Dir(w.dir), name) }

func (w *world) put(name, content string) string {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.atHome(name)), 0o700))
	w.must(os.WriteFile(w.atHome(name), []byte(content), 0o600))
	return name
}

func (w *world) contents(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.atHome(name))
	w.must(err)
	return string(data)
}

func (w *world) wantUntouched() {
	w.t.Helper()
	if _, err := os.Stat(w.dir); err == nil {
		w.t.Fatal("MESS_DIR was made")
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// describeExecutor writes a file of executors/.
func (w *world) describeExecutor(id, yaml string) {
	w.t.Helper()
	dir := filepath.Join(w.dir, "executors")
	w.must(os.MkdirAll(dir, 0o700))
	w.must(os.WriteFile(filepath.Join(dir, "_draft"), []byte("executor_id: "+id+"\n"+yaml), 0o600))
	w.must(os.Rename(filepath.Join(dir, "_draft"), filepath.Join(dir, id+".yaml")))
}

func threadFile(shelf, ref string) string {
	return fmt.Sprintf("state=%s/%s/000-%[2]s.messe-af.yaml", shelf, ref)
}

// onDisk waits until a file of MESS_DIR holds a text, and returns all of it.
func (w *world) onDisk(name, text string) (whole string) {
	w.t.Helper()
	w.eventually(name+" says "+text, func() bool {
		data, _ := os.ReadFile(filepath.Join(w.dir, name))
		whole = string(data)
		return strings.Contains(whole, text)
	})
	return whole
}

// threadFiles returns the bytes of the files on a folder's shelves.
func (w *world) threadFiles(dir string) map[string]string {
	w.t.Helper()
	files := map[string]string{}
	for _, pattern := range []string{"state=*/*.yaml", "state=*/*/*"} {
		names, err := filepath.Glob(filepath.Join(dir, pattern))
		w.must(err)
		for _, name := range names {
			data, err := os.ReadFile(name)
			w.must(err)
			files[strings.TrimPrefix(name, dir)] = string(data)
		}
	}
	return files
}

func smallPNG(name string) sim.File {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 8+len(name), 8)))
	return sim.File{Name: name, Type: "image/png", Data: data.Bytes()}
}

var (
	heicNamedPNG = sim.File{Name: "door.png", Type: "image/png", Data: append([]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"), make([]byte, 64)...)}
	shortVideo   = sim.File{Name: "clip.mp4", Type: "video/mp4", Data: append([]byte("\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom"), make([]byte, 64)...)}
	voiceNote    = sim.File{Name: "voice.wav", Type: "audio/wav", Data: append([]byte("RIFF\x24\x00\x00\x00WAVEfmt "), make([]byte, 64)...)}
	shoppingList = sim.File{Name: "list.txt", Type: "text/plain", Data: []byte("eggs\nrice\n")}
)

// sidewaysPhoto has 12 megapixels. Its left half is white, and its EXIF data
// says that this is the top.
var sidewaysPhoto = sync.OnceValue(func() []byte {
	const width, height = 4000, 3000
	photo := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	for i := range photo.Y {
		photo.Y[i] = byte(i * i >> 7 % 32)
		if i%width < width/2 {
			photo.Y[i] += 220
		}
	}
	for i := range photo.Cb {
		photo.Cb[i], photo.Cr[i] = 128, 128
	}
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, photo, nil); err != nil {
		panic(err)
	}
	const turnClockwise = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	return slices.Insert(encoded.Bytes(), 2, []byte(turnClockwise)...)
})

func checkUpright(t *testing.T, data []byte) {
	t.Helper()
	photo, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	size := photo.Bounds().Size()
	if size.Y > 1568 || size.X >= size.Y || len(data) > 700<<10 {
		t.Errorf("the image is %v and %d bytes, want portrait within 1568 px and 700 KB", size, len(data))
	}
	brightness := func(y int) uint8 { return color.GrayModel.Convert(photo.At(size.X/4, y)).(color.Gray).Y }
	if top, bottom := brightness(size.Y/4), brightness(size.Y*3/4); top < 200 || bottom > 50 {
		t.Errorf("the top has brightness %d and the bottom %d, want white over black", top, bottom)
	}
}
