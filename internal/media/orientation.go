package media

import "image"

// orientation is EXIF's number, 1 to 8, for how the stored pixels are turned.
type orientation int

const upright orientation = 1

func (o orientation) undo(src *image.RGBA) *image.RGBA {
	if o == upright {
		return src
	}
	mirrorX := o == 2 || o == 3 || o == 7 || o == 8
	mirrorY := o == 3 || o == 4 || o == 6 || o == 7
	transpose := o >= 5
	width, height := src.Rect.Dx(), src.Rect.Dy()
	frame := src.Rect
	if transpose {
		frame = image.Rect(0, 0, height, width)
	}
	dst := image.NewRGBA(frame)
	for y := range height {
		for x := range width {
			toX, toY := x, y
			if mirrorX {
				toX = width - 1 - x
			}
			if mirrorY {
				toY = height - 1 - y
			}
			if transpose {
				toX, toY = toY, toX
			}
			dst.SetRGBA(toX, toY, src.RGBAAt(x, y))
		}
	}
	return dst
}
