package e2e

import (
	"bytes"
	wire "encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"messrelay/internal/terminal"
	"messrelay/internal/testing/sim"
)

var resourceOfFile = regexp.MustCompile(`content://[\w./%-]+`)

func TestAFileKeepsItsName(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		c := r.talk(asking("image"))
		c.say(r.ana, "", finished, smallPNG("счётчик.png"), smallPNG("बिजली मीटर (2).PNG"), smallPNG("📷.png"))
		names := []string{"att-001-image-счётчик.png", "att-002-image-बिजली-मीटर-2.png", "att-003-image-image.png"}
		seen := c.is("completed", append(names, "बिजली मीटर (2).PNG", "📷.png")...)
		if len(c.agent.call("mess_fetch", args{"uri": resourceOfFile.FindString(seen.text)}).images) != 1 {
			t.Error("its resource gave no image")
		}
		for i, file := range jsonOf[terminal.Request](t, r.exits(0, "show", c.ref, "--save", "out", "--json")).Files {
			if filepath.Base(file.Path) != names[i] || r.contents(file.Path) == "" {
				t.Errorf("%s was saved as %s", names[i], file.Path)
			}
		}
		r.onDisk(threadFile("finished", c.ref), "given_name: बिजली मीटर (2).PNG")
	})
}

// redImages are red in their first frame. Those that move are named so.
func redImages(t *testing.T) []sim.File {
	frame := func(c color.Color) *image.Paletted {
		return image.NewPaletted(image.Rect(0, 0, 24, 16), color.Palette{c, color.Black})
	}
	red, blue := frame(color.RGBA{R: 255, A: 255}), frame(color.RGBA{B: 255, A: 255})
	var asPNG, asGIF, asBMP, asTIFF bytes.Buffer
	for _, err := range []error{
		png.Encode(&asPNG, red), bmp.Encode(&asBMP, red), tiff.Encode(&asTIFF, red, nil),
		gif.EncodeAll(&asGIF, &gif.GIF{Image: []*image.Paletted{red, blue}, Delay: []int{10, 10}}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const afterHeader, animation = 33, "acTL\x00\x00\x00\x01\x00\x00\x00\x00"
	chunk := wire.BigEndian.AppendUint32([]byte("\x00\x00\x00\x08"+animation), crc32.ChecksumIEEE([]byte(animation)))
	files := []sim.File{
		{Name: "still.bmp", Data: asBMP.Bytes()}, {Name: "still.tif", Data: asTIFF.Bytes()},
		{Name: "moving.gif", Data: asGIF.Bytes()}, {Name: "moving.png", Data: slices.Insert(asPNG.Bytes(), afterHeader, chunk...)},
	}
	for _, name := range []string{"moving-lossy.webp", "moving-lossless.webp", "moving-alpha.webp"} {
		files = append(files, sim.File{Name: name, Data: []byte(readFile(t, "testdata", "images", name))})
	}
	return files
}

func TestCommonImageFormatsReachTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	fetch := func(file sim.File) result {
		ref := agent.call("mess_request", asking("image")).field("ref")
		w.succeeds("reply", ref, "--file", w.put(file.Name, string(file.Data)))
		seen := agent.call("mess_status", args{"ref": ref}).has("status: completed", "att-001-image-")
		return agent.call("mess_fetch", args{"uri": resourceOfFile.FindString(seen.text)})
	}
	for _, file := range redImages(t) {
		got := fetch(file)
		if len(got.images) != 1 || strings.Contains(got.text, "first frame") != strings.HasPrefix(file.Name, "moving") {
			t.Errorf("%s gave %d images and\n%s", file.Name, len(got.images), got.text)
			continue
		}
		shown, format, err := image.Decode(bytes.NewReader(got.images[0].Data))
		w.must(err)
		if r, _, b, _ := shown.At(1, 1).RGBA(); r < 0xd000 || b > 0x3000 || format == "bmp" || format == "tiff" || got.images[0].MIMEType != "image/"+format {
			t.Errorf("%s is shown as a %s of the colour %v", file.Name, got.images[0].MIMEType, shown.At(1, 1))
		}
	}
	for _, brand := range []string{"avif", "avis", "heic", "hevc"} {
		header := "\x00\x00\x00\x18ftyp" + brand + "\x00\x00\x00\x00mif1" + brand
		fetch(sim.File{Name: "photo", Data: append([]byte(header), make([]byte, 64)...)}).has("mimeType: image/", "ask for a JPEG")
	}
}
