package e2e

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"maps"
	"slices"
	"testing"

	"golang.org/x/image/draw"
	"golang.org/x/image/vector"
)

func encodePNG(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var encoded bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&encoded, picture); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

// sideBySide frames screens of one size, on a clear background.
func sideBySide(screens ...image.Image) *image.NRGBA {
	const gap, frame, radius = 48, 4, 44
	screen := screens[0].Bounds()
	framed := screen.Inset(-frame).Add(image.Pt(frame, frame))
	all := image.NewNRGBA(image.Rect(0, 0, len(screens)*(framed.Dx()+gap)-gap, framed.Dy()))
	for i, s := range screens {
		at := framed.Add(image.Pt(i*(framed.Dx()+gap), 0))
		draw.DrawMask(all, at, image.NewUniform(color.Gray{0x99}), image.Point{}, rounded(at.Size(), radius+frame), image.Point{}, draw.Over)
		draw.DrawMask(all, at.Inset(frame), s, image.Point{}, rounded(screen.Size(), radius), image.Point{}, draw.Over)
	}
	return all
}

// fewColours keeps a picture's commonest colours, which makes its file small.
func fewColours(picture *image.NRGBA) image.Image {
	counts := map[color.Color]int{}
	for pixel := range slices.Chunk(picture.Pix, 4) {
		counts[color.NRGBA{pixel[0], pixel[1], pixel[2], pixel[3]}]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	few := image.NewPaletted(picture.Bounds(), colours[:min(len(colours), 256)])
	draw.Draw(few, few.Bounds(), picture, image.Point{}, draw.Src)
	return few
}

func rounded(size image.Point, radius float32) image.Image {
	w, h, path := float32(size.X), float32(size.Y), vector.NewRasterizer(size.X, size.Y)
	path.MoveTo(0, radius)
	path.QuadTo(0, 0, radius, 0)
	path.LineTo(w-radius, 0)
	path.QuadTo(w, 0, w, radius)
	path.LineTo(w, h-radius)
	path.QuadTo(w, h, w-radius, h)
	path.LineTo(radius, h)
	path.QuadTo(0, h, 0, h-radius)
	path.ClosePath()
	mask := image.NewAlpha(path.Bounds())
	path.Draw(mask, mask.Bounds(), image.Opaque, image.Point{})
	return mask
}

// garage draws a closed garage door.
func garage() image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, 900, 500))
	polygon := func(rgb uint32, xy ...float32) {
		path := vector.NewRasterizer(900, 500)
		path.MoveTo(xy[0], xy[1])
		for xy = xy[2:]; len(xy) > 0; xy = xy[2:] {
			path.LineTo(xy[0], xy[1])
		}
		path.ClosePath()
		path.Draw(picture, picture.Bounds(), image.NewUniform(color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}), image.Point{})
	}
	box := func(rgb uint32, x, y, w, h float32) { polygon(rgb, x, y, x+w, y, x+w, y+h, x, y+h) }
	box(0xbcd6e8, 0, 0, 900, 500)
	box(0x86ab6c, 0, 400, 900, 100)
	box(0x6b5140, 92, 340, 16, 80)
	polygon(0x4d7d57, 100, 150, 165, 360, 35, 360)
	polygon(0x5c8e62, 810, 230, 865, 410, 755, 410)
	polygon(0xefe3cf, 200, 420, 200, 170, 450, 60, 700, 170, 700, 420)
	polygon(0x8a4b3c, 165, 195, 165, 165, 450, 35, 735, 165, 735, 195, 450, 70)
	polygon(0xb3b1ad, 260, 420, 640, 420, 720, 500, 180, 500)
	box(0x35566f, 260, 195, 380, 225)
	for row := range 4 {
		box(0x4b7594, 268, float32(203+row*54), 364, 49)
	}
	for column := range 4 {
		box(0xdcebf5, float32(284+column*86), 213, 74, 29)
	}
	box(0xe6e6e6, 428, 384, 44, 8)
	return picture
}
