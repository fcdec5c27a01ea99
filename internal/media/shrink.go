package media

import (
	"image"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// orientation is EXIF's number, 1 to 8, for how the stored pixels are turned.
type orientation int

const upright orientation = 1

// shrink returns src upright and on white, with no side above side.
func shrink(src image.Image, side int, turned orientation) *image.RGBA {
	from := src.Bounds()
	width, height := from.Dx(), from.Dy()
	if longest := max(width, height); longest > side {
		width, height = max(1, width*side/longest), max(1, height*side/longest)
	}
	scaleX, scaleY := float64(width)/float64(from.Dx()), float64(height)/float64(from.Dy())
	edgeX, edgeY := from.Min.X, from.Min.Y
	if turned == 2 || turned == 3 || turned == 7 || turned == 8 {
		scaleX, edgeX = -scaleX, from.Max.X
	}
	if turned == 3 || turned == 4 || turned == 6 || turned == 7 {
		scaleY, edgeY = -scaleY, from.Max.Y
	}
	matrix := f64.Aff3{scaleX, 0, -scaleX * float64(edgeX), 0, scaleY, -scaleY * float64(edgeY)}
	if turned >= 5 {
		matrix = f64.Aff3{matrix[3], matrix[4], matrix[5], matrix[0], matrix[1], matrix[2]}
		width, height = height, width
	}
	dst := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(dst, dst.Rect, image.White, image.Point{}, draw.Src)
	// Unlike Scale, Transform needs no buffer, which takes 150 MB for a phone's photo.
	draw.BiLinear.Transform(dst, matrix, src, from, draw.Over, nil)
	return dst
}
