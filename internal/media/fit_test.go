package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"
)

var roomy = Bounds{Side: 1568, Bytes: 700_000}

// marked is white with a black top left quarter and a grey top right one.
func marked(width, height int) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, width, height/2), image.NewUniform(color.Gray{Y: 128}), image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, width/2, height/2), image.Black, image.Point{}, draw.Src)
	return picture
}

func encoded(t testing.TB, format string, picture image.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	var err error
	switch format {
	case "jpeg":
		err = jpeg.Encode(&out, picture, nil)
	case "png":
		err = png.Encode(&out, picture)
	case "gif":
		err = gif.Encode(&out, picture, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func tiff(o byte) []byte {
	return []byte{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, o, 0, 0, 0, 0, 0, 0}
}

func turnedJPEG(data []byte, o byte) []byte {
	exif := append([]byte(exifPrefix), tiff(o)...)
	return slices.Concat(data[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, data[2:])
}

func pngChunk(kind string, body []byte) []byte {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), append([]byte(kind), body...)...)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

// corners names the shades at the top left, top right, bottom left and bottom right.
func corners(t *testing.T, fitted Image) string {
	t.Helper()
	picture, _, err := image.Decode(bytes.NewReader(fitted.Data))
	if err != nil {
		t.Fatal(err)
	}
	var shades []byte
	for _, y := range []int{0, fitted.Height - 1} {
		for _, x := range []int{0, fitted.Width - 1} {
			level, _, _, _ := picture.At(x, y).RGBA()
			shades = append(shades, "bggw"[level>>14])
		}
	}
	return string(shades)
}

func TestEveryOrientationComesOutUpright(t *testing.T) {
	plainJPEG, plainPNG := encoded(t, "jpeg", marked(90, 60)), encoded(t, "png", marked(90, 60))
	for i, want := range []string{"bgww", "gbww", "wwgb", "wwbg", "bwgw", "wbwg", "wgwb", "gwbw"} {
		o := byte(i + 1)
		for _, data := range [][]byte{turnedJPEG(plainJPEG, o), slices.Concat(plainPNG[:33], pngChunk("eXIf", tiff(o)), plainPNG[33:])} {
			got, err := Fit(data, Bounds{Side: 33, Bytes: 10_000})
			if err != nil {
				t.Fatal(err)
			}
			if shades := corners(t, got); shades != want || (got.Height == 33) != (o >= 5) || got.Width+got.Height != 55 {
				t.Errorf("orientation %d: %s, %d by %d; want %s", o, shades, got.Width, got.Height, want)
			}
		}
	}
}

func TestSmallImageIsUnchangedUnlessDamaged(t *testing.T) {
	for _, format := range []string{"jpeg", "png", "gif"} {
		data := encoded(t, format, marked(200, 100))
		got, err := Fit(data, roomy)
		if err != nil || !bytes.Equal(got.Data, data) || got.MIME != "image/"+format || got.Width != 200 {
			t.Errorf("%s: got %s, %d wide, %v", format, got.MIME, got.Width, err)
		}
		if _, err := Fit(data[:len(data)-40], roomy); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s cut short: %v", format, err)
		}
	}
}

func TestWebP(t *testing.T) {
	pixel := []byte("RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00")
	if got, err := Fit(pixel, roomy); err != nil || got.MIME != "image/webp" {
		t.Errorf("got %s, %v", got.MIME, err)
	}
	turned := slices.Concat(pixel, []byte("EXIF\x1a\x00\x00\x00"), tiff(6))
	if got := readMetadata("webp", turned).orientation; got != 6 {
		t.Errorf("orientation %d, want 6", got)
	}
}

func TestNoiseIsBroughtWithinTheBytes(t *testing.T) {
	noise := image.NewGray(image.Rect(0, 0, 300, 300))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	got, err := Fit(encoded(t, "png", noise), Bounds{Side: 300, Bytes: 8000})
	if err != nil || len(got.Data) > 8000 || got.Width < 100 {
		t.Errorf("got %d bytes, %d wide, %v", len(got.Data), got.Width, err)
	}
}

func TestTransparencyBecomesWhite(t *testing.T) {
	got, err := Fit(encoded(t, "png", image.NewNRGBA(image.Rect(0, 0, 400, 2))), Bounds{Side: 20, Bytes: 8000})
	if err != nil || corners(t, got) != "wwww" {
		t.Errorf("got %d by %d, %v", got.Width, got.Height, err)
	}
}

func TestRefusals(t *testing.T) {
	huge := append([]byte("\x89PNG\r\n\x1a\n"), pngChunk("IHDR", []byte{0, 0, 0x40, 0, 0, 0, 0x40, 0, 8, 6, 0, 0, 0})...)
	for data, want := range map[string]error{
		"":                             ErrFormat,
		"<html>Sign in</html>":         ErrFormat,
		"\x00\x00\x00\x18ftypheicmif1": ErrFormat,
		string(huge):                   ErrTooLarge,
	} {
		if _, err := Fit([]byte(data), roomy); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", data, err, want)
		}
	}
}

// progressiveJPEG is grey all over. Each scan says in a few bytes that no block has any detail.
func progressiveJPEG(side uint16, scans int, lead ...byte) []byte {
	segment := func(kind byte, data ...byte) []byte {
		return append(binary.BigEndian.AppendUint16([]byte{0xff, kind}, uint16(len(data)+2)), data...)
	}
	high, low := byte(side>>8), byte(side)
	// The table's one code, a zero bit and 14 more, ends a run of 16,384 blocks.
	runs := make([]byte, 2*(int(side)*int(side)/64/16384+2))
	return slices.Concat(
		[]byte{0xff, 0xd8}, lead,
		segment(0xdb, append([]byte{0}, bytes.Repeat([]byte{1}, 64)...)...),
		segment(0xc2, 8, high, low, high, low, 1, 1, 0x11, 0),
		segment(0xc4, 0x10, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xe0),
		bytes.Repeat(append(segment(0xda, 1, 1, 0, 1, 63, 0), runs...), scans),
		[]byte{0xff, 0xd9},
	)
}

func TestProgressiveJPEGsAreJudgedBeforeTheyAreDecoded(t *testing.T) {
	// What follows the image, such as a phone's video, holds no scans.
	video := bytes.Repeat([]byte{0xff, 0xda, 0, 2}, 100)
	if _, err := Fit(append(progressiveJPEG(64, maxScans), video...), roomy); err != nil {
		t.Errorf("the most scans that are allowed: %v", err)
	}
	for name, data := range map[string][]byte{
		"too many scans":          progressiveJPEG(64, maxScans+1),
		"too many pixels":         progressiveJPEG(8000, 1),
		"behind a restart marker": progressiveJPEG(8000, 1, 0xff, 0xd0),
	} {
		if _, err := Fit(data, roomy); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkTwelveMegapixels(b *testing.B) {
	data := turnedJPEG(encoded(b, "jpeg", marked(4000, 3000)), 6)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Fit(data, roomy); err != nil {
			b.Fatal(err)
		}
	}
}
