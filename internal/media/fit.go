// Package media makes photos fit to be shown: upright, small and known to be whole.
package media

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // registers the format
	"image/jpeg"
	_ "image/png" // registers the format
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	_ "golang.org/x/image/bmp"  // registers the format
	_ "golang.org/x/image/tiff" // registers the format
	_ "golang.org/x/image/webp" // registers the format
)

// The reasons for which Fit refuses an image.
var (
	ErrFormat   = errors.New("it is not a JPEG, PNG, GIF, WebP, BMP or TIFF image")
	ErrDamaged  = errors.New("the image is damaged, or of a variant that cannot be decoded")
	ErrTooLarge = errors.New("the image is too large")
)

const (
	maxDecoded = 256 << 20
	// maxSide is the most that a JPEG can have. It binds every format, since decoders and
	// the scaler need memory for each row and column.
	maxSide = 1<<16 - 1
	// maxScans is several times what encoders write. A scan of a few bytes can cost a
	// pass over every pixel, so a small file could otherwise take hours.
	maxScans = 64
	// After decoding more than largeImage bytes, the memory goes back to the system at once.
	largeImage = 8 << 20
	gifTrailer = 0x3b
)

// decoding keeps the memory in use to that of one image.
var decoding sync.Mutex

// Bounds limit an image. Both must be positive.
type Bounds struct {
	// Side is the most pixels in width and in height.
	Side int
	// Bytes is the most bytes of Data.
	Bytes int
}

// Image is an encoded picture.
type Image struct {
	Data          []byte
	MIME          string
	Width, Height int
	// HasMore is set if the original has more frames or pages than the first.
	HasMore bool
}

var (
	webFormats   = []string{"jpeg", "png", "gif", "webp"}
	otherFormats = []string{"bmp", "tiff"}
)

// Decodes reports whether Fit takes images of this type.
func Decodes(mime string) bool {
	format, isImage := strings.CutPrefix(mime, "image/")
	return isImage && slices.Contains(slices.Concat(webFormats, otherFormats), format)
}

// Fit returns the image in data, upright and within bounds. One that already is, in
// a format of the web, comes back unchanged; any other becomes a JPEG, on white if it
// was transparent. Of an animated WebP, only the first frame comes back.
func Fit(data []byte, bounds Bounds) (Image, error) {
	fitted, err := fit(firstFrame(data), bounds)
	fitted.HasMore = err == nil && hasMore(data)
	return fitted, err
}

func fit(data []byte, bounds Bounds) (Image, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case errors.Is(err, image.ErrFormat), !Decodes("image/" + format):
		return Image{}, ErrFormat
	case err != nil, header.Width < 1, header.Height < 1:
		return Image{}, ErrDamaged
	}
	meta := readMetadata(format, data)
	cost := float64(header.Width) * float64(header.Height) * bytesPerPixel(header.ColorModel, meta)
	if max(header.Width, header.Height) > maxSide {
		return Image{}, fmt.Errorf("%w: it is %d by %d pixels, and a side may have %d", ErrTooLarge, header.Width, header.Height, maxSide)
	}
	if cost > maxDecoded {
		return Image{}, fmt.Errorf("%w: its %d by %d pixels would take over %d MB to decode",
			ErrTooLarge, header.Width, header.Height, maxDecoded>>20)
	}
	if meta.scans > maxScans {
		return Image{}, fmt.Errorf("%w: it has %d scans, and a JPEG may have %d", ErrTooLarge, meta.scans, maxScans)
	}

	decoding.Lock()
	defer decoding.Unlock()
	if cost > largeImage {
		defer debug.FreeOSMemory()
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil || picture.Bounds().Empty() {
		return Image{}, ErrDamaged
	}
	// Only a GIF's first frame is decoded, so a cut after it shows only at the end.
	whole := format != "gif" || data[len(data)-1] == gifTrailer
	if whole && slices.Contains(webFormats, format) && meta.orientation == upright && len(data) <= bounds.Bytes && max(header.Width, header.Height) <= bounds.Side {
		return Image{Data: data, MIME: "image/" + format, Width: header.Width, Height: header.Height}, nil
	}
	return encode(shrink(picture, bounds.Side, meta.orientation), bounds.Bytes)
}

func bytesPerPixel(model color.Model, meta metadata) float64 {
	size := 4.0
	switch model {
	case color.GrayModel:
		size = 1
	case color.YCbCrModel:
		size = 3
	case color.RGBA64Model, color.NRGBA64Model, color.CMYKModel:
		size = 8
	}
	if meta.keyed && model == color.GrayModel {
		size = 4
	} else if meta.keyed && model == color.Gray16Model {
		size = 8
	}
	switch {
	case meta.progressive:
		return size * 5 // the decoder also holds four bytes for each sample
	case meta.interlaced:
		return size * 2 // each pass is decoded apart
	}
	return size
}

// encode gives up some quality, then pixels, until the picture fits in limit bytes.
func encode(picture *image.RGBA, limit int) (Image, error) {
	var out bytes.Buffer
	for {
		size := picture.Bounds().Size()
		for _, quality := range []int{85, 65} {
			out.Reset()
			if err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: quality}); err != nil {
				return Image{}, fmt.Errorf("encode the image: %w", err)
			}
			if out.Len() <= limit {
				return Image{Data: out.Bytes(), MIME: "image/jpeg", Width: size.X, Height: size.Y}, nil
			}
		}
		side := max(size.X, size.Y) * 3 / 4
		if side < 1 {
			return Image{}, fmt.Errorf("%w: no JPEG fits in %d bytes", ErrTooLarge, limit)
		}
		picture = shrink(picture, side, upright)
	}
}
